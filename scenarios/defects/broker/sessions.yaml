subject: broker
defects:
  session-not-resumed:
    fails: { 3.1.1: [MQTT-3.1.2-4, MQTT-4.1.0-1], 5: [MQTT-3.1.2-5, MQTT-3.1.2-23] }
    per_client: { filter: null }
    rules:
      - { receives: subscribe, remember: { filter: $packet.filter } }
      - { receives: disconnect, when: $filter, replace: [{ unsubscribe: { filter: $filter } }, $packet] }
      - { sends: unsuback, when: $received.disconnect, drop: true }

  takeover-always-clean:
    fails: { 3.1.1: [MQTT-3.1.2-4, MQTT-3.1.4-3], 5: [MQTT-3.1.2-5, MQTT-3.1.4-4] }
    rules:
      - { receives: { connect: { clean: false } }, when: { previous.open: true }, set: { clean: true } }

  clean-flag-ignored:
    fails: { 3.1.1: MQTT-3.1.2-6, 5: MQTT-3.1.2-4 }
    rules:
      - { receives: { connect: { clean: true } }, when: $previous, set: { clean: false } }
      - { sends: connack, when: $connect.clean, set: { session_present: false } }

  unknown-session-refused:
    fails: { 5: MQTT-3.1.2-6 }
    rules:
      - sends: { connack: { code: 0, session_present: false } }
        when: { connect.clean: false }
        set: { code: 0x80 }
        close: fin

  nothing-queued:
    fails: { 3.1.1: MQTT-3.1.2-5, 5: MQTT-3.1.2-23 }
    rules:
      - sends: { publish: { dup: false, retain: false } }
        when: $(connack.session_present and origin.at <= connect.at)
        drop: true

  retained-goes-with-session:
    fails: { 3.1.1: MQTT-3.1.2-7 }
    rules:
      - receives: disconnect
        when: { received.publish.retain: true }
        replace: [{ publish: { topic: $received.publish.topic, retain: true } }, $packet]

  idle-session-dropped:
    fails: { 3.1.1: MQTT-4.1.0-2, 5: MQTT-4.1.0-1 }
    rules:
      - { sends: publish, when: $(now - received.subscribe.at > 2000), drop: true }

  session-never-expires:
    fails: { 5: MQTT-4.1.0-2 }
    rules:
      - receives: { connect: { properties: { session_expiry: { min: 1 } } } }
        set: { properties: { session_expiry: 0xffffffff } }

  expiry-cut-to-16-bits:
    fails: { 5: MQTT-3.1.2-23 }
    rules:
      - receives: { connect: { properties: { session_expiry: { min: 65536 } } } }
        set: { properties: { session_expiry: $(packet.properties.session_expiry & 0xffff) } }
