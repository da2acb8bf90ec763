# What a session holds, and that the clean flag drops all of it.
name: new
title: Without the clean flag and without a stored session, a session is begun
subject: broker
steps:
  - cam: { connect: { clean: false, properties: { session_expiry: 60 } } }
    checks: { 3.1.1: MQTT-3.1.2-4, 5: MQTT-3.1.2-6 }
  - cam: { subscribe: $ns/a }
  - cam: { publish: { topic: $ns/a, payload: works } }
  - cam: { receive: { payload: works } }
    checks: { 3.1.1: MQTT-3.1.2-4, 5: MQTT-3.1.2-6 }
---
name: subscriptions
title: A QoS $qos subscription outlives a connection that ends by $how
subject: broker
tags: [smoke]
matrix: { how: [disconnect, reset, close, error], qos: [0, 1, 2] }
steps:
  - cam: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - cam: { subscribe: { filter: $ns/a, qos: $qos } }
  - cam: disconnect
    when: $(how == 'disconnect')
  - cam: reset
    when: $(how == 'reset')
  - cam: close
    when: $(how == 'close')
  - when: $(how == 'error')
    steps:
      - cam: { send: { publish: { topic: $ns/a, qos: 3 } } }
      - cam: { expect: close }
  - cam: { connect: { clean: false } }
  - panel: connect
  - panel: { publish: { topic: $ns/a, payload: kept, qos: $qos } }
  - cam: { receive: { payload: kept, qos: $qos } }
    checks: { 3.1.1: [MQTT-3.1.2-4, MQTT-4.1.0-1], 5: [MQTT-3.1.2-5, MQTT-3.1.2-23] }
---
name: queued
title: QoS $qos messages wait for a client that left by $how
subject: broker
matrix: { how: [disconnect, reset], qos: [1, 2] }
steps:
  - cam: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - cam: { subscribe: { filter: $ns/a, qos: $qos } }
  - cam: disconnect
    when: $(how == 'disconnect')
  - cam: reset
    when: $(how == 'reset')
  - panel: connect
  - panel: { publish: { topic: $ns/a, payload: one, qos: $qos } }
  - panel: { publish: { topic: $ns/other, payload: unasked, qos: $qos } }
  - panel: { publish: { topic: $ns/a, payload: two, qos: $qos } }
  - cam: { connect: { clean: false } }
  - cam: { receive: { all_of: [{ payload: one }, { payload: two }] } }
    checks: { 3.1.1: MQTT-3.1.2-5, 5: MQTT-3.1.2-23 }
  - cam: { receive: nothing }
    checks: section 4.1
