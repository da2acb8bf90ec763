subject: device
defects:
  ping-before-connect:
    fails: MQTT-3.1.0-1
    rules:
      - { sends: connect, replace: [pingreq, $packet] }

  connect-repeated-while-waiting:
    fails: MQTT-3.1.0-2
    rules:
      - { sends: connect, send: $packet, after: 200ms }

  protocol-name-in-lower-case:
    fails: { 5: MQTT-3.1.2-1 }
    rules:
      - { sends: connect, set: { protocol: mqtt } }

  reserved-connect-flag-set:
    fails: MQTT-3.1.2-3
    rules:
      - { sends: connect, set: { connect_flags: $(packet.connect_flags | 0x01) } }

  # A login would be read as the missing will, and below as the missing client id.
  will-flag-without-will:
    fails: MQTT-3.1.2-9
    rules:
      - sends: { connect: { will: { present: true }, user: null, password: null } }
        set: { will: null, connect_flags: $packet.connect_flags }

  will-qos-without-will:
    fails: { 3.1.1: [MQTT-3.1.2-13, MQTT-3.1.2-11], 5: MQTT-3.1.2-11 }
    rules:
      - { sends: { connect: { will: null } }, set: { connect_flags: $(packet.connect_flags | 0x08) } }

  will-retain-without-will:
    fails: { 3.1.1: [MQTT-3.1.2-15, MQTT-3.1.2-11], 5: MQTT-3.1.2-13 }
    rules:
      - { sends: { connect: { will: null } }, set: { connect_flags: $(packet.connect_flags | 0x20) } }

  will-qos-2-sets-both-bits:
    fails: { 3.1.1: [MQTT-3.1.2-14, MQTT-3.1.2-9], 5: [MQTT-3.1.2-12, MQTT-3.1.2-9] }
    rules:
      - { sends: { connect: { will: { qos: 2 } } }, set: { will: { qos: 3 } } }

  user-without-flag:
    fails: { 3.1.1: MQTT-3.1.2-18, 5: MQTT-3.1.2-16 }
    rules:
      - sends: { connect: { user: { present: true }, password: null } }
        set: { connect_flags: $(packet.connect_flags & 0x7f) }

  user-flag-without-user:
    fails: { 3.1.1: [MQTT-3.1.2-19, MQTT-3.1.3-1], 5: [MQTT-3.1.2-17, MQTT-3.1.3-1] }
    rules:
      - sends: { connect: { user: { present: true }, password: null } }
        set: { user: null, connect_flags: $packet.connect_flags }

  password-without-flag:
    fails: { 3.1.1: MQTT-3.1.2-20, 5: MQTT-3.1.2-18 }
    rules:
      - sends: { connect: { user: { present: true }, password: { present: true } } }
        set: { connect_flags: $(packet.connect_flags & 0xbf) }

  password-flag-with-every-user:
    fails: { 3.1.1: MQTT-3.1.2-21, 5: MQTT-3.1.2-19 }
    rules:
      - sends: { connect: { user: { present: true }, password: null } }
        set: { connect_flags: $(packet.connect_flags | 0x40) }

  empty-user-dropped-password-kept:
    fails: { 3.1.1: MQTT-3.1.2-22 }
    rules:
      - { sends: { connect: { user: "", password: { present: true } } }, set: { user: null } }

  user-and-password-swapped:
    fails: MQTT-3.1.3-1
    rules:
      - sends: { connect: { user: { present: true }, password: { present: true } } }
        set: { user: $packet.password, password: $packet.user }

  client-id-left-out:
    fails: MQTT-3.1.3-3
    rules:
      - { sends: { connect: { will: null, user: null, password: null } }, set: { client_id: null } }

  session-without-client-id:
    fails: { 3.1.1: MQTT-3.1.3-7 }
    rules:
      - { sends: { connect: { client_id: "" } }, set: { clean: false } }

  # The client counts the half that is the broker's as its own.
  pings-late:
    fails: { 3.1.1: MQTT-3.1.2-23, 5: MQTT-3.1.2-20 }
    rules:
      - { sends: pingreq, delay: $(connect.keepalive * 1000)ms }

  server-keepalive-ignored:
    fails: { 5: [MQTT-3.1.2-21, MQTT-3.2.2-21] }
    rules:
      - receives: { connack: { properties: { server_keepalive: { present: true } } } }
        set: { properties: { server_keepalive: null } }

  open-after-disconnect:
    fails: { 3.1.1: MQTT-3.14.4-1, 5: MQTT-3.14.4-2 }
    rules:
      - { sends: close, when: { sent.disconnect.code: 0 }, drop: true }

  open-after-own-error:
    fails: { 5: MQTT-4.13.2-1 }
    rules:
      - { sends: close, when: { sent.disconnect.code: { min: 0x80 } }, drop: true }

  ping-after-disconnect:
    fails: { 3.1.1: MQTT-3.14.4-2, 5: MQTT-3.14.4-1 }
    rules:
      - { sends: disconnect, send: pingreq }
