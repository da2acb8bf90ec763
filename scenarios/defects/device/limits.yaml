subject: device
defects:
  maximum-qos-exceeded:
    fails: { 5: MQTT-3.2.2-11 }
    rules:
      - sends: publish
        when: { connack.properties.maximum_qos: $packet.qos }
        set: { qos: $(packet.qos + 1) }

  retain-though-unavailable:
    fails: { 5: MQTT-3.2.2-14 }
    rules:
      - { sends: publish, when: { connack.properties.retain_available: 0 }, set: { retain: true } }

  # The client adds a property of its own after it has measured the packet.
  packet-size-exceeded:
    fails: { 5: MQTT-3.2.2-15 }
    rules:
      - sends: publish
        when: { connack.properties.maximum_packet_size: $packet.size }
        set: { properties: { payload_format: 0 } }

  alias-one-too-high:
    fails: { 5: [MQTT-3.2.2-17, MQTT-3.3.2-9] }
    rules:
      - sends: { publish: { properties: { topic_alias: { min: 1 } } } }
        set: { properties: { topic_alias: $(packet.properties.topic_alias + 1) } }

  alias-one-too-low:
    fails: { 5: MQTT-3.3.2-8 }
    rules:
      - { sends: { publish: { properties: { topic_alias: 1 } } }, set: { properties: { topic_alias: 0 } } }

  alias-though-none-allowed:
    fails: { 5: MQTT-3.2.2-18 }
    rules:
      - { sends: publish, when: { connack.properties.topic_alias_maximum: 0 }, set: { properties: { topic_alias: 1 } } }

  highest-alias-refused:
    fails: { 5: MQTT-3.3.2-10 }
    rules:
      - receives: { publish: { properties: { topic_alias: { min: 1 } } } }
        when: { connect.properties.topic_alias_maximum: $packet.properties.topic_alias }
        drop: true
        close: fin

  alias-outlives-connection:
    fails: { 5: MQTT-3.3.2-7 }
    per_client: { aliased: null }
    rules:
      - receives: { publish: { topic: { not: "" }, properties: { topic_alias: { min: 1 } } } }
        remember: { aliased: $packet.topic }
      - { receives: { publish: { topic: "" } }, when: { previous: { present: true } }, set: { topic: $aliased } }

  receive-maximum-ignored:
    fails: { 5: [MQTT-3.3.4-7, MQTT-4.9.0-1, MQTT-4.9.0-2] }
    rules:
      - receives: { connack: { properties: { receive_maximum: { present: true } } } }
        set: { properties: { receive_maximum: null } }

  subscribe-waits-for-quota:
    fails: { 5: MQTT-3.3.4-8 }
    rules:
      - sends: subscribe
        when: { connack.properties.receive_maximum: 1, sent.publish.qos: 1, received.puback: null }
        drop: true

  deaf-without-quota:
    fails: { 5: MQTT-4.9.0-3 }
    rules:
      - receives: publish
        when: { connack.properties.receive_maximum: 1, sent.publish.qos: 1, received.puback: null }
        drop: true

  puback-reason-too-large:
    fails: { 5: [MQTT-3.4.2-2, MQTT-3.2.2-15] }
    rules:
      - sends: puback
        when: { connack.properties.maximum_packet_size: { present: true } }
        set: { properties: { reason_string: all is well here } }

  puback-user-property-too-large:
    fails: { 5: [MQTT-3.4.2-3, MQTT-3.2.2-15] }
    rules:
      - sends: puback
        when: { connack.properties.maximum_packet_size: { present: true } }
        set: { properties: { user: [[firmware, camera]] } }

  pubrec-reason-too-large:
    fails: { 5: [MQTT-3.5.2-2, MQTT-3.2.2-15] }
    rules:
      - sends: pubrec
        when: { connack.properties.maximum_packet_size: { present: true } }
        set: { properties: { reason_string: all is well here } }

  pubrec-user-property-too-large:
    fails: { 5: [MQTT-3.5.2-3, MQTT-3.2.2-15] }
    rules:
      - sends: pubrec
        when: { connack.properties.maximum_packet_size: { present: true } }
        set: { properties: { user: [[firmware, camera]] } }

  pubrel-reason-too-large:
    fails: { 5: [MQTT-3.6.2-2, MQTT-3.2.2-15] }
    rules:
      - sends: pubrel
        when: { connack.properties.maximum_packet_size: { present: true } }
        set: { properties: { reason_string: all is well here } }

  pubrel-user-property-too-large:
    fails: { 5: [MQTT-3.6.2-3, MQTT-3.2.2-15] }
    rules:
      - sends: pubrel
        when: { connack.properties.maximum_packet_size: { present: true } }
        set: { properties: { user: [[firmware, camera]] } }

  pubcomp-reason-too-large:
    fails: { 5: [MQTT-3.7.2-2, MQTT-3.2.2-15] }
    rules:
      - sends: pubcomp
        when: { connack.properties.maximum_packet_size: { present: true } }
        set: { properties: { reason_string: all is well here } }

  pubcomp-user-property-too-large:
    fails: { 5: [MQTT-3.7.2-3, MQTT-3.2.2-15] }
    rules:
      - sends: pubcomp
        when: { connack.properties.maximum_packet_size: { present: true } }
        set: { properties: { user: [[firmware, camera]] } }

  disconnect-reason-too-large:
    fails: { 5: [MQTT-3.14.2-3, MQTT-3.2.2-15] }
    rules:
      - sends: disconnect
        when: { connack.properties.maximum_packet_size: { present: true } }
        set: { properties: { reason_string: all is well here } }

  disconnect-user-property-too-large:
    fails: { 5: [MQTT-3.14.2-4, MQTT-3.2.2-15] }
    rules:
      - sends: disconnect
        when: { connack.properties.maximum_packet_size: { present: true } }
        set: { properties: { user: [[firmware, camera]] } }

  auth-reason-too-large:
    fails: { 5: [MQTT-3.15.2-2, MQTT-3.2.2-15] }
    rules:
      - sends: auth
        when: { connack.properties.maximum_packet_size: { present: true } }
        set: { properties: { reason_string: all is well here } }

  auth-user-property-too-large:
    fails: { 5: [MQTT-3.15.2-3, MQTT-3.2.2-15] }
    rules:
      - sends: auth
        when: { connack.properties.maximum_packet_size: { present: true } }
        set: { properties: { user: [[firmware, camera]] } }
