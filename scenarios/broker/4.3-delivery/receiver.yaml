name: qos0
title: A QoS 0 PUBLISH gets no answer, and is delivered once
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: $ns/motion }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1" } }
  - panel: { receive: { payload: "1" } }
  - cam: { expect: nothing }
    checks: MQTT-3.3.4-1
  - panel: { receive: { nothing: { from: cam, topic: $ns/motion } } }
    checks: section 4.3.1
---
name: qos1
title: A QoS 1 PUBLISH with $audience.name is answered by PUBACK
subject: broker
needs: qos1
matrix: { audience: { a-subscriber: { present: true }, no-subscriber: { present: false } } }
steps:
  - when: $audience.present
    steps:
      - panel: connect
      - panel: { subscribe: $ns/motion }
  - cam: connect
  - cam: { send: { publish: { topic: $ns/motion, payload: "1", qos: 1, id: 7 } } }
  - cam: { expect: { next: { puback: { id: 7 } } } }
    as: ack
    checks: [MQTT-3.3.4-1, { 3.1.1: MQTT-4.3.2-2, 5: MQTT-4.3.2-4 }]
  - assert: $(ack.code == 0 or ack.code == 0x10 and not audience.present)
    when: $(level == 5)
    checks: section 3.4.2.1
---
name: qos2
title: A QoS 2 PUBLISH with $audience.name is answered by PUBREC, and its PUBREL by PUBCOMP
subject: broker
needs: qos2
matrix: { audience: { a-subscriber: { present: true }, no-subscriber: { present: false } } }
steps:
  - when: $audience.present
    steps:
      - panel: connect
      - panel: { subscribe: $ns/motion }
  - cam: connect
  - cam: { send: { publish: { topic: $ns/motion, payload: "1", qos: 2, id: 7 } } }
  - cam: { expect: { next: { pubrec: { id: 7 } } } }
    as: ack
    checks: [MQTT-3.3.4-1, { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-8 }]
  - assert: $(ack.code == 0 or ack.code == 0x10 and not audience.present)
    when: $(level == 5)
    checks: section 3.5.2.1
  - cam: { send: { pubrel: { id: 7 } } }
  - cam: { expect: { next: { pubcomp: { id: 7 } } } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-11 }
---
name: qos1-id-again
title: After PUBACK, a PUBLISH with the same id (DUP $dup) is a new message
subject: broker
tags: [core, dup-retry]
matrix: { dup: [false, true] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/motion }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 1, id: 7 } }
  - panel: { receive: { payload: "1" } }
  - cam: { publish: { topic: $ns/motion, payload: "2", qos: 1, id: 7, dup: $dup } }
    checks: { 3.1.1: MQTT-4.3.2-2, 5: MQTT-4.3.2-5 }
  - panel: { await: { publish: { payload: "2" } } }
    checks: { 3.1.1: MQTT-4.3.2-2, 5: MQTT-4.3.2-5 }
---
name: qos1-resent
title: A QoS 1 PUBLISH that a client sends again after a reconnect is acknowledged and delivered
subject: broker
tags: [dup-retry]
needs: qos1
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: connect
  - panel: { subscribe: $ns/motion }
  - cam: { connect: $session }
  - cam: { send: { publish: { topic: $ns/motion, payload: "1", qos: 1, id: 7, unsent: 1 } } }
  - cam: reset
  - cam: { connect: $session }
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 1, id: 7, dup: true } }
    checks: { 3.1.1: MQTT-4.3.2-2, 5: MQTT-4.3.2-4 }
  - panel: { receive: { payload: "1" } }
    checks: MQTT-4.5.0-1
---
# 5.0 lets a client send a message again only after a reconnect.
name: qos2-repeated
title: A QoS 2 PUBLISH that is repeated $where.name before its PUBREL gets PUBREC each time, and is delivered once
subject: broker
needs: qos2
matrix: { where: { at-once: { 3.1.1: { reconnects: false } }, after-a-reconnect: { reconnects: true } } }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: 2 } }
  - cam: { connect: $session }
  - cam: { send: { publish: { topic: $ns/motion, payload: "1", qos: 2, id: 7 } } }
  - cam: { expect: { pubrec: { id: 7 } } }
  - when: $where.reconnects
    steps:
      - cam: reset
      - cam: { connect: $session }
  - cam: { send: { publish: { topic: $ns/motion, payload: "1", qos: 2, id: 7, dup: true } } }
  - cam: { expect: { pubrec: { id: 7 } } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-10 }
  - cam: { send: { pubrel: { id: 7 } } }
  - cam: { expect: { pubcomp: { id: 7 } } }
  - panel: { receive: { payload: "1" } }
  - panel: { receive: { nothing: { from: cam, topic: $ns/motion, qos: 2 } } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-10 }
