name: unreleased-kept
title: A QoS 2 message that is repeated on the next connection reaches the application once
subject: device
needs: [session, qos2]
matrix: { ending: [reset, disconnect] }
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { online: $lasting }
  - broker: { serve: false }
  - broker: { send: { publish: { topic: $device.topic, payload: snap, qos: 2, id: 7 } } }
  - broker: { expect: pubrec }
  - when: $(ending == 'reset')
    steps:
      - broker: reset
      - device: { expect: lost }
  - when: $(ending == 'disconnect')
    steps:
      - device: disconnect
      - broker: { expect: close }
      - device: { expect: done }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - device: { expect: ok }
  - broker: { publish: { topic: $device.topic, payload: snap, qos: 2, id: 7, dup: true } }
  - broker: { publish: { topic: $device.topic, payload: marker, qos: 2, id: 8 } }
  - for: { payload: [snap, marker] }
    steps:
      - device: { expect: { message: { payload: $payload } } }
        checks: { 3.1.1: MQTT-3.1.2-4, 5: MQTT-3.1.2-23 }
---
name: outlasts-refusal
title: An unacknowledged message outlasts an attempt that the broker refuses as unavailable
subject: device
needs: session
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { connect: $lasting }
  - broker: accept
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - broker: { expect: publish }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { expect: connect }
  - broker: { send: { connack: { code: { 3.1.1: 3, 5: 0x88 } } } }
  - broker: close
  - device: { expect: done }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - broker: { receive: { topic: $ns/motion } }
    within: 2s
    checks: { 3.1.1: MQTT-4.1.0-1, 5: MQTT-3.1.2-23 }
---
name: lasts-while-connected
title: The session is not dropped while its connection is open, however short its expiry
subject: device
needs: qos2
steps:
  - device: { online: { properties: { session_expiry: 1 } } }
  - broker: { serve: false }
  - broker: { send: { publish: { topic: $device.topic, payload: snap, qos: 2, id: 7 } } }
  - broker: { expect: pubrec }
  - wait: 1500ms
  - broker: { send: { pubrel: { id: 7 } } }
  - broker: { expect: { pubcomp: { id: 7, code: 0 } } }
    checks: { 3.1.1: MQTT-4.1.0-2, 5: MQTT-4.1.0-1 }
  - device: { expect: { message: { payload: snap } } }
    checks: { 3.1.1: MQTT-4.1.0-2, 5: MQTT-4.1.0-1 }
---
name: other-client-id
title: A message of one client id's session is not sent under another id
subject: device
needs: session
steps:
  - device: { connect: { client_id: $(ns)one, clean: false, properties: { session_expiry: 300 } } }
  - broker: accept
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - broker: { expect: publish }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: { client_id: $(ns)two, clean: false, properties: { session_expiry: 300 } } }
  - broker: accept
  - device: { expect: ok }
  - broker: { receive: nothing }
    checks: MQTT-3.1.3-2
---
name: same-client-id
title: Firmware that keeps a session comes back under the same client id
subject: device
mode: [agent, release]
needs: session
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { online: $lasting }
    as: first
  - skip: The broker chooses the client id.
    when: $(first.client_id.length == 0)
  - broker: reset
  - device: { expect: lost }
    when: $(has('agent'))
  - device: { connect: $lasting }
  - broker: { expect: connect }
    as: second
  - assert: { second.client_id: $first.client_id }
    checks: MQTT-3.1.3-2
