subject: broker
defects:
  retained-not-stored:
    fails: { 3.1.1: [MQTT-3.3.1-5, MQTT-3.3.1-6], 5: [MQTT-3.3.1-5, MQTT-3.3.1-9] }
    rules:
      - { receives: { publish: { retain: true, payload: { not: "" } } }, set: { retain: false } }

  retained-never-replaced:
    fails: { 3.1.1: MQTT-3.3.1-6, 5: MQTT-3.3.1-5 }
    per_case: { stored: [] }
    rules:
      - receives: { publish: { retain: true, payload: { not: "" } } }
        when: { stored: { contains: $packet.topic } }
        set: { retain: false }
      - { receives: { publish: { retain: true } }, add: { stored: $packet.topic } }

  retained-qos0-displaces-nothing:
    fails: { 3.1.1: MQTT-3.3.1-7 }
    rules:
      - { receives: { publish: { retain: true, qos: 0, payload: { not: "" } } }, set: { retain: false } }

  stored-message-not-flagged:
    fails: { 3.1.1: MQTT-3.3.1-8 }
    rules:
      - { sends: { publish: { retain: true } }, set: { retain: false } }

  retain-flag-forwarded:
    fails: { 3.1.1: MQTT-3.3.1-9, 5: MQTT-3.3.1-12 }
    rules:
      - { sends: { publish: { retain: false } }, when: $origin.retain, set: { retain: true } }

  retain-as-published-ignored:
    fails: { 5: MQTT-3.3.1-13 }
    rules:
      - { receives: { subscribe: { retain_as_published: true } }, set: { retain_as_published: false } }

  empty-message-clears-nothing:
    fails: { 3.1.1: MQTT-3.3.1-10, 5: MQTT-3.3.1-6 }
    rules:
      - { receives: { publish: { retain: true, payload: "" } }, set: { retain: false } }

  empty-message-not-forwarded:
    fails: { 3.1.1: MQTT-3.3.1-10, 5: MQTT-3.3.1-6 }
    rules:
      - { sends: { publish: { payload: "" } }, when: $origin.retain, drop: true }

  empty-message-stored:
    fails: { 3.1.1: MQTT-3.3.1-11, 5: MQTT-3.3.1-7 }
    per_case: { emptied: [] }
    rules:
      - { receives: { publish: { retain: true, payload: "" } }, add: { emptied: $packet.topic } }
      - sends: suback
        when: { emptied: { contains: $request.filter } }
        send: { publish: { topic: $request.filter, retain: true } }

  unflagged-message-replaces-retained:
    fails: { 3.1.1: MQTT-3.3.1-12, 5: MQTT-3.3.1-8 }
    per_case: { stored: [] }
    rules:
      - { receives: { publish: { retain: true } }, add: { stored: $packet.topic } }
      - receives: { publish: { retain: false } }
        when: { stored: { contains: $packet.topic } }
        set: { retain: true }

  retain-handling-0-taken-for-1:
    fails: { 5: MQTT-3.3.1-9 }
    rules:
      - { receives: { subscribe: { retain_handling: 0 } }, set: { retain_handling: 1 } }

  retain-handling-1-taken-for-0:
    fails: { 5: MQTT-3.3.1-10 }
    rules:
      - { receives: { subscribe: { retain_handling: 1 } }, set: { retain_handling: 0 } }

  retain-handling-2-taken-for-1:
    fails: { 5: MQTT-3.3.1-11 }
    rules:
      - { receives: { subscribe: { retain_handling: 2 } }, set: { retain_handling: 1 } }
