# The agent answers each challenge with the challenge's own data.
name: challenges
title: The client answers each challenge with AUTH 0x18 and its method, and sends nothing else before CONNACK
subject: device
mqtt: 5
needs: auth
steps:
  - device: { connect: { keepalive: $device.least_keepalive, properties: { auth_method: echo, auth_data: hello } } }
  - broker: { expect: { connect: { properties: { auth_method: echo, auth_data: hello } } } }
    checks: section 3.1.2.11.9
  - for: { challenge: [one, two] }
    steps:
      - broker: { send: { auth: { code: 0x18, properties: { auth_method: echo, auth_data: $challenge } } } }
      - broker: { expect: { auth: { code: 0x18 } } }
        as: answer
        checks: MQTT-4.12.0-3
      - assert: { answer.properties.auth_method: echo }
        checks: MQTT-4.12.0-5
  # Long enough for a PINGREQ to fall due.
  - broker: { collect: { pingreq: {}, for: "$(device.least_keepalive * 1200)ms" } }
    as: pings
  - assert: { pings.length: 0 }
    checks: MQTT-3.1.2-30
---
name: again
title: The client re-authenticates with the method that it connected with
subject: device
mqtt: 5
needs: auth
let:
  method: { properties: { auth_method: echo } }
steps:
  - device: { connect: $method }
  - broker: { accept: $method }
  - device: { expect: ok }
  - device: { auth: $method }
  - broker: { expect: { auth: { code: 0x19 } } }
    as: request
    checks: section 4.12.1
  - assert: { request.properties.auth_method: echo }
    checks: MQTT-4.12.1-1
  - broker: { send: { auth: { code: 0x18, properties: { auth_method: echo, auth_data: one } } } }
  - broker: { expect: { auth: { code: 0x18 } } }
    checks: MQTT-4.12.0-3
  - broker: { send: { auth: { code: 0, properties: { auth_method: echo } } } }
  - device: { expect: ok }
    checks: section 4.12.1
---
name: again-refused
title: The client should close when its re-authentication is refused, without waiting for the broker to
subject: device
mqtt: 5
needs: auth
let:
  method: { properties: { auth_method: echo } }
steps:
  - device: { connect: $method }
  - broker: { accept: $method }
  - device: { expect: ok }
  - device: { auth: $method }
  - broker: { expect: auth }
  - broker: { send: { disconnect: { code: 0x87 } } }
  - broker: { expect: close }
    checks: MQTT-4.12.1-2
    should: true
---
name: reserved-flags
title: The client closes on an AUTH with a header flag
subject: device
mqtt: 5
needs: auth
let:
  method: { properties: { auth_method: echo } }
steps:
  - device: { connect: $method }
  - broker: { accept: $method }
  - device: { expect: ok }
  - device: { auth: $method }
  - broker: { expect: auth }
  - broker: { send: { auth: { code: 0x18, properties: { auth_method: echo } } } }
  - broker: { expect: auth }
  - broker: { send: { auth: { flags: 1, code: 0x18, properties: { auth_method: echo } } } }
  - broker: { expect: close }
    checks: MQTT-3.15.1-1
---
name: no-method
title: A device that named no method does not answer a challenge
subject: device
mqtt: 5
mode: [agent, release]
steps:
  - device: online
    as: cam
  - skip: The device names a method.
    when: $(cam.properties.auth_method != null)
  - broker: { send: { auth: { code: 0x18, properties: { auth_method: echo, auth_data: one } } } }
  - broker: { expect: { any_of: [auth, close, { silence: 500ms }] } }
    as: answer
  - assert: { answer.type: { not: auth } }
    checks: MQTT-4.12.0-7
