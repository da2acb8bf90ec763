subject: broker
defects:
  ill-formed-filter-accepted:
    fails: { 3.1.1: [MQTT-1.5.3-1, MQTT-3.8.3-1], 5: [MQTT-1.5.4-1, MQTT-3.8.3-1] }
    rules:
      - { receives: subscribe, breaks: { 3.1.1: MQTT-1.5.3-1, 5: MQTT-1.5.4-1 }, drop: true }

  nul-in-topic-accepted:
    fails: { 3.1.1: [MQTT-1.5.3-2, MQTT-3.3.2-1], 5: [MQTT-1.5.4-2, MQTT-3.3.2-1] }
    rules:
      - { receives: publish, breaks: { 3.1.1: MQTT-1.5.3-2, 5: MQTT-1.5.4-2 }, drop: true }

  ill-formed-client-id-accepted:
    tolerates: MQTT-3.1.3-4
    fails: [{ 3.1.1: MQTT-1.5.3-1, 5: MQTT-1.5.4-1 }, MQTT-3.1.3-4]

  ill-formed-will-topic-accepted:
    tolerates: { 3.1.1: MQTT-3.1.3-10, 5: MQTT-3.1.3-11 }
    fails: { 3.1.1: [MQTT-1.5.3-1, MQTT-3.1.3-10], 5: [MQTT-1.5.4-1, MQTT-3.1.3-11] }

  ill-formed-user-accepted:
    tolerates: { 3.1.1: MQTT-3.1.3-11, 5: MQTT-3.1.3-12 }
    fails: { 3.1.1: [MQTT-1.5.3-1, MQTT-3.1.3-11], 5: [MQTT-1.5.4-1, MQTT-3.1.3-12] }

  ill-formed-pair-accepted:
    tolerates: { 5: MQTT-1.5.7-1 }
    fails: { 5: [MQTT-1.5.4-1, MQTT-1.5.7-1] }

  bom-ignored-in-matching:
    fails: { 3.1.1: MQTT-1.5.3-3, 5: MQTT-1.5.4-3 }
    rules:
      - { sends: { publish: { topic: { contains: "\uFEFF" } } }, on: others, send: $packet }

  header-flags-ignored:
    fails: { 3.1.1: MQTT-2.2.2-2, 5: MQTT-2.1.3-1 }
    rules:
      - { receives: { pingreq: { flags: { min: 1 } } }, set: { flags: 0 } }

  malformed-publish-acknowledged:
    fails: { 3.1.1: MQTT-4.8.0-1, 5: MQTT-4.13.1-1 }
    rules:
      - { receives: { publish: { qos: 3 } }, send: { puback: { id: $packet.id } } }

  id-0-accepted:
    tolerates: { 3.1.1: MQTT-2.3.1-1, 5: MQTT-2.2.1-3 }

  id-kept-at-qos0:
    fails: { 3.1.1: MQTT-2.3.1-5, 5: MQTT-2.2.1-2 }
    rules:
      - { sends: { publish: { qos: 0 } }, when: $origin.qos, set: { id: $origin.id } }

  publisher-id-forwarded:
    fails: { 3.1.1: [MQTT-2.3.1-4, MQTT-4.3.2-1], 5: [MQTT-2.2.1-4, MQTT-4.3.2-1] }
    rules:
      - { sends: { publish: { qos: 1 } }, when: $origin.id, set: { id: $origin.id } }

  puback-id-cut-to-a-byte:
    fails: { 3.1.1: [MQTT-2.3.1-6, MQTT-4.3.2-2], 5: [MQTT-2.2.1-5, MQTT-4.3.2-4] }
    rules:
      - { sends: { puback: { id: { min: 256 } } }, set: { id: "$(max(packet.id & 0xff, 1))" } }

  suback-id-cut-to-a-byte:
    fails: { 3.1.1: [MQTT-2.3.1-7, MQTT-3.8.4-2], 5: [MQTT-2.2.1-6, MQTT-3.8.4-2] }
    rules:
      - { sends: { suback: { id: { min: 256 } } }, set: { id: "$(max(packet.id & 0xff, 1))" } }

  missing-property-length-accepted:
    tolerates: { 5: MQTT-2.2.2-1 }

  violation-passed-over:
    fails: { 3.1.1: MQTT-4.8.0-1, 5: MQTT-4.13.1-1 }
    rules:
      - { receives: [suback, unsuback, pingresp], drop: true }

  open-after-disconnect:
    fails: { 5: [MQTT-3.14.4-2, MQTT-4.13.2-1] }
    rules:
      - { sends: close, when: $sent.disconnect, drop: true }

  expiry-in-disconnect:
    fails: { 5: MQTT-3.14.2-2 }
    rules:
      - { sends: disconnect, set: { properties: { session_expiry: 0 } } }

  disconnect-reason-too-large:
    fails: { 5: [MQTT-3.1.2-24, MQTT-3.14.2-3] }
    rules:
      - sends: disconnect
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { reason_string: { text: x, times: 64 } } }

  disconnect-properties-too-large:
    fails: { 5: [MQTT-3.1.2-24, MQTT-3.14.2-4] }
    rules:
      - sends: disconnect
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { user: [[node, { text: x, times: 64 }]] } }
