name: combinations
title: The CONNECT flags and payload say what the application asked for
subject: device
tags: [core, connect-flags]
matrix:
  clean: [true, false]
  will:
    none: { bits: 0x00, fields: null }
    qos0: { bits: 0x04, fields: { topic: $ns/status, payload: offline, qos: 0, retain: false } }
    qos1: { bits: 0x0c, fields: { topic: $ns/status, payload: offline, qos: 1, retain: false } }
    qos2: { bits: 0x14, fields: { topic: $ns/status, payload: offline, qos: 2, retain: false } }
    qos0-retained: { bits: 0x24, fields: { topic: $ns/status, payload: offline, qos: 0, retain: true } }
    qos1-retained: { bits: 0x2c, fields: { topic: $ns/status, payload: offline, qos: 1, retain: true } }
    qos2-retained: { bits: 0x34, fields: { topic: $ns/status, payload: offline, qos: 2, retain: true } }
  login:
    none: { bits: 0x00, user: null, password: null }
    user: { bits: 0x80, user: camera, password: null }
    both: { bits: 0xc0, user: camera, password: lens-cap }
    password: { bits: 0x40, user: null, password: lens-cap }
when: $(level == 5 or login.name != 'password')
steps:
  - device:
      connect:
        { client_id: $(ns)cam, clean: $clean, will: $will.fields, user: $login.user, password: $login.password }
  - broker: { expect: connect }
    as: sent
    checks: advice connects-as-asked
  - skip: The client sends a password only with a user name.
    when: $(login.name == 'password' and sent.password == null)
  - assert: { sent.connect_flags: "$(login.bits | will.bits | if(clean, 2, 0))" }
    checks: section 3.1.2.3
  - assert: { sent.will: $will.fields }
    when: $(will.name != 'none')
    checks: MQTT-3.1.2-9
  - assert: { sent.client_id: $(ns)cam, sent.user: $login.user, sent.password: $login.password }
    when: $((sent.connect_flags & 0xc0) == login.bits)
    checks: MQTT-3.1.3-1
  - broker: { send: connack }
  - device: { expect: ok }
---
name: empty-parts
title: An empty $part.name keeps its flag and its two length bytes, or loses both
subject: device
tags: [core, connect-flags]
matrix:
  part:
    user: { fields: { user: "", password: lens-cap } }
    password: { fields: { user: camera, password: "" } }
    login: { fields: { user: "", password: "" } }
    will-payload: { fields: { will: { topic: $ns/status, payload: "" }, user: camera, password: lens-cap } }
steps:
  - device: { connect: $part.fields }
  - broker: { expect: connect }
    as: sent
  - assert: { sent.will: { topic: $ns/status, payload: "" } }
    when: $(part.name == 'will-payload')
    checks: MQTT-3.1.2-9
  # An API may take empty text to mean none.
  - assert: { sent.user: { any_of: [$part.fields.user, null] }, sent.password: { any_of: [$part.fields.password, null] } }
    checks: MQTT-3.1.3-1
  - broker: { send: connack }
  - device: { expect: ok }
