subject: broker
defects:
  # The broker as receiver.
  qos0-acknowledged:
    fails: [MQTT-3.3.4-1, { 3.1.1: [MQTT-2.3.1-6, MQTT-4.3.2-2], 5: [MQTT-2.2.1-5, MQTT-4.3.2-4] }]
    rules:
      - { receives: { publish: { qos: 0 } }, once: true, send: puback }

  qos1-unanswered:
    fails: [MQTT-3.3.4-1, { 3.1.1: MQTT-4.3.2-2, 5: MQTT-4.3.2-4 }]
    rules:
      - { sends: puback, drop: true }

  qos2-unanswered:
    fails: [MQTT-3.3.4-1, { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-8 }]
    rules:
      - { sends: pubrec, drop: true }

  dup-taken-for-a-duplicate:
    fails: { 3.1.1: MQTT-4.3.2-2, 5: MQTT-4.3.2-5 }
    rules:
      - receives: { publish: { qos: 1, dup: true } }
        when: { sent.puback.id: $packet.id }
        drop: true
        send: { puback: { id: $packet.id } }

  refused-id-stays-in-use:
    fails: { 5: MQTT-4.3.3-9 }
    rules:
      - receives: { publish: { qos: 2 } }
        when: { sent.pubrec.id: $packet.id, sent.pubrec.code: { min: 0x80 } }
        drop: true
        send: { pubrec: { id: $packet.id } }

  repeated-qos2-delivered-again:
    fails: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-10 }
    per_client: { unreleased: [] }
    rules:
      - receives: { publish: { qos: 2 } }
        when: { unreleased: { contains: $packet.id } }
        feed: $packet
        with: { qos: 0, dup: false }
      - { receives: { publish: { qos: 2 } }, add: { unreleased: $packet.id } }
      - { receives: pubrel, remove: { unreleased: $packet.id } }

  unknown-pubrel-unanswered:
    fails: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-11 }
    rules:
      - { receives: pubrel, when: { sent.pubrec: null }, drop: true }

  qos2-id-never-freed:
    fails: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-12 }
    rules:
      - receives: { publish: { qos: 2 } }
        when: { sent.pubcomp.id: $packet.id }
        drop: true
        send: { pubrec: { id: $packet.id } }

  only-one-subscriber-served:
    fails: MQTT-4.5.0-1
    per_case: { served: null }
    rules:
      - { sends: publish, when: $(origin and origin.bytes == served), drop: true }
      - { sends: publish, remember: { served: $origin.bytes } }

  # The broker as sender.
  first-qos2-has-dup:
    fails: [MQTT-3.3.1-3, { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-2 }]
    rules:
      - { sends: { publish: { qos: 2, dup: false } }, set: { dup: true } }

  qos2-publisher-id-forwarded:
    fails: [MQTT-4.3.3-1, { 3.1.1: MQTT-2.3.1-4, 5: MQTT-2.2.1-4 }]
    rules:
      - { sends: { publish: { qos: 2 } }, when: $origin.id, set: { id: $origin.id } }

  pubrec-unanswered:
    fails: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-4 }
    rules:
      - { sends: pubrel, drop: true }

  any-puback-will-do:
    fails: { 3.1.1: MQTT-4.3.2-1, 5: MQTT-4.3.2-3 }
    rules:
      - { receives: puback, when: { request: null }, set: { id: $sent.publish.id } }

  any-pubrec-will-do:
    fails: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-3 }
    rules:
      - { receives: pubrec, when: { request: null }, replace: { pubrec: { id: $sent.publish.id } } }
      - { sends: pubrel, when: { request: null }, drop: true }

  any-pubcomp-will-do:
    fails: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-5 }
    rules:
      - { receives: pubcomp, when: { request: null }, set: { id: $sent.publish.id } }

  # Sending again.
  resend-lacks-dup:
    fails: MQTT-3.3.1-1
    rules:
      - { sends: { publish: { dup: true } }, set: { dup: false } }

  qos1-not-resent:
    fails: MQTT-4.4.0-1
    rules:
      - { sends: { publish: { qos: 1, dup: true } }, drop: true }

  resend-has-new-id:
    fails: MQTT-4.4.0-1
    rules:
      - { sends: { publish: { dup: true } }, set: { id: $(packet.id + 100) } }

  resent-on-a-timer:
    fails: { 5: MQTT-4.4.0-1 }
    rules:
      - { sends: { publish: { qos: 1 } }, after: 1s, send: $packet, with: { dup: true } }

  publish-resent-after-pubrel:
    fails: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-6 }
    per_client: { message: null }
    rules:
      - { sends: { publish: { qos: 2 } }, remember: { message: $packet } }
      - { sends: pubrel, when: { received.pubrec: null }, replace: $message, with: { dup: true } }

  refused-message-resent:
    fails: { 5: MQTT-4.4.0-2 }
    rules:
      - { receives: [{ puback: { code: { min: 0x80 } } }, { pubrec: { code: { min: 0x80 } } }], drop: true }

  # Order.
  messages-overtake:
    fails: [MQTT-4.6.0-5, MQTT-4.6.0-6]
    rules:
      - { sends: { publish: { dup: false } }, once: true, delay: 500ms }

  resends-overtake:
    fails: MQTT-4.6.0-1
    rules:
      - { sends: { publish: { dup: true } }, once: true, delay: 500ms }

  pubrels-overtake:
    fails: MQTT-4.6.0-4
    rules:
      - { sends: pubrel, once: true, delay: 500ms }

  # Flow control.
  quota-one-too-large:
    fails: { 5: [MQTT-3.3.4-9, MQTT-4.9.0-1, MQTT-4.9.0-2] }
    rules:
      - receives: { connect: { properties: { receive_maximum: { max: 65534 } } } }
        set: { properties: { receive_maximum: $(packet.properties.receive_maximum + 1) } }

  # Until a message is settled, this looks the same as too large a quota at the start.
  pubrec-gives-quota-back:
    fails: { 5: [MQTT-3.3.4-9, MQTT-4.9.0-1, MQTT-4.9.0-2] }
    rules:
      - receives: { pubrec: { code: 0 } }
        when: $connect.properties.receive_maximum
        feed: { pubcomp: { id: $packet.id } }

  answers-wait-for-quota:
    fails: { 5: [MQTT-3.3.4-10, MQTT-4.9.0-3] }
    rules:
      - sends: [pingresp, suback, unsuback]
        when: { connect.properties.receive_maximum: 1, sent.publish.qos: 2, received.pubcomp: null }
        drop: true

  receive-maximum-not-enforced:
    tolerates: { 5: MQTT-3.3.4-7 }
