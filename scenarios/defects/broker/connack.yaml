subject: broker
defects:
  packet-before-connack:
    fails: MQTT-3.2.0-1
    rules:
      - { sends: connack, replace: [{ publish: { topic: welcome } }, $packet] }

  reserved-connack-flag-set:
    fails: { 5: MQTT-3.2.2-1 }
    rules:
      - { sends: { connack: { ack_flags: 0 } }, set: { ack_flags: 2 } }

  session-present-after-clean:
    fails: { 3.1.1: MQTT-3.2.2-1, 5: MQTT-3.2.2-2 }
    rules:
      - { sends: { connack: { code: 0 } }, when: $(connect.clean and previous), set: { session_present: true } }

  session-never-present:
    fails: { 3.1.1: MQTT-3.2.2-2, 5: MQTT-3.2.2-3 }
    rules:
      - { sends: { connack: { session_present: true } }, set: { session_present: false } }

  session-present-mirrors-flag:
    fails: MQTT-3.2.2-3
    rules:
      - { sends: { connack: { code: 0 } }, when: { connect.clean: false }, set: { session_present: true } }

  session-present-in-refusal:
    fails: { 3.1.1: MQTT-3.2.2-4, 5: MQTT-3.2.2-6 }
    rules:
      - { sends: { connack: { code: { min: 1 } } }, when: $previous, set: { session_present: true } }

  open-after-refusal:
    fails: { 3.1.1: MQTT-3.2.2-5, 5: [MQTT-3.2.2-7, MQTT-4.13.2-1] }
    rules:
      - { sends: close, when: { connack.code: { min: 1 } }, drop: true }

  disconnect-after-refusal:
    fails: { 5: MQTT-3.14.0-1 }
    rules:
      - { sends: { connack: { code: { min: 0x80 } } }, send: { disconnect: { code: 0x80 } } }

  return-code-made-up:
    fails: { 3.1.1: [MQTT-3.1.4-1, MQTT-3.2.2-6] }
    rules:
      - { sends: close, when: $(connect and not connack), send: { connack: { code: 0x81 } } }

  maximum-qos-kept-secret:
    fails: { 5: MQTT-3.2.2-9 }
    rules:
      - { sends: { connack: { properties: { maximum_qos: { present: true } } } }, set: { properties: { maximum_qos: null } } }

  subscription-above-maximum-refused:
    fails: { 5: MQTT-3.2.2-10 }
    rules:
      - { sends: suback, when: $(request.qos > packet.code), set: { code: 0x83 } }

  qos-above-maximum-accepted:
    tolerates: { 5: MQTT-3.2.2-11 }

  unsupported-will-qos-accepted:
    fails: { 5: MQTT-3.2.2-12 }
    rules:
      - { sends: { connack: { code: 0x9b } }, set: { code: 0 } }
      - { sends: close, when: { connack.code: 0x9b }, drop: true }

  unsupported-retained-will-accepted:
    fails: { 5: MQTT-3.2.2-13 }
    rules:
      - { sends: { connack: { code: 0x9a } }, set: { code: 0 } }
      - { sends: close, when: { connack.code: 0x9a }, drop: true }

  unavailable-retain-accepted:
    tolerates: { 5: MQTT-3.2.2-14 }

  oversized-packet-accepted:
    tolerates: { 5: MQTT-3.2.2-15 }

  alias-above-maximum-accepted:
    tolerates: { 5: MQTT-3.2.2-17 }

  unoffered-alias-accepted:
    tolerates: { 5: MQTT-3.2.2-18 }

  connack-reason-too-large:
    fails: { 5: [MQTT-3.1.2-24, MQTT-3.2.2-19] }
    rules:
      - sends: connack
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { reason_string: { text: x, times: 64 } } }

  connack-properties-too-large:
    fails: { 5: [MQTT-3.1.2-24, MQTT-3.2.2-20] }
    rules:
      - sends: connack
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { reason_string: null, user: [[node, { text: x, times: 64 }]] } }