---
name: qos2-repeated-twice
title: A QoS 2 PUBLISH that is repeated a second time $where.name still gets PUBREC, and is delivered once
subject: broker
needs: qos2
matrix: { where: { at-once: { 3.1.1: { reconnects: false } }, after-a-reconnect: { reconnects: true } } }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: 2 } }
  - cam: { connect: $session }
  - cam: { send: { publish: { topic: $ns/motion, payload: "1", qos: 2, id: 7 } } }
  - cam: { expect: { pubrec: { id: 7 } } }
  - for: { repeat: 1..2 }
    steps:
      - when: $where.reconnects
        steps:
          - cam: reset
          - cam: { connect: $session }
      - cam: { send: { publish: { topic: $ns/motion, payload: "1", qos: 2, id: 7, dup: true } } }
      - cam: { expect: { pubrec: { id: 7 } } }
        checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-10 }
  - cam: { send: { pubrel: { id: 7 } } }
  - cam: { expect: { pubcomp: { id: 7 } } }
  - panel: { receive: { payload: "1" } }
  - panel: { receive: { nothing: { from: cam, topic: $ns/motion, qos: 2 } } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-10 }
---
name: qos2-id-again
title: After PUBCOMP, a PUBLISH with the same id (DUP $dup) is a new message
subject: broker
matrix: { dup: [false, true] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/motion }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 2, id: 7 } }
  - panel: { receive: { payload: "1" } }
  - cam: { publish: { topic: $ns/motion, payload: "2", qos: 2, id: 7, dup: $dup } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-12 }
  - panel: { receive: { payload: "2" } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-12 }
---
name: qos2-id-after-refusal
title: After a PUBREC that refuses, a PUBLISH with the same id is a new message
subject: broker
mqtt: 5
needs: [qos2, denied_topic]
reference: { deny: [forbidden/] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/motion }
  - cam: connect
  - cam: { send: { publish: { topic: $rig.denied_topic$ns, payload: "1", qos: 2, id: 7 } } }
  - cam: { expect: { any_of: [pubrec, close] } }
    as: answer
  - skip: The broker does not refuse it by PUBREC.
    when: $(answer.id == null or answer.code < 0x80)
  - cam: { publish: { topic: $ns/motion, payload: "2", qos: 2, id: 7 } }
    checks: MQTT-4.3.3-9
  - panel: { receive: { payload: "2" } }
    checks: MQTT-4.3.3-9
---
# The client never saw the PUBCOMP, so the broker no longer knows the id.
name: pubrel-again
title: A PUBREL that comes again after a reconnect gets its PUBCOMP again
subject: broker
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: 2 } }
  - cam: { connect: $session }
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 2, id: 7 } }
  - panel: { receive: { payload: "1" } }
  - cam: reset
  - cam: { connect: $session }
  - cam: { send: { pubrel: { id: 7 } } }
  - cam: { expect: { pubcomp: { id: 7 } } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-11 }
---
name: pubrel-again-delivers-nothing
title: A PUBREL that comes again after a reconnect does not deliver the message a second time
subject: broker
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: 2 } }
  - cam: { connect: $session }
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 2, id: 7 } }
  - panel: { receive: { payload: "1" } }
  - cam: reset
  - cam: { connect: $session }
  - cam: { send: { pubrel: { id: 7 } } }
  - cam: { expect: { any_of: [pubcomp, close, { silence: 500ms }] } }
  - panel: { receive: nothing }
    checks: section 4.3.3
---
name: qos2-side-by-side
title: Two clients' QoS 2 messages with the same id are not taken for each other
subject: broker
needs: qos2
steps:
  - panel: connect
  - panel: { subscribe: $ns/motion }
  - cam: connect
  - gate: connect
  - cam: { send: { publish: { topic: $ns/motion, payload: cam, qos: 2, id: 7 } } }
  - cam: { expect: pubrec }
  - gate: { publish: { topic: $ns/motion, payload: gate, qos: 2, id: 7 } }
  - cam: { send: { pubrel: { id: 7 } } }
  - panel: { receive: { all_of: [{ payload: cam }, { payload: gate }] } }
    checks: MQTT-4.5.0-1
