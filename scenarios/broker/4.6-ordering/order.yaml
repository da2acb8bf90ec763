name: live
title: Messages of QoS $published that are sent without a pause reach a QoS $granted subscription in order
subject: broker
matrix: { published: [0, 1, 2], granted: [0, 1, 2] }
needs: "$(if(published, 'qos' + published, null))"
let: { numbers: "1..$(min(10, broker.receive_maximum))" }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: $granted } }
  - cam: connect
  - cam: serve
  - for: { n: $numbers }
    steps:
      - cam: { send: { publish: { topic: $ns/motion, payload: $n, qos: $published } } }
  - for: { n: $numbers }
    steps:
      - panel: { receive: { topic: $ns/motion } }
        as: message
      - assert: { message.payload: $n }
        checks: [MQTT-4.6.0-5, MQTT-4.6.0-6]
---
name: queued
title: QoS $qos messages that waited in a session come in order
subject: broker
matrix: { qos: [1, 2] }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: $qos } }
  - panel: disconnect
  - cam: connect
  # More than most brokers keep in flight at once.
  - for: { n: 1..25 }
    steps:
      - cam: { publish: { topic: $ns/motion, payload: $n, qos: $qos } }
  - panel: { connect: $session }
  - for: { n: 1..25 }
    steps:
      - panel: { receive: { topic: $ns/motion } }
        as: message
      - assert: { message.payload: $n }
        checks: [MQTT-4.6.0-5, MQTT-4.6.0-6]
---
name: resent
title: QoS $qos messages are sent again in the order in which they were first sent
subject: broker
tags: [dup-retry]
matrix: { qos: [1, 2] }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: $qos } }
  - cam: connect
  - for: { n: 1..4 }
    steps:
      - cam: { publish: { topic: $ns/motion, payload: $n, qos: $qos } }
      - panel: { expect: { any_of: [{ publish: { payload: $n } }, { silence: 3s }] } }
        as: first
      - skip: The broker keeps fewer than four messages in flight.
        when: $(first.type == 'silence')
  - panel: reset
  - panel: { connect: $session }
  - for: { n: 1..4 }
    steps:
      - panel: { receive: { topic: $ns/motion } }
        as: again
      - assert: { again.payload: $n }
        checks: MQTT-4.6.0-1
---
name: released
title: PUBRELs come in the order of the PUBRECs
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 2 } }
  - cam: { publish: { topic: $ns/motion, payload: "2", qos: 2 } }
  - panel: { expect: publish }
    as: first
  - panel: { expect: { any_of: [publish, { silence: 3s }] } }
    as: second
  - skip: The broker keeps one message in flight.
    when: $(second.type == 'silence')
  - panel: { send: [{ pubrec: { id: $first.id } }, { pubrec: { id: $second.id } }] }
  - panel: { expect: pubrel }
    as: earlier
  - panel: { expect: pubrel }
    as: later
  - assert: { earlier.id: $first.id, later.id: $second.id }
    checks: MQTT-4.6.0-4
