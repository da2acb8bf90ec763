subject: device
defects:
  no-resend:
    fails: MQTT-4.4.0-1
    rules:
      - { sends: { publish: { dup: true } }, drop: true }

  resend-on-a-timer:
    fails: { 5: MQTT-4.4.0-1 }
    rules:
      - { sends: { publish: { qos: 1, dup: false } }, send: $packet, with: { dup: true }, after: 2s }

  resend-lacks-dup:
    fails: MQTT-3.3.1-1
    rules:
      - { sends: { publish: { dup: true } }, set: { dup: false } }

  resend-under-new-id:
    fails: { 3.1.1: [MQTT-2.3.1-3, MQTT-4.4.0-1] }
    rules:
      - { sends: { publish: { dup: true } }, set: { id: $(packet.id + 1) } }

  resends-out-of-order:
    fails: MQTT-4.6.0-1
    rules:
      - { sends: { publish: { dup: true } }, once: true, delay: 200ms }

  released-message-resent:
    fails: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-6 }
    per_client: { message: null }
    rules:
      - { sends: { publish: { qos: 2 } }, remember: { message: $packet } }
      - { sends: pubrel, when: { received.pubrec: null }, replace: $message, with: { dup: true } }

  refused-message-resent:
    fails: { 5: MQTT-4.4.0-2 }
    rules:
      - { receives: [{ puback: { code: { min: 0x80 } } }, { pubrec: { code: { min: 0x80 } } }], drop: true }

  unreleased-ids-forgotten:
    fails: { 3.1.1: MQTT-3.1.2-4, 5: MQTT-3.1.2-23 }
    rules:
      - receives: { publish: { qos: 2, dup: true } }
        when: { connack.session_present: true, sent.pubrec: null }
        feed: $packet
        with: { qos: 0, dup: false }

  session-dropped-on-refusal:
    fails: { 3.1.1: MQTT-4.1.0-1, 5: MQTT-3.1.2-23 }
    per_client: { refused: false }
    rules:
      - { receives: { connack: { code: { min: 1 } } }, remember: { refused: true } }
      - { sends: { publish: { dup: true } }, when: $refused, drop: true }

  session-times-out-while-connected:
    fails: { 3.1.1: MQTT-4.1.0-2, 5: MQTT-4.1.0-1 }
    rules:
      - { receives: pubrel, when: $(sent.pubrec != null and now - sent.pubrec.at > 1000), drop: true }

  clean-start-keeps-messages:
    fails: { 3.1.1: [MQTT-3.1.2-6, MQTT-4.3.2-1], 5: [MQTT-3.1.2-4, MQTT-4.3.2-2] }
    per_client: { pending: null }
    rules:
      - { sends: { publish: { qos: 1 } }, remember: { pending: $packet } }
      - { receives: puback, remember: { pending: null } }
      - receives: connack
        when: { connect.clean: true, pending: { present: true } }
        send: $pending
        with: { dup: true }

  one-session-for-all-ids:
    fails: MQTT-3.1.3-2
    per_case: { pending: null }
    rules:
      - { sends: { publish: { qos: 1 } }, remember: { pending: $packet } }
      - { receives: puback, remember: { pending: null } }
      - { receives: connack, when: { previous: null, pending: { present: true } }, send: $pending }

  unknown-session-taken-up:
    fails: { 5: MQTT-3.2.2-4 }
    rules:
      - { receives: { connack: { session_present: true } }, when: { connect.clean: true }, set: { session_present: false } }

  lost-session-kept:
    fails: { 5: [MQTT-3.2.2-5, MQTT-4.3.2-2] }
    rules:
      - receives: { connack: { session_present: false, code: 0 } }
        when: { connect.clean: false, previous: { present: true } }
        set: { session_present: true }
