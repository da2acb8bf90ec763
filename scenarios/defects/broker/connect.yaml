# Accepting a CONNECT with wrong flags or fields also breaks the rule to validate it, MQTT-3.1.4-1.
subject: broker
defects:
  packet-before-connect-ignored:
    tolerates: MQTT-3.1.0-1

  second-connect-ignored:
    fails: MQTT-3.1.0-2
    rules:
      - { receives: connect, when: $connack, drop: true }

  any-protocol-name:
    fails: MQTT-3.1.2-1
    rules:
      - { receives: { connect: { protocol: { not: MQTT } } }, set: { protocol: MQTT } }

  any-protocol-level:
    fails: MQTT-3.1.2-2
    rules:
      - { receives: { connect: { level: { not: { any_of: [4, 5] } } } }, set: { level: $level } }

  level-refused-in-silence:
    fails: { 3.1.1: MQTT-3.1.2-2 }
    rules:
      - { sends: { connack: { code: 1 } }, drop: true }

  reserved-flag-ignored:
    tolerates: MQTT-3.1.2-3
    fails: [MQTT-3.1.2-3, MQTT-3.1.4-1]

  will-qos-3-accepted:
    tolerates: { 3.1.1: MQTT-3.1.2-14, 5: MQTT-3.1.2-12 }
    fails: { 3.1.1: [MQTT-3.1.2-14, MQTT-3.1.4-1], 5: [MQTT-3.1.2-12, MQTT-3.1.4-1] }

  stray-will-qos-ignored:
    tolerates: { 3.1.1: MQTT-3.1.2-13, 5: MQTT-3.1.2-11 }
    fails: { 3.1.1: [MQTT-3.1.2-11, MQTT-3.1.2-13, MQTT-3.1.4-1], 5: [MQTT-3.1.2-11, MQTT-3.1.4-1] }

  stray-will-retain-ignored:
    tolerates: { 3.1.1: MQTT-3.1.2-15, 5: MQTT-3.1.2-13 }
    fails: { 3.1.1: [MQTT-3.1.2-11, MQTT-3.1.2-15, MQTT-3.1.4-1], 5: [MQTT-3.1.2-13, MQTT-3.1.4-1] }

  lone-password-accepted:
    tolerates: { 3.1.1: MQTT-3.1.2-22 }
    fails: { 3.1.1: [MQTT-3.1.2-22, MQTT-3.1.4-1] }

  missing-will-accepted:
    tolerates: MQTT-3.1.2-9
    fails: [MQTT-3.1.2-9, MQTT-3.1.4-1]

  unflagged-user-accepted:
    tolerates: { 3.1.1: MQTT-3.1.2-18, 5: MQTT-3.1.2-16 }
    fails: { 3.1.1: [MQTT-3.1.2-18, MQTT-3.1.4-1], 5: [MQTT-3.1.2-16, MQTT-3.1.4-1] }

  missing-user-accepted:
    tolerates: { 3.1.1: MQTT-3.1.2-19, 5: MQTT-3.1.2-17 }
    fails: { 3.1.1: [MQTT-3.1.2-19, MQTT-3.1.4-1], 5: [MQTT-3.1.2-17, MQTT-3.1.4-1] }

  unflagged-password-accepted:
    tolerates: { 3.1.1: MQTT-3.1.2-20, 5: MQTT-3.1.2-18 }
    fails: { 3.1.1: [MQTT-3.1.2-20, MQTT-3.1.4-1], 5: [MQTT-3.1.2-18, MQTT-3.1.4-1] }

  missing-password-accepted:
    tolerates: { 3.1.1: MQTT-3.1.2-21, 5: MQTT-3.1.2-19 }
    fails: { 3.1.1: [MQTT-3.1.2-21, MQTT-3.1.4-1], 5: [MQTT-3.1.2-19, MQTT-3.1.4-1] }

  missing-client-id-accepted:
    tolerates: MQTT-3.1.3-3
    fails: [MQTT-3.1.3-3, MQTT-3.1.4-1]

  malformed-connect-answered:
    fails: { 3.1.1: MQTT-3.1.4-1 }
    rules:
      - sends: close
        when: $(connect and not connack)
        send: { connack: { code: 5 } }

  will-fields-swapped:
    fails: MQTT-3.1.3-1
    rules:
      - receives: { connect: { will: { present: true } } }
        set: { will: { topic: $packet.will.payload, payload: $packet.will.topic } }

  valid-connect-refused:
    fails: { 3.1.1: MQTT-3.1.4-4, 5: MQTT-3.1.4-5 }
    rules:
      - { sends: { connack: { code: 0 } }, set: { code: { 3.1.1: 3, 5: 0x80 } }, close: fin }

  keepalive-ignored:
    fails: { 3.1.1: MQTT-3.1.2-24, 5: [MQTT-3.1.2-22, MQTT-3.2.2-22] }
    rules:
      - { receives: { connect: { keepalive: { min: 1 } } }, set: { keepalive: 0 } }

  keepalive-capped-in-secret:
    fails: { 5: MQTT-3.2.2-22 }
    rules:
      - { receives: { connect: { keepalive: { min: 2 } } }, set: { keepalive: 1 } }

  ping-unanswered:
    fails: MQTT-3.12.4-1
    rules:
      - { sends: pingresp, drop: true }

  client-ids-confused:
    fails: MQTT-3.1.3-2
    per_case: { first: null }
    rules:
      - { receives: connect, when: $first, set: { client_id: $first } }
      - { receives: connect, when: { first: null }, remember: { first: $packet.client_id } }

  client-id-of-23-refused:
    fails: MQTT-3.1.3-5
    rules:
      - sends: connack
        when: $(connect.client_id.length == 23)
        set: { code: { 3.1.1: 2, 5: 0x85 } }
        close: fin

  empty-ids-collide:
    fails: MQTT-3.1.3-6
    rules:
      - { receives: { connect: { client_id: "", clean: true } }, on: others, close: fin }

  empty-persistent-id-accepted:
    fails: { 3.1.1: [MQTT-3.1.3-7, MQTT-3.1.3-8] }
    rules:
      - { receives: { connect: { client_id: "", clean: false } }, set: { clean: true } }

  empty-id-refused-with-wrong-code:
    fails: { 3.1.1: MQTT-3.1.3-8 }
    rules:
      - { sends: { connack: { code: 2 } }, when: { connect.client_id: "" }, set: { code: 5 } }

  id-refused-in-silence:
    fails: { 3.1.1: MQTT-3.1.3-9 }
    rules:
      - { sends: { connack: { code: 2 } }, when: $(connect.client_id.length > 0), drop: true }

  open-after-refused-id:
    fails: { 5: MQTT-3.1.3-8 }
    rules:
      - { sends: close, when: { connack.code: 0x85 }, drop: true }

  assigned-id-withheld:
    fails: { 5: [MQTT-3.1.3-7, MQTT-3.2.2-16] }
    rules:
      - { sends: connack, when: { connect.client_id: "" }, set: { properties: { assigned_client_id: null } } }

  assigned-id-always-the-same:
    fails: { 5: MQTT-3.2.2-16 }
    rules:
      - { sends: connack, when: { connect.client_id: "" }, set: { properties: { assigned_client_id: auto } } }

  open-after-bad-login:
    fails: { 5: MQTT-3.1.4-2 }
    rules:
      - { sends: close, when: { connack.code: 0x86 }, drop: true }

  displaced-client-stays:
    fails: { 3.1.1: MQTT-3.1.4-2, 5: MQTT-3.1.4-3 }
    per_client: { displaced: null }
    rules:
      - { receives: connect, when: { previous.open: true }, remember: { displaced: $previous.connection } }
      - { sends: [disconnect, close], when: $(connection == displaced), drop: true }

  # The PUBLISH may reach the relay before the refusal, or after it.
  publish-served-after-refusal:
    fails: { 3.1.1: MQTT-3.1.4-5, 5: MQTT-3.1.4-6 }
    rules:
      - { receives: publish, when: { connack.code: { min: 1 } }, on: others, send: $packet }
      - { sends: { connack: { code: { min: 1 } } }, when: $received.publish, on: others, send: $received.publish }

  client-packet-size-ignored:
    fails: { 5: MQTT-3.1.2-24 }
    rules:
      - receives: { connect: { properties: { maximum_packet_size: { min: 1 } } } }
        set: { properties: { maximum_packet_size: null } }

  client-packet-size-off-by-one:
    fails: { 5: MQTT-3.1.2-24 }
    rules:
      - receives: { connect: { properties: { maximum_packet_size: { min: 1, max: 65535 } } } }
        set: { properties: { maximum_packet_size: $(packet.properties.maximum_packet_size + 1) } }

  discarded-message-keeps-its-place:
    fails: { 5: MQTT-3.1.2-25 }
    per_case: { largest: 0 }
    rules:
      - { receives: { publish: { qos: { min: 1 } } }, remember: { largest: "$(max(largest, packet.size))" } }
      - sends: { publish: { qos: { min: 1 } } }
        when: { connect.properties: { receive_maximum: 1, maximum_packet_size: { max: $largest } } }
        drop: true

  alias-maximum-exceeded:
    fails: { 5: [MQTT-3.1.2-26, MQTT-3.3.2-11] }
    rules:
      - receives: { connect: { properties: { topic_alias_maximum: { min: 1, max: 65534 } } } }
        set: { properties: { topic_alias_maximum: $(packet.properties.topic_alias_maximum + 1) } }

  aliases-sent-unasked:
    fails: { 5: MQTT-3.1.2-27 }
    rules:
      - { sends: publish, when: $(not connect.properties.topic_alias_maximum), set: { properties: { topic_alias: 1 } } }

  response-info-sent-unasked:
    fails: { 5: MQTT-3.1.2-28 }
    rules:
      - sends: { connack: { code: 0 } }
        when: $(not connect.properties.request_response_info)
        set: { properties: { response_info: response } }

  problem-info-sent-unasked:
    fails: { 5: MQTT-3.1.2-29 }
    rules:
      - sends: unsuback
        when: { connect.properties.request_problem_info: 0 }
        set: { properties: { reason_string: no such subscription } }
