name: qos1
title: A QoS 1 message is acknowledged under its id, and reaches the application
subject: device
mode: [agent, release]
needs: qos1
steps:
  - device: online
  - broker: { send: { publish: { topic: $device.topic, payload: hello, qos: 1, id: 0x1234 } } }
  - broker: { expect: { puback: { id: 0x1234 } } }
    checks: { 3.1.1: MQTT-4.3.2-2, 5: MQTT-4.3.2-4 }
  - device: { expect: { message: { payload: hello } } }
    when: $(has('agent'))
    checks: { 3.1.1: MQTT-4.3.2-2, 5: MQTT-4.3.2-4 }
---
name: qos1-id-again
title: After its PUBACK, the same id with DUP $dup is a new message
subject: device
mode: [agent, release]
tags: [core, dup-retry]
needs: qos1
matrix: { dup: [false, true] }
steps:
  - device: online
  - broker: { publish: { topic: $device.topic, payload: one, qos: 1, id: 7 } }
  - broker: { publish: { topic: $device.topic, payload: two, qos: 1, id: 7, dup: $dup } }
    checks: { 3.1.1: MQTT-4.3.2-2, 5: MQTT-4.3.2-5 }
  - when: $(has('agent'))
    steps:
      - device: { expect: { message: { payload: one } } }
      - device: { expect: { message: { payload: two } } }
        checks: { 3.1.1: MQTT-4.3.2-2, 5: MQTT-4.3.2-5 }
---
name: qos2
title: A QoS 2 message gets PUBREC, and its PUBREL gets PUBCOMP
subject: device
mode: [agent, release]
needs: qos2
steps:
  - device: online
  - broker: { withhold: pubrel }
  - broker: { send: { publish: { topic: $device.topic, payload: hello, qos: 2, id: 0x1234 } } }
  - broker: { expect: { pubrec: { id: 0x1234 } } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-8 }
  - broker: { send: { pubrel: { id: 0x1234 } } }
  - broker: { expect: { pubcomp: { id: 0x1234 } } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-11 }
  - device: { expect: { message: { payload: hello } } }
    when: $(has('agent'))
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-8 }
---
name: qos2-repeated
title: A QoS 2 message that is repeated before its PUBREL is acknowledged again and handed over once
subject: device
mode: [agent, release]
needs: qos2
steps:
  - device: online
  - broker: { withhold: pubrel }
  - broker: { send: { publish: { topic: $device.topic, payload: snap, qos: 2, id: 7 } } }
  - broker: { expect: pubrec }
  - broker: { send: { publish: { topic: $device.topic, payload: snap, qos: 2, id: 7, dup: true } } }
  - broker: { expect: { pubrec: { id: 7 } } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-10 }
  - broker: { send: { pubrel: { id: 7 } } }
  - broker: { expect: pubcomp }
  - when: $(has('agent'))
    steps:
      - device: { expect: { message: { payload: snap } } }
      - device: { expect: nothing }
        checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-10 }
---
# Apart from `qos2-repeated`, which ends where a client leaves the repeat unanswered.
name: qos2-handed-over-once
title: A repeated QoS 2 message is handed over once, whether or not the repeat is acknowledged
subject: device
needs: qos2
snapshot: false
steps:
  - device: online
  - broker: { withhold: pubrel }
  - broker: { send: { publish: { topic: $device.topic, payload: snap, qos: 2, id: 7 } } }
  - broker: { expect: pubrec }
  - broker: { send: [{ publish: { topic: $device.topic, payload: snap, qos: 2, id: 7, dup: true } }, { pubrel: { id: 7 } }] }
  - broker: { expect: pubcomp }
  - device: { expect: { message: { payload: snap } } }
  - device: { expect: nothing }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-10 }
---
name: qos2-id-again
title: After its PUBCOMP, the same id is a new message
subject: device
needs: qos2
steps:
  - device: online
  - broker: { publish: { topic: $device.topic, payload: one, qos: 2, id: 7 } }
  - device: { expect: { message: { payload: one } } }
  - broker: { publish: { topic: $device.topic, payload: two, qos: 2, id: 7 } }
  - device: { expect: { message: { payload: two } } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-12 }
---
name: pubrel-again
title: A PUBREL that is resent because its PUBCOMP was lost gets another
subject: device
needs: [qos2, session]
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { online: $lasting }
  - broker: { publish: { topic: $device.topic, payload: snap, qos: 2, id: 7 } }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - broker: { send: { pubrel: { id: 7 } } }
  - broker: { expect: { pubcomp: { id: 7 } } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-11 }
---
name: qos2-expired
title: The QoS 2 exchange is finished though the message has expired meanwhile
subject: device
mqtt: 5
mode: [agent, release]
needs: qos2
steps:
  - device: online
  - broker: { withhold: pubrel }
  - broker: { send: { publish: { topic: $device.topic, qos: 2, id: 7, properties: { message_expiry: 1 } } } }
  - broker: { expect: pubrec }
  - wait: 2100ms
  - broker: { send: { pubrel: { id: 7 } } }
  - broker: { expect: { pubcomp: { id: 7 } } }
    checks: MQTT-4.3.3-13
