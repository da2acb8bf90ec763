subject: broker
defects:
  open-after-unknown-method:
    fails: { 5: MQTT-4.12.0-1 }
    rules:
      - { sends: close, when: { connack.code: 0x8c }, drop: true }

  challenge-with-wrong-code:
    fails: { 5: MQTT-4.12.0-2 }
    rules:
      - { sends: { auth: { code: 0x18 } }, when: { connack: null }, set: { code: 0 } }

  answer-code-ignored:
    fails: { 5: MQTT-4.12.0-3 }
    rules:
      - { receives: { auth: { code: { not: 0x18 } } }, when: { connack: null }, set: { code: 0x18 } }

  open-after-wrong-answer:
    fails: { 5: MQTT-4.12.0-4 }
    rules:
      - { sends: close, when: $(received.auth and connack.code), drop: true }

  connack-names-no-method:
    fails: { 5: MQTT-4.12.0-5 }
    rules:
      - { sends: { connack: { code: 0 } }, when: $sent.auth, set: { properties: { auth_method: null } } }

  connack-names-method-unasked:
    fails: { 5: MQTT-4.12.0-6 }
    rules:
      - sends: { connack: { code: 0 } }
        when: { connect.properties.auth_method: null }
        set: { properties: { auth_method: none } }

  unasked-auth-ignored:
    tolerates: { 5: MQTT-4.12.0-7 }

  method-changed-later:
    fails: { 5: MQTT-4.12.1-1 }
    rules:
      - receives: { auth: { code: 0x19 } }
        breaks: MQTT-4.12.1-1
        set: { properties: { auth_method: $connect.properties.auth_method } }

  open-after-failed-reauthentication:
    fails: { 5: MQTT-4.12.1-2 }
    rules:
      - { sends: [{ disconnect: { code: 0x87 } }, close], when: $(received.auth and connack), drop: true }

  auth-flags-ignored:
    fails: { 5: MQTT-3.15.1-1 }
    rules:
      - { receives: { auth: { flags: { min: 1 } } }, set: { flags: 0 } }

  unknown-auth-code-ignored:
    tolerates: { 5: MQTT-3.15.2-1 }

  auth-reason-too-large:
    fails: { 5: [MQTT-3.1.2-24, MQTT-3.15.2-2] }
    rules:
      - sends: auth
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { reason_string: { text: x, times: 64 } } }

  auth-properties-too-large:
    fails: { 5: [MQTT-3.1.2-24, MQTT-3.15.2-3] }
    rules:
      - sends: auth
        when: { connect.properties.maximum_packet_size: { max: 64 } }
        set: { properties: { user: [[node, { text: x, times: 64 }]] } }
