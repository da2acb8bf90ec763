subject: broker
defects:
  subscribe-flags-ignored:
    fails: [MQTT-3.8.1-1, { 3.1.1: MQTT-2.2.2-2, 5: MQTT-2.1.3-1 }]
    rules:
      - { receives: { subscribe: { flags: { not: 2 } } }, set: { flags: 2 } }

  empty-subscribe-ignored:
    tolerates: { 3.1.1: MQTT-3.8.3-3, 5: MQTT-3.8.3-2 }

  reserved-options-ignored:
    tolerates: { 3.1.1: MQTT-3.8.3-4, 5: MQTT-3.8.3-5 }

  wildcard-granted-in-vain:
    fails: { 3.1.1: MQTT-3.8.3-2 }
    rules:
      - { sends: { suback: { code: 0x80 } }, when: { request.filter: { matches: "[+#]" } }, set: { code: 0 } }

  no-local-ignored:
    fails: { 5: MQTT-3.8.3-3 }
    rules:
      - { receives: { subscribe: { no_local: true } }, set: { no_local: false } }

  no-local-shared-accepted:
    tolerates: { 5: MQTT-3.8.3-4 }

  subscribe-unanswered:
    fails: MQTT-3.8.4-1
    rules:
      - { sends: suback, drop: true }

  suback-id-byte-swapped:
    fails: [MQTT-3.8.4-2, { 3.1.1: MQTT-2.3.1-7, 5: MQTT-2.2.1-6 }]
    rules:
      - { sends: suback, set: { id: $((packet.id >> 8) | ((packet.id & 0xff) << 8)) } }

  resubscribe-keeps-old-qos:
    fails: MQTT-3.8.4-3
    rules:
      - receives: subscribe
        when: { received.subscribe.filter: $packet.filter }
        set: { qos: $received.subscribe.qos }
      - { sends: suback, when: $sent.suback, set: { code: $request.qos } }

  retained-not-resent:
    fails: { 3.1.1: MQTT-3.8.4-3, 5: MQTT-3.8.4-4 }
    rules:
      - { sends: { publish: { retain: true } }, when: { sent.publish: { retain: true, topic: $packet.topic } }, drop: true }

  only-first-filter-served:
    fails: { 3.1.1: MQTT-3.8.4-4, 5: MQTT-3.8.4-5 }
    rules:
      - sends: publish
        when: $(received.subscribe.filters.length > 1 and subscription.filter != received.subscribe.filter)
        drop: true

  one-code-for-all-filters:
    fails: { 3.1.1: MQTT-3.8.4-5, 5: MQTT-3.8.4-6 }
    rules:
      - { sends: { suback: { codes: { length: { min: 2 } } } }, set: { codes: [$packet.codes.0] } }

  granted-qos-understated:
    fails: { 3.1.1: MQTT-3.8.4-5, 5: MQTT-3.8.4-7 }
    rules:
      - { sends: { suback: { codes: [2] } }, set: { code: 1 } }

  delivered-at-granted-qos:
    fails: { 3.1.1: MQTT-3.8.4-6, 5: MQTT-3.8.4-8 }
    rules:
      - { sends: { publish: { qos: 0 } }, when: { subscription.qos: 1 }, set: { qos: 1 } }

  suback-codes-reversed:
    fails: MQTT-3.9.3-1
    rules:
      - sends: { suback: { codes: { length: 3 } } }
        set: { codes: [$packet.codes.2, $packet.codes.1, $packet.codes.0] }

  suback-reason-too-large:
    fails: { 5: [MQTT-3.1.2-24, MQTT-3.9.2-1] }
    rules:
      - sends: suback
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { reason_string: { text: x, times: 64 } } }

  suback-echoes-properties:
    fails: { 5: [MQTT-3.1.2-24, MQTT-3.9.2-2] }
    rules:
      - { sends: suback, when: $request.properties.user, set: { properties: { user: $request.properties.user } } }

  unsubscribe-flags-ignored:
    fails: [MQTT-3.10.1-1, { 3.1.1: MQTT-2.2.2-2, 5: MQTT-2.1.3-1 }]
    rules:
      - { receives: { unsubscribe: { flags: { not: 2 } } }, set: { flags: 2 } }

  ill-formed-unsubscribe-accepted:
    tolerates: MQTT-3.10.3-1
    fails: [MQTT-3.10.3-1, { 3.1.1: MQTT-1.5.3-1, 5: MQTT-1.5.4-1 }]

  empty-unsubscribe-ignored:
    tolerates: MQTT-3.10.3-2

  wildcard-unsubscribe-removes-more:
    fails: MQTT-3.10.4-1
    rules:
      - receives: { unsubscribe: { filter: { matches: "[+#]" } } }
        when: $received.subscribe
        set: { filter: $received.subscribe.filter }

  unsubscribe-only-acknowledged:
    fails: [MQTT-3.10.4-1, MQTT-3.10.4-2]
    rules:
      - { receives: unsubscribe, drop: true, send: { unsuback: { id: $packet.id, code: 0 } } }

  unsubscribe-abandons-delivery:
    fails: MQTT-3.10.4-3
    rules:
      - { sends: pubrel, when: $received.unsubscribe, drop: true }

  unsubscribe-unanswered:
    fails: MQTT-3.10.4-4
    rules:
      - { sends: unsuback, when: $received.subscribe, drop: true }

  needless-unsubscribe-unanswered:
    fails: MQTT-3.10.4-5
    rules:
      - { sends: unsuback, when: { received.subscribe: null }, drop: true }

  only-first-filter-removed:
    fails: MQTT-3.10.4-6
    rules:
      - receives: { unsubscribe: { filters: { length: 3 } } }
        set: { filters: [$packet.filter, $packet.filter, $packet.filter] }

  unsuback-codes-reversed:
    fails: { 5: MQTT-3.11.3-1 }
    rules:
      - sends: { unsuback: { codes: { length: 3 } } }
        set: { codes: [$packet.codes.2, $packet.codes.1, $packet.codes.0] }

  unsuback-reason-too-large:
    fails: { 5: [MQTT-3.1.2-24, MQTT-3.11.2-1] }
    rules:
      - sends: unsuback
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { reason_string: { text: x, times: 64 } } }

  unsuback-echoes-properties:
    fails: { 5: [MQTT-3.1.2-24, MQTT-3.11.2-2] }
    rules:
      - { sends: unsuback, when: $request.properties.user, set: { properties: { user: $request.properties.user } } }
