subject: broker
defects:
  qos-3-accepted:
    tolerates: MQTT-3.3.1-4

  dup-at-qos-0-accepted:
    tolerates: MQTT-3.3.1-2

  wildcard-topic-accepted:
    tolerates: MQTT-3.3.2-2
    fails: [MQTT-3.3.2-2, { 3.1.1: MQTT-4.7.1-1, 5: MQTT-4.7.0-1 }]

  dup-forwarded:
    fails: [MQTT-3.3.1-3, { 3.1.1: MQTT-4.3.2-1, 5: MQTT-4.3.2-2 }]
    rules:
      - { sends: { publish: { qos: 1 } }, when: $origin.dup, set: { dup: true } }

  topic-gains-a-level:
    fails: MQTT-3.3.2-3
    rules:
      - { sends: publish, when: { subscription.filter: { contains: + } }, set: { topic: local/$packet.topic } }

  forbidden-publish-unanswered:
    fails: { 3.1.1: MQTT-3.3.5-2 }
    rules:
      - { sends: [puback, pubrec], when: { request.topic: { matches: "^[$$]SYS/" } }, drop: true }

  payload-cut-at-64-kib:
    fails: section 3.3.3
    rules:
      - { sends: { publish: { payload: { length: { min: 65536 } } } }, set: { truncate: 1 } }

  # Properties.
  payload-format-lost:
    fails: { 5: MQTT-3.3.2-4 }
    rules:
      - { sends: { publish: { properties: { payload_format: 1 } } }, set: { properties: { payload_format: null } } }

  response-topic-prefixed:
    fails: { 5: MQTT-3.3.2-15 }
    rules:
      - sends: { publish: { properties: { response_topic: { present: true } } } }
        set: { properties: { response_topic: local/$packet.properties.response_topic } }

  correlation-data-emptied:
    fails: { 5: MQTT-3.3.2-16 }
    rules:
      - sends: { publish: { properties: { correlation_data: { present: true } } } }
        set: { properties: { correlation_data: "" } }

  only-first-user-property-forwarded:
    fails: { 5: MQTT-3.3.2-17 }
    rules:
      - sends: { publish: { properties: { user: { length: { min: 2 } } } } }
        set: { properties: { user: [$packet.properties.user.0] } }

  user-properties-rotated:
    fails: { 5: MQTT-3.3.2-18 }
    per_connection: { pairs: [] }
    rules:
      - { sends: publish, remember: { pairs: $packet.properties.user } }
      - { sends: publish, when: $pairs, remove: { pairs: $pairs.0 }, add: { pairs: $pairs.0 } }
      - { sends: publish, when: $pairs, set: { properties: { user: $pairs } } }

  content-type-lost:
    fails: { 5: MQTT-3.3.2-20 }
    rules:
      - { sends: publish, set: { properties: { content_type: null } } }

  ill-formed-response-topic-accepted:
    tolerates: { 5: MQTT-3.3.2-13 }
    fails: { 5: [MQTT-3.3.2-13, MQTT-1.5.4-1] }

  ill-formed-content-type-accepted:
    tolerates: { 5: MQTT-3.3.2-19 }
    fails: { 5: [MQTT-3.3.2-19, MQTT-1.5.4-1] }

  wildcard-response-topic-accepted:
    tolerates: { 5: MQTT-3.3.2-14 }

  subscription-id-from-client-accepted:
    tolerates: { 5: MQTT-3.3.4-6 }

  # Expiry.
  messages-never-expire:
    fails: { 5: MQTT-3.3.2-5 }
    rules:
      - receives: { publish: { properties: { message_expiry: { present: true } } } }
        set: { properties: { message_expiry: null } }

  expiry-not-counted-down:
    fails: { 5: MQTT-3.3.2-6 }
    rules:
      - sends: { publish: { properties: { message_expiry: { present: true } } } }
        set: { properties: { message_expiry: $origin.properties.message_expiry } }

  sent-qos2-message-expires:
    fails: { 5: MQTT-4.3.3-7 }
    rules:
      - { sends: { publish: { qos: 2, dup: true, properties: { message_expiry: 0 } } }, drop: true }

  expired-message-not-completed:
    fails: { 5: MQTT-4.3.3-13 }
    rules:
      - sends: pubcomp
        when:
          - $received.publish.properties.message_expiry
          - $(now - received.publish.at > 1000 * received.publish.properties.message_expiry)
        drop: true

  # Aliases.
  alias-outlives-connection:
    fails: { 5: MQTT-3.3.2-7 }
    per_client: { aliased: null }
    rules:
      - receives: { publish: { topic: { not: "" }, properties: { topic_alias: { min: 1 } } } }
        remember: { aliased: $packet.topic }
      - { receives: { publish: { topic: "" } }, when: $previous, set: { topic: $aliased } }

  alias-0-accepted:
    tolerates: { 5: MQTT-3.3.2-8 }

  highest-possible-alias-accepted:
    tolerates: { 5: MQTT-3.3.2-9 }

  fewer-aliases-than-announced:
    fails: { 5: MQTT-3.3.2-12 }
    rules:
      - receives: publish
        when: $(packet.properties.topic_alias and packet.properties.topic_alias == connack.properties.topic_alias_maximum)
        set: { properties: { topic_alias: $(packet.properties.topic_alias + 1) } }

  # Subscriptions that overlap.
  newest-subscription-sets-qos:
    fails: { 3.1.1: MQTT-3.3.5-1, 5: MQTT-3.3.4-2 }
    rules:
      - sends: publish
        when: $(subscriptions.length > 1 and subscription.qos == 0)
        set: { qos: 0 }

  message-lacks-identifier:
    fails: { 5: MQTT-3.3.4-3 }
    rules:
      - { sends: publish, set: { properties: { subscription_id: null } } }

  one-identifier-of-several:
    fails: { 5: MQTT-3.3.4-4 }
    rules:
      - sends: { publish: { properties: { subscription_id: { length: 2 } } } }
        set: { properties: { subscription_id: $packet.properties.subscription_id.0 } }

  every-copy-has-first-identifier:
    fails: { 5: MQTT-3.3.4-5 }
    rules:
      - sends: publish
        when: $(subscriptions.length > 1 and sent.publish.payload == packet.payload)
        set: { properties: { subscription_id: $sent.publish.properties.subscription_id } }
