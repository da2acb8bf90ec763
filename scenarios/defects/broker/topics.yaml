subject: broker
defects:
  wildcard-in-name-accepted:
    tolerates: { 3.1.1: MQTT-4.7.1-1, 5: MQTT-4.7.0-1 }

  misplaced-hash-accepted:
    tolerates: { 3.1.1: MQTT-4.7.1-2, 5: MQTT-4.7.1-1 }

  misplaced-plus-accepted:
    tolerates: { 3.1.1: MQTT-4.7.1-3, 5: MQTT-4.7.1-2 }

  empty-topic-accepted:
    tolerates: MQTT-4.7.3-1

  nul-in-filter-accepted:
    tolerates: MQTT-4.7.3-2

  wildcard-matches-dollar:
    fails: MQTT-4.7.2-1
    per_case: { wild: null }
    rules:
      - { receives: { subscribe: { filter: { matches: "^[+#]" } } }, remember: { wild: $connection } }
      - { sends: { publish: { topic: { matches: "^[$$]" } } }, when: $(wild != null), on: $wild, send: $packet }

  trailing-slash-ignored:
    fails: MQTT-4.7.3-4
    per_case: { holder: null, held: null }
    rules:
      - { receives: subscribe, when: { held: null }, remember: { holder: $connection, held: $packet.filter } }
      - { sends: publish, when: $(held and packet.topic == held + '/'), on: $holder, send: $packet }

  plus-matches-deeper:
    fails: MQTT-3.3.2-3
    per_case: { holder: null }
    rules:
      - { receives: { subscribe: { filter: { matches: "^[^/]+/[+]$$" } } }, remember: { holder: $connection } }
      # The last topic that the case publishes, so that it follows those that do match.
      - receives: { publish: { topic: { matches: "^[^/]+/b/b$$" } } }
        when: $(holder != null)
        on: $holder
        send: { publish: { topic: $packet.topic, payload: $packet.payload } }

  empty-share-name-accepted:
    tolerates: { 5: MQTT-4.8.2-1 }

  malformed-share-accepted:
    tolerates: { 5: MQTT-4.8.2-2 }

  shared-qos-not-lowered:
    fails: { 5: MQTT-4.8.2-3 }
    rules:
      - sends: { publish: { qos: 0 } }
        when: { subscription.shared: true, origin.qos: 1 }
        set: { qos: 1 }

  shared-qos2-not-resumed:
    fails: { 5: MQTT-4.8.2-4 }
    rules:
      - { sends: { publish: { qos: 2, dup: true } }, when: $subscription.shared, drop: true }

  shared-qos2-passed-on:
    fails: { 5: MQTT-4.8.2-5 }
    per_connection: { pending: null }
    rules:
      - { sends: { publish: { qos: 2 } }, when: $subscription.shared, remember: { pending: $packet } }
      - { receives: pubrec, remember: { pending: null } }
      - { receives: reset, when: $pending, on: others, send: $pending, with: { qos: 0 } }

  refused-message-passed-on:
    fails: { 5: MQTT-4.8.2-6 }
    rules:
      - receives: { puback: { code: { min: 0x80 } } }
        on: others
        send: $request
        with: { qos: 0 }
