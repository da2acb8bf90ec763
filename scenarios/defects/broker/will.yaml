subject: broker
defects:
  reset-taken-for-disconnect:
    fails: { 3.1.1: MQTT-3.1.2-8, 5: [MQTT-3.1.2-7, MQTT-3.1.2-8] }
    rules:
      - { receives: reset, feed: disconnect }

  fin-taken-for-disconnect:
    fails: MQTT-3.1.2-8
    rules:
      - { receives: fin, when: { received.disconnect: null }, feed: disconnect }

  no-will-on-takeover:
    fails: MQTT-3.1.2-8
    per_case: { displaced: null }
    rules:
      - { receives: connect, when: { previous.open: true }, remember: { displaced: $previous.connection } }
      - { sends: publish, when: $(origin.will and origin.connection == displaced), drop: true }

  any-disconnect-discards-will:
    fails: { 5: MQTT-3.1.2-8 }
    rules:
      - { receives: { disconnect: { code: { min: 0x80 } } }, set: { code: 0 } }

  will-despite-disconnect:
    fails: [MQTT-3.1.2-10, MQTT-3.14.4-3]
    rules:
      - { receives: { disconnect: { code: 0 } }, when: $connect.will, drop: true }

  will-stays-with-session:
    fails: { 3.1.1: [MQTT-3.1.2-10, MQTT-3.1.2-12], 5: MQTT-3.1.2-10 }
    rules:
      - receives: { connect: { clean: false, will: null } }
        when: $previous.will
        set: { will: { topic: $previous.will.topic, payload: $previous.will.payload } }

  will-qos-ignored:
    fails: { 3.1.1: MQTT-3.1.2-9 }
    rules:
      - { receives: { connect: { will: { qos: { any_of: [1, 2] } } } }, set: { will: { qos: 0 } } }

  will-always-retained:
    fails: { 3.1.1: MQTT-3.1.2-16, 5: MQTT-3.1.2-14 }
    rules:
      - { receives: { connect: { will: { retain: false } } }, set: { will: { retain: true } } }

  will-never-retained:
    fails: { 3.1.1: MQTT-3.1.2-17, 5: MQTT-3.1.2-15 }
    rules:
      - { receives: { connect: { will: { retain: true } } }, set: { will: { retain: false } } }

  will-delay-ignored:
    fails: { 5: MQTT-3.1.2-8 }
    rules:
      - receives: { connect: { will: { properties: { will_delay: { min: 1 } } } } }
        set: { will: { properties: { will_delay: null } } }

  resume-keeps-delayed-will:
    fails: { 5: MQTT-3.1.3-9 }
    rules:
      - receives: { connect: { clean: false } }
        when: { previous.will.properties.will_delay: { min: 1 } }
        feed: { publish: { topic: $previous.will.topic, payload: $previous.will.payload } }

  will-properties-reordered:
    fails: { 5: MQTT-3.1.3-10 }
    rules:
      - sends: { publish: { properties: { user: { length: 5 } } } }
        when: $origin.will
        set:
          properties:
            user:
              - $packet.properties.user.1
              - $packet.properties.user.0
              - $packet.properties.user.2
              - $packet.properties.user.3
              - $packet.properties.user.4

  disconnect-flags-ignored:
    fails: MQTT-3.14.1-1
    rules:
      - { receives: { disconnect: { flags: { min: 1 } } }, set: { flags: 0 } }

  unknown-disconnect-code-taken-as-normal:
    fails: { 5: MQTT-3.14.2-1 }
    rules:
      - { receives: disconnect, breaks: MQTT-3.14.2-1, set: { code: 0 } }
