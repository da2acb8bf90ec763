# What holds for any broker, whichever methods it has.
name: unknown
title: An unknown authentication method ($data.name) is refused
subject: broker
mqtt: 5
matrix: { data: { alone: { bytes: null }, with-data: { bytes: { hex: 00 ff } } } }
steps:
  - cam:
      reject:
        twin: connect
        with: { properties: { auth_method: $(ns)none, auth_data: $data.bytes } }
        violation: false
    checks: MQTT-4.12.0-1
---
name: none
title: A CONNECT without a method gets no AUTH, and a CONNACK without one
subject: broker
mqtt: 5
steps:
  - cam: open
  - cam: { send: connect }
  - cam: { expect: { any_of: [connack, auth] } }
    as: answer
  - assert: { answer.type: connack, answer.properties.auth_method: null }
    checks: MQTT-4.12.0-6
---
name: data-alone
title: Authentication data without a method is refused
subject: broker
mqtt: 5
steps:
  - cam: { reject: { twin: connect, with: { properties: { auth_data: token } } } }
    checks: section 3.1.2.11.10
---
name: unasked
title: AUTH ($auth.name) from a client that named no method closes the connection
subject: broker
mqtt: 5
matrix:
  auth:
    empty: { fields: {} }
    success: { fields: { code: 0, properties: { auth_method: echo } } }
    continue: { fields: { code: 0x18, properties: { auth_method: echo } } }
    again: { fields: { code: 0x19, properties: { auth_method: echo } } }
steps:
  - cam: connect
  - cam: { reject: { twin: pingreq, bad: { auth: $auth.fields } } }
    checks: MQTT-4.12.0-7
