name: stops
title: After UNSUBSCRIBE from $filter no QoS $qos message comes, until the client subscribes again
subject: broker
tags: [smoke]
matrix: { filter: [a, +, "#"], qos: [0, 1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/$filter, qos: $qos } }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: before, qos: $qos } }
  - panel: { receive: { payload: before } }
  - panel: { unsubscribe: $ns/$filter }
  - cam: { publish: { topic: $ns/a, payload: after, qos: $qos } }
  - panel: { receive: { nothing: { from: cam, qos: $qos } } }
    checks: [MQTT-3.10.4-1, MQTT-3.10.4-2]
  - panel: { subscribe: $ns/$filter }
  - cam: { publish: { topic: $ns/a, payload: again } }
  - panel: { receive: { payload: again } }
    checks: section 3.8.4
---
name: not-queued
title: A removed subscription collects nothing while its client is away
subject: broker
steps:
  - panel: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - panel: { subscribe: { filters: [{ filter: $ns/removed, qos: 1 }, { filter: $ns/kept, qos: 1 }] } }
  - panel: { unsubscribe: $ns/removed }
  - panel: disconnect
  - cam: connect
  - cam: { publish: { topic: $ns/removed, qos: 1 } }
  - cam: { publish: { topic: $ns/kept, qos: 1 } }
  - panel: { connect: { clean: false } }
  - panel: receive
    as: first
  - assert: { first.topic: $ns/kept }
    checks: MQTT-3.10.4-2
  - panel: { receive: nothing }
    checks: MQTT-3.10.4-2
---
name: exact
title: UNSUBSCRIBE leaves a subscription whose filter differs by $pair.name
subject: broker
matrix:
  pair:
    a-plus-asked: { held: a/b, asked: a/+ }
    a-hash-asked: { held: a/b, asked: "#" }
    a-plus-held: { held: a/+, asked: a/b }
    a-hash-held: { held: "a/#", asked: a/b }
    the-parent: { held: "a/#", asked: a }
    the-wildcard: { held: a/+, asked: "a/#" }
    case: { held: a/b, asked: a/B }
    a-level-less: { held: a/b, asked: a }
    a-level-more: { held: a/b, asked: a/b/c }
    a-last-slash: { held: a/b, asked: a/b/ }
steps:
  - panel: connect
  - panel: { subscribe: $ns/$pair.held }
  - panel: { unsubscribe: $ns/$pair.asked }
  - panel: { publish: { topic: $ns/a/b, payload: kept } }
  - panel: { receive: { payload: kept } }
    checks: MQTT-3.10.4-1
---
name: neighbours
title: Removing $pair.removed leaves the same client's $pair.kept
subject: broker
matrix:
  pair:
    parent: { removed: a, kept: a/b }
    child: { removed: a/b/c, kept: a/b }
    wider: { removed: "a/#", kept: a/b }
    narrower: { removed: a/b, kept: a/+ }
steps:
  - panel: connect
  - panel: { subscribe: [$ns/$pair.removed, $ns/$pair.kept] }
  - panel: { unsubscribe: $ns/$pair.removed }
  - panel: { publish: { topic: $ns/a/b, payload: kept } }
  - panel: { receive: { payload: kept } }
    checks: MQTT-3.10.4-1
---
name: others
title: One client's UNSUBSCRIBE leaves another's subscription to the same filter
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: $ns/a }
  - cam: connect
  - cam: { subscribe: $ns/a }
  - cam: { unsubscribe: $ns/a }
  - cam: { unsubscribe: $ns/a }
  - cam: { publish: { topic: $ns/a, payload: kept } }
  - panel: { receive: { payload: kept } }
    checks: MQTT-3.10.4-1
---
name: subscribed-twice
title: One UNSUBSCRIBE undoes two SUBSCRIBEs
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: $ns/a }
  - panel: { subscribe: $ns/a }
  - panel: { unsubscribe: $ns/a }
  - panel: { publish: { topic: $ns/a } }
  - panel: { receive: nothing }
    checks: MQTT-3.10.4-1
---
name: several
title: One UNSUBSCRIBE removes each of its filters, past one that is not held, with one UNSUBACK
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: [$ns/a, $ns/b, $ns/kept] }
  - panel: { unsubscribe: [$ns/a, $ns/never, $ns/b] }
  - panel: { publish: { topic: $ns/a } }
  - panel: { publish: { topic: $ns/b } }
  - panel: { expect: { nothing: { topic: $ns/kept } } }
    checks: MQTT-3.10.4-6
---
name: qos2-finished
title: A QoS 2 delivery under way is finished after UNSUBSCRIBE
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/a, qos: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/a, qos: 2 } }
  - panel: { expect: publish }
    as: message
  - panel: { unsubscribe: $ns/a }
  - panel: { send: { pubrec: { id: $message.id } } }
  - panel: { expect: { pubrel: { id: $message.id, code: 0 } } }
    checks: MQTT-3.10.4-3
---
name: resent
title: A QoS $qos delivery under way is resumed after UNSUBSCRIBE and a reconnect
subject: broker
matrix: { qos: [1, 2] }
steps:
  - panel: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - panel: { subscribe: { filter: $ns/a, qos: $qos } }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: begun, qos: $qos } }
  - panel: { expect: publish }
  - panel: { unsubscribe: $ns/a }
  - panel: reset
  - panel: { connect: { clean: false } }
  - panel: { receive: { payload: begun } }
    checks: MQTT-4.4.0-1
