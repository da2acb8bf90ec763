# A broker that sends what it must not. The monitor catches these in any case that has the traffic.
subject: broker
defects:
  # Headers and lengths.
  sends-reserved-flag:
    fails: { 3.1.1: MQTT-2.2.2-1, 5: MQTT-2.1.3-1 }
    rules: [{ sends: pingresp, set: { flags: 1 } }]

  sends-pubrel-without-its-flag:
    fails: [MQTT-3.6.1-1, { 3.1.1: MQTT-2.2.2-1, 5: MQTT-2.1.3-1 }]
    rules: [{ sends: pubrel, set: { flags: 0 } }]

  sends-auth-with-a-flag:
    fails: { 5: [MQTT-3.15.1-1, MQTT-2.1.3-1] }
    rules: [{ sends: auth, set: { flags: 2 } }]

  sends-padded-length:
    fails: { 5: MQTT-1.5.5-1 }
    rules: [{ sends: suback, set: { length_bytes: 4 } }]

  sends-no-property-length:
    fails: { 5: MQTT-2.2.2-1 }
    rules: [{ sends: { connack: { code: 0 } }, set: { properties: null } }]

  # Strings and topics.
  sends-ill-formed-topic:
    fails: [MQTT-3.3.2-1, { 3.1.1: MQTT-1.5.3-1, 5: MQTT-1.5.4-1 }]
    rules: [{ sends: publish, set: { topic: { join: [$packet.topic, { hex: c0 80 }] } } }]

  sends-topic-with-its-terminator:
    fails: [MQTT-4.7.3-2, MQTT-3.3.2-1, { 3.1.1: MQTT-1.5.3-2, 5: MQTT-1.5.4-2 }]
    rules: [{ sends: publish, set: { topic: { join: [$packet.topic, { hex: "00" }] } } }]

  sends-filter-as-topic:
    fails: [MQTT-3.3.2-2, { 3.1.1: MQTT-4.7.1-1, 5: MQTT-4.7.0-1 }]
    rules:
      - sends: publish
        when: { subscription.filter: { matches: "[+#]" }, origin.will: false }
        set: { topic: $subscription.filter }

  sends-empty-topic:
    fails: MQTT-4.7.3-1
    rules: [{ sends: publish, set: { topic: "" } }]

  sends-ill-formed-response-topic:
    fails: { 5: [MQTT-3.3.2-13, MQTT-1.5.4-1] }
    rules:
      - sends: { publish: { properties: { response_topic: null } } }
        set: { properties: { response_topic: { hex: ff } } }

  sends-wildcard-response-topic:
    fails: { 5: [MQTT-3.3.2-14, MQTT-4.7.0-1] }
    rules:
      - sends: { publish: { properties: { response_topic: null } } }
        set: { properties: { response_topic: response/# } }

  sends-ill-formed-content-type:
    fails: { 5: [MQTT-3.3.2-19, MQTT-1.5.4-1] }
    rules:
      - sends: { publish: { properties: { content_type: null } } }
        set: { properties: { content_type: { hex: ed a0 80 } } }

  sends-ill-formed-user-property:
    fails: { 5: [MQTT-1.5.7-1, MQTT-1.5.4-1] }
    rules: [{ sends: connack, set: { properties: { user: [[site, { hex: e9 }]] } } }]

  # PUBLISH.
  sends-qos-3:
    fails: MQTT-3.3.1-4
    rules: [{ sends: { publish: { qos: 2 } }, set: { qos: 3 } }]

  sends-dup-at-qos-0:
    fails: [MQTT-3.3.1-2, MQTT-4.3.1-1]
    rules: [{ sends: { publish: { qos: 0 } }, set: { dup: true } }]

  sends-packet-id-0:
    fails: { 3.1.1: MQTT-2.3.1-1, 5: MQTT-2.2.1-4 }
    rules:
      - { sends: { publish: { id: 1 } }, set: { id: 0 } }
      - { receives: { puback: { id: 0 } }, set: { id: 1 } }

  sends-topic-alias-0:
    fails: { 5: MQTT-3.3.2-8 }
    rules:
      - sends: { publish: { topic: { length: { min: 1 } }, properties: { topic_alias: 1 } } }
        set: { properties: { topic_alias: 0 } }

  # Codes that the packet cannot carry.
  sends-old-connack-code:
    fails: { 5: MQTT-3.2.2-8 }
    rules: [{ sends: { connack: { code: { min: 0x80 } } }, set: { code: 5 } }]

  sends-undefined-puback-code:
    fails: { 5: MQTT-3.4.2-1 }
    rules: [{ sends: { puback: { code: 0x10 } }, set: { code: 0x11 } }]

  sends-undefined-pubrec-code:
    fails: { 5: MQTT-3.5.2-1 }
    rules: [{ sends: { pubrec: { code: 0x10 } }, set: { code: 0x11 } }]

  sends-undefined-pubrel-code:
    fails: { 5: MQTT-3.6.2-1 }
    rules: [{ sends: pubrel, set: { code: 2 } }]

  sends-undefined-pubcomp-code:
    fails: { 5: MQTT-3.7.2-1 }
    rules: [{ sends: pubcomp, set: { code: 2 } }]

  sends-undefined-suback-code:
    fails: [MQTT-3.9.3-2, { 5: MQTT-3.8.4-7 }]
    rules: [{ sends: { suback: { code: 2 } }, set: { code: 3 } }]

  sends-undefined-unsuback-code:
    fails: { 5: MQTT-3.11.3-2 }
    rules: [{ sends: { unsuback: { code: 0x11 } }, set: { code: 0x10 } }]

  sends-undefined-disconnect-code:
    fails: { 5: MQTT-3.14.2-1 }
    rules: [{ sends: disconnect, set: { code: 0x85 } }]

  sends-undefined-auth-code:
    fails: { 5: MQTT-3.15.2-1 }
    rules: [{ sends: { auth: { code: 0 } }, set: { code: 0x1a } }]

  # Opening and ending the conversation.
  sends-second-connack:
    fails: { 5: MQTT-3.2.0-2 }
    rules: [{ sends: { connack: { code: 0 } }, repeat: 1 }]

  sends-disconnect-twice:
    fails: { 5: MQTT-3.14.4-1 }
    rules: [{ sends: disconnect, repeat: 1 }]
