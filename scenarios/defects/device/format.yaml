subject: device
defects:
  pubrel-flags-clear:
    fails: { 3.1.1: [MQTT-3.6.1-1, MQTT-2.2.2-1], 5: [MQTT-3.6.1-1, MQTT-2.1.3-1] }
    rules:
      - { sends: pubrel, set: { flags: 0 } }

  subscribe-flags-clear:
    fails: { 3.1.1: [MQTT-3.8.1-1, MQTT-2.2.2-1], 5: [MQTT-3.8.1-1, MQTT-2.1.3-1] }
    rules:
      - { sends: subscribe, set: { flags: 0 } }

  unsubscribe-flags-clear:
    fails: { 3.1.1: [MQTT-3.10.1-1, MQTT-2.2.2-1], 5: [MQTT-3.10.1-1, MQTT-2.1.3-1] }
    rules:
      - { sends: unsubscribe, set: { flags: 0 } }

  disconnect-flag-set:
    fails: { 3.1.1: [MQTT-3.14.1-1, MQTT-2.2.2-1] }
    rules:
      - { sends: disconnect, set: { flags: 2 } }

  wrong-flags-accepted:
    tolerates: { 3.1.1: MQTT-2.2.2-1 }
    fails: { 3.1.1: MQTT-2.2.2-2 }

  disconnect-flags-unchecked:
    fails: { 5: MQTT-3.14.1-1 }
    rules:
      - { receives: { disconnect: { flags: { not: 0 } } }, set: { flags: 0 } }

  qos-2-sets-both-bits:
    fails: { 3.1.1: MQTT-3.3.1-4, 5: MQTT-3.3.1-4 }
    rules:
      - { sends: { publish: { qos: 2 } }, set: { qos: 3 } }

  qos-3-accepted:
    tolerates: { 3.1.1: MQTT-3.3.1-4 }

  wildcard-topic-accepted:
    tolerates: { 3.1.1: MQTT-3.3.2-2 }
    fails: { 3.1.1: MQTT-4.8.0-1 }

  overflow-ignored:
    fails: { 3.1.1: MQTT-4.8.0-2 }
    rules:
      - { receives: publish, when: { packet.size: { min: 65536 } }, drop: true }

  dup-at-qos-0:
    fails: [MQTT-3.3.1-2, MQTT-4.3.1-1]
    rules:
      - { sends: { publish: { qos: 0 } }, set: { dup: true } }

  id-at-qos-0:
    fails: { 3.1.1: MQTT-2.3.1-5, 5: MQTT-2.2.1-2 }
    rules:
      - { sends: { publish: { qos: 0 } }, set: { id: 1 } }

  id-0:
    fails: { 3.1.1: MQTT-2.3.1-1, 5: MQTT-2.2.1-3 }
    rules:
      - { sends: { publish: { qos: { min: 1 } } }, set: { id: 0 } }

  length-padded:
    fails: { 5: MQTT-1.5.5-1 }
    rules:
      - { sends: publish, set: { length_bytes: 4 } }

  # A payload would be read as the missing length.
  property-length-left-out:
    fails: { 5: MQTT-2.2.2-1 }
    rules:
      - { sends: { publish: { payload: "" } }, set: { properties: null } }

  subscribe-without-filters:
    fails: { 3.1.1: MQTT-3.8.3-3, 5: MQTT-3.8.3-2 }
    rules:
      - { sends: subscribe, set: { filters: [] } }

  unsubscribe-without-filters:
    fails: MQTT-3.10.3-2
    rules:
      - { sends: unsubscribe, set: { filters: [] } }

  reserved-option-set:
    fails: { 3.1.1: MQTT-3.8.3-4, 5: MQTT-3.8.3-5 }
    rules:
      - { sends: subscribe, set: { options: $(packet.options | 0x80) } }

  shared-and-no-local:
    fails: { 5: MQTT-3.8.3-4 }
    rules:
      - { sends: { subscribe: { filter: { matches: '^.share/' } } }, set: { no_local: true } }

  subscription-id-sent-back:
    fails: { 5: MQTT-3.3.4-6 }
    rules:
      - sends: publish
        when: { received.publish.properties.subscription_id: { present: true } }
        set: { properties: { subscription_id: $received.publish.properties.subscription_id } }

  # The QoS is written where the reason code belongs.
  puback-code-undefined:
    fails: { 5: MQTT-3.4.2-1 }
    rules:
      - { sends: puback, set: { code: 1 } }

  pubrec-code-undefined:
    fails: { 5: MQTT-3.5.2-1 }
    rules:
      - { sends: pubrec, set: { code: 2 } }

  pubrel-code-undefined:
    fails: { 5: MQTT-3.6.2-1 }
    rules:
      - { sends: pubrel, set: { code: 2 } }

  pubcomp-code-undefined:
    fails: { 5: MQTT-3.7.2-1 }
    rules:
      - { sends: pubcomp, set: { code: 2 } }

  disconnect-code-undefined:
    fails: { 5: MQTT-3.14.2-1 }
    rules:
      - { sends: { disconnect: { code: 0 } }, set: { code: 1 } }
