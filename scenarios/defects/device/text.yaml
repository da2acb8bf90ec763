subject: device
defects:
  # Text beyond ASCII goes out in Latin-1, where é is the single byte e9.
  client-id-in-latin-1:
    fails: { 3.1.1: [MQTT-3.1.3-4, MQTT-1.5.3-1], 5: [MQTT-3.1.3-4, MQTT-1.5.4-1] }
    rules:
      - { sends: { connect: { client_id: { contains: é } } }, set: { client_id: { hex: e9 } } }

  will-topic-in-latin-1:
    fails: { 3.1.1: [MQTT-3.1.3-10, MQTT-1.5.3-1], 5: [MQTT-3.1.3-11, MQTT-1.5.4-1] }
    rules:
      - { sends: { connect: { will: { topic: { contains: é } } } }, set: { will: { topic: { hex: e9 } } } }

  user-in-latin-1:
    fails: { 3.1.1: [MQTT-3.1.3-11, MQTT-1.5.3-1], 5: [MQTT-3.1.3-12, MQTT-1.5.4-1] }
    rules:
      - { sends: { connect: { user: { contains: é } } }, set: { user: { hex: e9 } } }

  topic-in-latin-1:
    fails: { 3.1.1: [MQTT-3.3.2-1, MQTT-1.5.3-1], 5: [MQTT-3.3.2-1, MQTT-1.5.4-1] }
    rules:
      - { sends: { publish: { topic: { contains: é } } }, set: { topic: { hex: e9 } } }

  filter-in-latin-1:
    fails: { 3.1.1: [MQTT-3.8.3-1, MQTT-1.5.3-1], 5: [MQTT-3.8.3-1, MQTT-1.5.4-1] }
    rules:
      - { sends: { subscribe: { filter: { contains: é } } }, set: { filter: { hex: e9 } } }

  unsubscribed-filter-in-latin-1:
    fails: { 3.1.1: [MQTT-3.10.3-1, MQTT-1.5.3-1], 5: [MQTT-3.10.3-1, MQTT-1.5.4-1] }
    rules:
      - { sends: { unsubscribe: { filter: { contains: é } } }, set: { filter: { hex: e9 } } }

  response-topic-in-latin-1:
    fails: { 5: [MQTT-3.3.2-13, MQTT-1.5.4-1] }
    rules:
      - sends: { publish: { properties: { response_topic: { contains: é } } } }
        set: { properties: { response_topic: { hex: e9 } } }

  content-type-in-latin-1:
    fails: { 5: [MQTT-3.3.2-19, MQTT-1.5.4-1] }
    rules:
      - sends: { publish: { properties: { content_type: { contains: é } } } }
        set: { properties: { content_type: { hex: e9 } } }

  user-property-in-latin-1:
    fails: { 5: [MQTT-1.5.7-1, MQTT-1.5.4-1] }
    rules:
      - sends: { publish: { properties: { user: { contains: { contains: { contains: é } } } } } }
        set: { properties: { user: [[{ hex: e9 }, { hex: e9 }]] } }

  will-topic-keeps-its-terminator:
    fails:
      3.1.1: [MQTT-1.5.3-2, MQTT-4.7.3-2, MQTT-3.1.3-10]
      5: [MQTT-1.5.4-2, MQTT-4.7.3-2, MQTT-3.1.3-11]
    rules:
      - sends: { connect: { will: { present: true } } }
        set: { will: { topic: { join: [$packet.will.topic, { hex: "00" }] } } }

  ill-formed-text-accepted:
    tolerates: { 3.1.1: MQTT-1.5.3-1 }

  u0000-accepted:
    tolerates: { 3.1.1: MQTT-1.5.3-2 }

  byte-order-mark-not-kept:
    fails: { 3.1.1: MQTT-1.5.3-3, 5: MQTT-1.5.4-3 }
    rules:
      - { receives: { publish: { topic: { contains: "\uFEFF" } } }, set: { topic: stripped } }

  wildcard-in-topic:
    fails: { 3.1.1: [MQTT-3.3.2-2, MQTT-4.7.1-1], 5: [MQTT-3.3.2-2, MQTT-4.7.0-1] }
    rules:
      - { sends: publish, set: { topic: $(packet.topic)/+ } }

  wildcard-in-response-topic:
    fails: { 5: [MQTT-3.3.2-14, MQTT-4.7.0-1] }
    rules:
      - sends: { publish: { properties: { response_topic: { present: true } } } }
        set: { properties: { response_topic: "$(packet.properties.response_topic)/#" } }

  topic-left-empty:
    fails: MQTT-4.7.3-1
    rules:
      - { sends: publish, set: { topic: "" } }

  slash-after-hash:
    fails: { 3.1.1: MQTT-4.7.1-2, 5: MQTT-4.7.1-1 }
    rules:
      - { sends: { subscribe: { filter: { contains: "#" } } }, set: { filter: $packet.filter/ } }

  plus-inside-level:
    fails: { 3.1.1: MQTT-4.7.1-3, 5: MQTT-4.7.1-2 }
    rules:
      - { sends: { subscribe: { filter: { matches: '^[^#]*[+][^#]*$$' } } }, set: { filter: $(packet.filter)+ } }

  share-name-left-out:
    fails: { 5: MQTT-4.8.2-1 }
    rules:
      - { sends: { subscribe: { filter: { matches: '^.share/' } } }, set: { filter: $share//jobs } }

  shared-filter-left-out:
    fails: { 5: MQTT-4.8.2-2 }
    rules:
      - { sends: { subscribe: { filter: { matches: '^.share/' } } }, set: { filter: $share/group } }
