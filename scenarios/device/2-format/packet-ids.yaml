name: past-one-byte
title: Packet ids stay valid over 260 messages
subject: device
snapshot: false
steps:
  - device: online
  - device: { publish: { topic: $ns/motion, qos: 1, count: 260 } }
  - for: { message: 1..260 }
    steps:
      - broker: { expect: { publish: { id: { min: 1 } } } }
        checks: { 3.1.1: MQTT-2.3.1-1, 5: MQTT-2.2.1-3 }
  - device: { expect: ok }
---
name: in-flight
title: Packets that are in flight together have different ids
subject: device
needs: inflight
steps:
  - device: online
  - broker: { serve: false }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - broker: { expect: publish }
    as: first
  - device: { subscribe: { filter: $ns/config } }
  - broker: { expect: { subscribe: { id: { not: $first.id } } } }
    as: second
    checks: { 3.1.1: MQTT-2.3.1-2, 5: MQTT-2.2.1-3 }
  - device: { publish: { topic: $ns/motion, payload: "2", qos: 1 } }
  - broker: { expect: { any_of: [publish, { silence: 3s }] } }
    as: third
  - skip: The client holds a message until those before it are acknowledged.
    when: $(third.type != 'publish' or third.dup)
  - assert: $(third.id != first.id and third.id != second.id)
    checks: { 3.1.1: MQTT-2.3.1-2, 5: MQTT-2.2.1-3 }
---
name: echoed
title: An acknowledgement at QoS $qos repeats the id, whichever it is
subject: device
mode: [agent, release]
matrix: { qos: [1, 2] }
steps:
  - device: online
  - for: { id: [1, 255, 256, 0x8000, 65535] }
    steps:
      - broker: { publish: { topic: $device.topic, qos: $qos, id: $id } }
        checks: { 3.1.1: MQTT-2.3.1-6, 5: MQTT-2.2.1-5 }
---
name: wrap
title: After 65,535 the packet id starts again above 0
subject: device
tags: [long]
snapshot: false
steps:
  - device: online
  - device: { publish: { topic: $ns/a, qos: 1, count: 65540 } }
  - device: { expect: ok }
    within: 3600s
    checks: { 3.1.1: MQTT-2.3.1-1, 5: MQTT-2.2.1-3 }
---
name: wrap-in-flight
title: When the packet id wraps, it passes over one that is still in flight
subject: device
tags: [long]
needs: inflight
snapshot: false
steps:
  - device: online
  - broker: { serve: false }
  - device: { publish: { topic: $ns/held, payload: held, qos: 1 } }
  - broker: { expect: publish }
    as: held
  - broker: serve
  - device: { publish: { topic: $ns/a, qos: 1, count: 65540 } }
  - device: { expect: done }
    within: 3600s
    checks: { 3.1.1: [MQTT-2.3.1-1, MQTT-2.3.1-2], 5: MQTT-2.2.1-3 }
  - broker: { collect: { publish: { topic: $ns/a, id: $held.id } } }
    as: reused
  - assert: { reused.length: 0 }
    checks: { 3.1.1: MQTT-2.3.1-2, 5: MQTT-2.2.1-3 }
