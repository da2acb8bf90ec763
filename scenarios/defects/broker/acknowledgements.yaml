subject: broker
defects:
  pubrel-flags-ignored:
    fails: [MQTT-3.6.1-1, { 3.1.1: MQTT-2.2.2-2, 5: MQTT-2.1.3-1 }]
    rules:
      - { receives: { pubrel: { flags: { not: 2 } } }, set: { flags: 2 } }

  undefined-puback-code-accepted:
    tolerates: { 5: MQTT-3.4.2-1 }

  puback-reason-too-large:
    fails: { 5: [MQTT-3.4.2-2, MQTT-3.1.2-24] }
    rules:
      - sends: puback
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { reason_string: { text: x, times: 64 } } }

  puback-properties-too-large:
    fails: { 5: [MQTT-3.4.2-3, MQTT-3.1.2-24] }
    rules:
      - sends: puback
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { user: [[node, { text: x, times: 64 }]] } }

  undefined-pubrec-code-accepted:
    tolerates: { 5: MQTT-3.5.2-1 }

  pubrec-reason-too-large:
    fails: { 5: [MQTT-3.5.2-2, MQTT-3.1.2-24] }
    rules:
      - sends: pubrec
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { reason_string: { text: x, times: 64 } } }

  pubrec-properties-too-large:
    fails: { 5: [MQTT-3.5.2-3, MQTT-3.1.2-24] }
    rules:
      - sends: pubrec
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { user: [[node, { text: x, times: 64 }]] } }

  undefined-pubrel-code-accepted:
    tolerates: { 5: MQTT-3.6.2-1 }

  pubrel-reason-too-large:
    fails: { 5: [MQTT-3.6.2-2, MQTT-3.1.2-24] }
    rules:
      - sends: pubrel
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { reason_string: { text: x, times: 64 } } }

  pubrel-properties-too-large:
    fails: { 5: [MQTT-3.6.2-3, MQTT-3.1.2-24] }
    rules:
      - sends: pubrel
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { user: [[node, { text: x, times: 64 }]] } }

  undefined-pubcomp-code-accepted:
    tolerates: { 5: MQTT-3.7.2-1 }

  pubcomp-reason-too-large:
    fails: { 5: [MQTT-3.7.2-2, MQTT-3.1.2-24] }
    rules:
      - sends: pubcomp
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { reason_string: { text: x, times: 64 } } }

  pubcomp-properties-too-large:
    fails: { 5: [MQTT-3.7.2-3, MQTT-3.1.2-24] }
    rules:
      - sends: pubcomp
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { user: [[node, { text: x, times: 64 }]] } }
