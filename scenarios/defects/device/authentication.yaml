subject: device
defects:
  ping-during-authentication:
    fails: { 5: MQTT-3.1.2-30 }
    rules:
      - { sends: auth, when: { connack: null }, send: pingreq }

  challenge-answered-by-0x19:
    fails: { 5: MQTT-4.12.0-3 }
    rules:
      - { sends: { auth: { code: 0x18 } }, set: { code: 0x19 } }

  answer-names-another-method:
    fails: { 5: MQTT-4.12.0-5 }
    rules:
      - { sends: { auth: { code: 0x18 } }, set: { properties: { auth_method: other } } }

  method-changed-on-reauthentication:
    fails: { 5: [MQTT-4.12.1-1, MQTT-4.12.0-5] }
    rules:
      - { sends: { auth: { code: 0x19 } }, set: { properties: { auth_method: other } } }

  auth-code-undefined:
    fails: { 5: MQTT-3.15.2-1 }
    rules:
      - { sends: { auth: { code: 0x19 } }, set: { code: 0x1a } }

  auth-flag-set:
    fails: { 5: [MQTT-3.15.1-1, MQTT-2.1.3-1] }
    rules:
      - { sends: auth, set: { flags: 2 } }

  auth-flags-unchecked:
    fails: { 5: MQTT-3.15.1-1 }
    rules:
      - { receives: { auth: { flags: { not: 0 } } }, set: { flags: 0 } }

  unasked-challenge-answered:
    fails: { 5: MQTT-4.12.0-7 }
    rules:
      - { receives: auth, when: { connect.properties.auth_method: null }, drop: true, send: $packet }

  open-after-failed-reauthentication:
    fails: { 5: MQTT-4.12.1-2 }
    rules:
      - { receives: disconnect, when: { sent.auth.code: 0x19 }, drop: true }