snapshot: false
---
name: several-returns
title: A session lasts through several connections, and keeps the changes made in each
subject: broker
let: { resume: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - cam: { connect: $resume }
  - cam: { subscribe: $ns/dropped }
  - cam: { subscribe: $ns/first }
  - cam: disconnect
  - cam: { connect: $resume }
  - cam: { unsubscribe: { filter: $ns/dropped } }
  - cam: { subscribe: $ns/second }
  - cam: reset
  - cam: { connect: $resume }
  - for: { topic: [dropped, first, second] }
    steps:
      - cam: { publish: { topic: $ns/$topic, payload: $topic } }
  - cam: { receive: { all_of: [{ payload: first }, { payload: second }] } }
    checks: { 3.1.1: MQTT-4.1.0-1, 5: MQTT-3.1.2-23 }
  - cam: { receive: nothing }
    checks: section 4.1
---
name: unreleased
title: A QoS 2 message that awaits its PUBREL is kept, and delivered once
subject: broker
needs: qos2
steps:
  - panel: connect
  - panel: { subscribe: $ns/a }
  - cam: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - cam: { send: { publish: { id: 7, topic: $ns/a, payload: once, qos: 2 } } }
  - cam: { expect: pubrec }
  - cam: reset
  - cam: { connect: { clean: false } }
  - cam: { send: { pubrel: { id: 7 } } }
  - cam: { expect: { pubcomp: { id: 7, code: 0 } } }
    checks: { 3.1.1: MQTT-4.1.0-1, 5: MQTT-3.1.2-23 }
  - panel: { receive: { payload: once } }
    checks: { 3.1.1: MQTT-4.1.0-1, 5: MQTT-3.1.2-23 }
  - panel: { receive: nothing }
    checks: section 4.1
---
# A client need not wait for the CONNACK. This way, a broker that restores a session late always loses the race.
name: released-at-once
title: A PUBREL that comes in one write with the CONNECT finds the QoS 2 message that the session kept
subject: broker
needs: qos2
steps:
  - panel: connect
  - panel: { subscribe: $ns/a }
  - cam: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - cam: { send: { publish: { id: 7, topic: $ns/a, payload: once, qos: 2 } } }
  - cam: { expect: pubrec }
  - cam: disconnect
  - cam: open
  - cam: { send: [connect: { clean: false }, pubrel: { id: 7 }] }
  - cam: { expect: { connack: { code: 0 } } }
  - cam: { expect: { pubcomp: { id: 7, code: 0 } } }
    checks: { 3.1.1: MQTT-4.1.0-1, 5: MQTT-3.1.2-23 }
  - panel: { receive: { payload: once } }
    checks: { 3.1.1: MQTT-4.1.0-1, 5: MQTT-3.1.2-23 }
snapshot: false
---
name: clean-drops
title: The clean flag drops subscriptions, and QoS $qos messages both queued and in flight
subject: broker
matrix: { qos: [1, 2] }
steps:
  - cam: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - cam: { subscribe: { filter: $ns/a, qos: $qos } }
  - panel: connect
  - panel: { publish: { topic: $ns/a, payload: in flight, qos: $qos } }
  - cam: { expect: publish }
  - cam: disconnect
  - panel: { publish: { topic: $ns/a, payload: queued, qos: $qos } }
  - cam: { connect: { clean: true } }
  - panel: { publish: { topic: $ns/a, payload: live, qos: $qos } }
  - cam: { expect: nothing }
    checks: { 3.1.1: MQTT-3.1.2-6, 5: MQTT-3.1.2-4 }
---
name: clean-frees-ids
title: The clean flag forgets the id of a QoS 2 message that awaited its PUBREL
subject: broker
needs: qos2
steps:
  - panel: connect
  - panel: { subscribe: $ns/new }
  - cam: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - cam: { send: { publish: { id: 7, topic: $ns/old, qos: 2 } } }
  - cam: { expect: pubrec }
  - cam: reset
  - cam: { connect: { clean: true } }
  - cam: { publish: { id: 7, topic: $ns/new, payload: new, qos: 2 } }
  - panel: { receive: { payload: new } }
    checks: { 3.1.1: MQTT-3.1.2-6, 5: MQTT-3.1.2-4 }
---
name: transient
title: Nothing is left of a session that ends with its connection, by $how
subject: broker
matrix: { how: [disconnect, reset] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { clean: true, will: { topic: $ns/status, payload: offline } } }
  - cam: { subscribe: { filter: $ns/a, qos: 1 } }
  - cam: disconnect
    when: $(how == 'disconnect')
  - when: $(how == 'reset')
    steps:
      - cam: reset
      - panel: { receive: { payload: offline } }
  - panel: { publish: { topic: $ns/a, payload: queued, qos: 1 } }
  - cam: { connect: { clean: false } }
  - panel: { publish: { topic: $ns/a, payload: live, qos: 1 } }
  - cam: { receive: nothing }
    checks: { 3.1.1: MQTT-3.1.2-6, 5: MQTT-4.1.0-2 }
---
name: while-open
title: A session lasts while its connection is open and idle
subject: broker
matrix: { expiry: [0, 1] }
when: $(level == 5 or expiry == 0)
steps:
  - cam: { connect: { properties: { session_expiry: $expiry } } }
  - cam: { subscribe: $ns/a }
  - wait: 3s
  - panel: connect
  - panel: { publish: { topic: $ns/a, payload: still } }
  - cam: { receive: { payload: still } }
    checks: { 3.1.1: MQTT-4.1.0-2, 5: MQTT-4.1.0-1 }
---
name: retained-stays
title: A retained message outlives the session that published it (clean $clean)
subject: broker
matrix: { clean: [true, false] }
steps:
  - cam: { connect: { clean: $clean } }
  - cam: { subscribe: $ns/status }
  - cam: { publish: { topic: $ns/status, payload: online, retain: true } }
  - cam: { receive: { payload: online } }
  - early: connect
  - early: { subscribe: $ns/status }
  - early: { receive: { payload: online } }
  - cam: disconnect
  - cam: { connect: { clean: true } }
  - cam: disconnect
  - late: connect
  - late: { subscribe: $ns/status }
  - late: { receive: { payload: online } }
    checks: { 3.1.1: MQTT-3.1.2-7, 5: section 4.1 }
