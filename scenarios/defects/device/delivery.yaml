subject: device
defects:
  subscribe-takes-id-in-flight:
    fails: { 3.1.1: MQTT-2.3.1-2, 5: MQTT-2.2.1-3 }
    rules:
      - sends: subscribe
        when: { sent.publish.qos: 1, received.puback: null }
        set: { id: $sent.publish.id }

  qos1-id-reused:
    fails: { 3.1.1: [MQTT-4.3.2-1, MQTT-2.3.1-2], 5: [MQTT-4.3.2-1, MQTT-2.2.1-3] }
    rules:
      - sends: { publish: { qos: 1 } }
        when: { sent.publish.qos: 1, received.puback: null }
        set: { id: $sent.publish.id }

  qos2-id-reused:
    fails: { 3.1.1: [MQTT-4.3.3-1, MQTT-2.3.1-2], 5: [MQTT-4.3.3-1, MQTT-2.2.1-3] }
    rules:
      - sends: { publish: { qos: 2 } }
        when: { sent.publish.qos: 2, received.pubcomp: null }
        set: { id: $sent.publish.id }

  first-qos1-has-dup:
    fails: { 3.1.1: MQTT-4.3.2-1, 5: MQTT-4.3.2-2 }
    rules:
      - { sends: { publish: { qos: 1, dup: false } }, set: { dup: true } }

  first-qos2-has-dup:
    fails: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-2 }
    rules:
      - { sends: { publish: { qos: 2, dup: false } }, set: { dup: true } }

  any-puback-will-do:
    fails: { 3.1.1: MQTT-4.3.2-1, 5: MQTT-4.3.2-3 }
    rules:
      - { receives: puback, when: { request: null }, set: { id: $sent.publish.id } }

  any-pubrec-will-do:
    fails: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-3 }
    rules:
      - { receives: pubrec, when: { request: null }, set: { id: $sent.publish.id } }

  any-pubcomp-will-do:
    fails: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-5 }
    rules:
      - { receives: pubcomp, when: { request: null }, set: { id: $sent.publish.id } }

  no-pubrel:
    fails: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-4 }
    rules:
      - { sends: pubrel, drop: true }

  expired-message-not-released:
    fails: { 5: MQTT-4.3.3-7 }
    rules:
      - sends: pubrel
        when: $(sent.publish.properties.message_expiry != null and now - sent.publish.at > sent.publish.properties.message_expiry * 1000)
        drop: true

  puback-id-of-one-byte:
    fails: { 3.1.1: [MQTT-2.3.1-6, MQTT-4.3.2-2], 5: [MQTT-2.2.1-5, MQTT-4.3.2-4] }
    rules:
      - { sends: { puback: { id: { min: 256 } } }, set: { id: $(packet.id % 256) } }

  pubrec-id-of-one-byte:
    fails: { 3.1.1: [MQTT-2.3.1-6, MQTT-4.3.3-2], 5: [MQTT-2.2.1-5, MQTT-4.3.3-8] }
    rules:
      - { sends: { pubrec: { id: { min: 256 } } }, set: { id: $(packet.id % 256) } }

  qos2-answered-by-puback:
    fails: MQTT-3.3.4-1
    rules:
      - { sends: pubrec, replace: { puback: { id: $packet.id } } }

  unwanted-message-unanswered:
    fails: MQTT-4.5.0-2
    rules:
      - { receives: publish, when: { subscription: null }, drop: true }

  dup-taken-for-a-duplicate:
    fails: { 3.1.1: MQTT-4.3.2-2, 5: MQTT-4.3.2-5 }
    rules:
      - receives: { publish: { qos: 1, dup: true } }
        when: { sent.puback.id: $packet.id }
        drop: true
        send: { puback: { id: $packet.id } }

  repeated-qos2-handed-over-again:
    fails: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-10 }
    rules:
      - receives: { publish: { qos: 2, dup: true } }
        when: { sent.pubrec.id: $packet.id }
        feed: $packet
        with: { qos: 0, dup: false }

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

  expired-message-not-completed:
    fails: { 5: MQTT-4.3.3-13 }
    rules:
      - receives: pubrel
        when: $(received.publish.properties.message_expiry != null and now - received.publish.at > received.publish.properties.message_expiry * 1000)
        drop: true

  pubacks-out-of-order:
    fails: MQTT-4.6.0-2
    rules:
      - { sends: puback, once: true, delay: 200ms }

  pubrecs-out-of-order:
    fails: MQTT-4.6.0-3
    rules:
      - { sends: pubrec, once: true, delay: 200ms }

  pubrels-out-of-order:
    fails: MQTT-4.6.0-4
    rules:
      - { sends: pubrel, once: true, delay: 200ms }
