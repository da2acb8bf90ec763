name: qos1
title: An unacknowledged QoS 1 message is sent again with DUP and its id, after a $how
subject: broker
tags: [core, dup-retry]
matrix: { how: [reset, close, disconnect] }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: 1 } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - panel: { expect: { publish: { payload: "1" } } }
    as: first
  - panel: $how
  - panel: { connect: $session }
  - panel: { receive: { topic: $ns/motion, payload: "1", qos: 1 } }
    as: again
    checks: MQTT-4.4.0-1
  - assert: { again.id: $first.id }
    checks: MQTT-4.4.0-1
  - assert: { again.dup: true }
    checks: MQTT-3.3.1-1
---
name: until-acknowledged
title: A QoS $qos message is sent again on each reconnect, and no more once it is acknowledged
subject: broker
tags: [core, dup-retry]
matrix: { qos: [1, 2] }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: $qos } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }
  - panel: { expect: publish }
    as: first
  - panel: reset
  - panel: { connect: $session }
  - panel: { expect: { publish: { payload: "1" } } }
    as: second
    checks: MQTT-4.4.0-1
  - panel: reset
  - panel: { connect: $session }
  - panel: { receive: { payload: "1" } }
    as: third
    checks: MQTT-4.4.0-1
  - assert: { second.id: $first.id, third.id: $first.id }
    checks: MQTT-4.4.0-1
  - assert: { second.dup: true, third.dup: true }
    checks: MQTT-3.3.1-1
  - panel: ping
  - panel: disconnect
  - panel: { connect: $session }
  - panel: { expect: { nothing: { from: cam, topic: $ns/motion, qos: $qos } } }
    checks: section 4.4
---
name: pubrel
title: After PUBREC it is the PUBREL that is sent again, never the PUBLISH
subject: broker
tags: [dup-retry]
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 2 } }
  - panel: { expect: publish }
    as: message
  - panel: { send: { pubrec: { id: $message.id } } }
  - panel: { expect: pubrel }
  - panel: reset
  - panel: { connect: $session }
  - panel: { expect: { any_of: [publish, pubrel] } }
    as: again
    checks: MQTT-4.4.0-1
  - assert: { again.type: pubrel }
    checks: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-6 }
  - assert: { again.id: $message.id }
    checks: MQTT-4.4.0-1
  - panel: { send: { pubcomp: { id: $message.id } } }
  - panel: { receive: { nothing: { from: cam, topic: $ns/motion, qos: 2 } } }
    checks: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-6 }
---
name: only-unacknowledged
title: Of two QoS 1 messages, only the one that was not acknowledged is sent again
subject: broker
tags: [dup-retry]
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: 1 } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - cam: { publish: { topic: $ns/motion, payload: "2", qos: 1 } }
  - panel: { receive: { payload: "1" } }
  - panel: { expect: { publish: { payload: "2" } } }
  - panel: ping
  - panel: disconnect
  - panel: { connect: $session }
  - panel: { receive: { qos: 1 } }
    as: again
    checks: MQTT-4.4.0-1
  - assert: { again.payload: "2" }
    checks: section 4.4
---
name: not-yet-sent
title: A QoS $qos message that waited for the client is no resend, and has no DUP
subject: broker
tags: [dup-retry]
matrix: { qos: [1, 2] }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: $qos } }
  - panel: disconnect
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }
  - panel: { connect: $session }
  - panel: { receive: { payload: "1" } }
    as: queued
  - assert: { queued.dup: false }
    checks: MQTT-3.3.1-3
---
name: retained
title: A retained message that is sent again keeps its retain flag
subject: broker
tags: [dup-retry, retained]
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: online, qos: 1, retain: true } }
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/status, qos: 1 } }
  - panel: { expect: { publish: { retain: true } } }
  - panel: reset
  - panel: { connect: $session }
  - panel: { receive: { payload: online } }
    as: again
    checks: MQTT-4.4.0-1
  - assert: { again.retain: true }
    checks: { 3.1.1: MQTT-3.3.1-8, 5: section 3.3.1.3 }
---
# 3.1.1 allows a resend after a timeout. Only a short one shows here; the monitor sees any other.
name: no-timer
title: An unacknowledged $stage.name is not sent again while the connection lasts
subject: broker
mqtt: 5
tags: [dup-retry]
matrix: { stage: { PUBLISH: { qos: 1 }, PUBREL: { qos: 2 } } }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: $stage.qos } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: $stage.qos } }
  - panel: { expect: publish }
    as: message
  - when: $(stage.qos == 2)
    steps:
      - panel: { send: { pubrec: { id: $message.id } } }
      - panel: { expect: pubrel }
  - panel: { expect: { silence: 3s } }
    checks: MQTT-4.4.0-1
---
name: refused
title: A QoS $qos message that the client refuses with $code is not sent again
subject: broker
mqtt: 5
tags: [dup-retry]
matrix: { qos: [1, 2], code: [0x80, 0x83, 0x87, 0x90, 0x97, 0x99] }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: $qos } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }
  - panel: { expect: publish }
    as: message
  - panel: { send: { puback: { id: $message.id, code: $code } } }
    when: $(qos == 1)
  - panel: { send: { pubrec: { id: $message.id, code: $code } } }
    when: $(qos == 2)
  - panel: ping
  - panel: disconnect
  - panel: { connect: $session }
  - panel: { receive: { nothing: { from: cam, topic: $ns/motion, qos: $qos } } }
    checks: MQTT-4.4.0-2
