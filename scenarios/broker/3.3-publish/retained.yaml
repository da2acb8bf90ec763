name: store
title: A retained QoS $qos message reaches each later subscriber, flagged as retained
subject: broker
tags: [core, retained]
matrix: { qos: [1, 2] }
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: online, qos: $qos, retain: true } }
  - cam: disconnect
  - panel: connect
  - panel: { subscribe: $ns/status }
  - panel: { receive: { topic: $ns/status, payload: online } }
    as: stored
    checks: { 3.1.1: [MQTT-3.3.1-5, MQTT-3.3.1-6], 5: [MQTT-3.3.1-5, MQTT-3.3.1-9] }
  - assert: { stored.retain: true }
    checks: { 3.1.1: MQTT-3.3.1-8, 5: section 3.3.1.3 }
  - phone: connect
  - phone: { subscribe: $ns/status }
  - phone: { receive: { topic: $ns/status, payload: online } }
    checks: { 3.1.1: MQTT-3.3.1-6, 5: MQTT-3.3.1-9 }
---
name: replace
title: A retained message replaces the topic's earlier one
subject: broker
tags: [core, retained]
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: booting, qos: 1, retain: true } }
  - cam: { publish: { topic: $ns/status, payload: online, qos: 1, retain: true } }
  - panel: connect
  - panel: { subscribe: $ns/status }
  - panel: { receive: { payload: online } }
    checks: { 3.1.1: MQTT-3.3.1-6, 5: MQTT-3.3.1-5 }
  - panel: { receive: nothing }
    checks: { 3.1.1: MQTT-3.3.1-6, 5: MQTT-3.3.1-5 }
---
name: clear
title: An empty retained message at QoS $qos is forwarded, clears the topic, and is not stored
subject: broker
tags: [core, retained]
matrix: { qos: [0, 1, 2] }
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: online, qos: 1, retain: true } }
  - panel: connect
  - panel: { subscribe: $ns/status }
  - panel: { receive: { payload: online } }
  - cam: { publish: { topic: $ns/status, payload: "", qos: $qos, retain: true } }
  - panel: { receive: { topic: $ns/status, payload: "" } }
    checks: { 3.1.1: MQTT-3.3.1-10, 5: MQTT-3.3.1-6 }
  - phone: connect
  - phone: { subscribe: $ns/status }
  - phone: { collect: { publish: { topic: $ns/status } } }
    as: stored
  - assert: { stored: { not: { contains: { payload: online } } } }
    checks: { 3.1.1: MQTT-3.3.1-10, 5: MQTT-3.3.1-6 }
  - assert: { stored: { not: { contains: { payload: "" } } } }
    checks: { 3.1.1: MQTT-3.3.1-11, 5: MQTT-3.3.1-7 }
---
name: clear-nothing
title: An empty retained message on a topic that has none is not stored
subject: broker
tags: [retained]
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: "", qos: 1, retain: true } }
  - panel: connect
  - panel: { subscribe: $ns/status }
  - panel: { receive: nothing }
    checks: { 3.1.1: MQTT-3.3.1-11, 5: MQTT-3.3.1-7 }
---
name: clear-one
title: Clearing the $cleared.name topic leaves its parent, child and sibling alone
subject: broker
tags: [retained]
matrix: { cleared: { upper: { topic: $ns/a, other: $ns/a/b }, lower: { topic: $ns/a/b, other: $ns/a } } }
steps:
  - cam: connect
  - for: { topic: [$ns/a, $ns/a/b, $ns/a/c] }
    steps:
      - cam: { publish: { topic: $topic, payload: kept, qos: 1, retain: true } }
  - cam: { publish: { topic: $cleared.topic, payload: "", qos: 1, retain: true } }
  - panel: connect
  - for: { topic: [$cleared.other, $ns/a/c] }
    steps:
      - panel: { subscribe: $topic }
      - panel: { receive: { topic: $topic, payload: kept } }
        checks: MQTT-3.3.1-5
---
name: store-again
title: A topic that was cleared takes a new retained message, even of one zero byte
subject: broker
tags: [retained]
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: online, qos: 1, retain: true } }
  - cam: { publish: { topic: $ns/status, payload: "", qos: 1, retain: true } }
  - cam: { publish: { topic: $ns/status, payload: { hex: "00" }, qos: 1, retain: true } }
  - panel: connect
  - panel: { subscribe: $ns/status }
  - panel: { receive: { payload: { hex: "00" } } }
    checks: MQTT-3.3.1-5
---
# A broker may discard a retained QoS 0 message at any time, but may not go back to the one before it.
name: qos0
title: A retained QoS 0 message displaces the earlier one, and should be stored
subject: broker
tags: [retained]
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: booting, qos: 1, retain: true } }
  - panel: connect
  - panel: { subscribe: $ns/status }
  - panel: { receive: { payload: booting } }
  - cam: { publish: { topic: $ns/status, payload: online, retain: true } }
  - panel: { receive: { payload: online } }
  - phone: connect
  - phone: { subscribe: $ns/status }
  - phone: { expect: { any_of: [publish, { silence: 3s }] } }
    as: stored
  - assert: { stored.payload: { not: booting } }
    checks: { 3.1.1: MQTT-3.3.1-7, 5: MQTT-3.3.1-5 }
  - assert: { stored.payload: online }
    checks: section 3.3.1.3
    should: true
---
name: unflagged
title: A message without the retain flag ($message.name) neither replaces nor clears the retained one
subject: broker
tags: [retained]
matrix: { message: { text: { payload: passing }, empty: { payload: "" } }, qos: [0, 1, 2] }
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: online, qos: 1, retain: true } }
  - panel: connect
  - panel: { subscribe: $ns/status }
  - panel: { receive: { payload: online } }
  - cam: { publish: { topic: $ns/status, payload: $message.payload, qos: $qos } }
  - panel: { receive: { payload: $message.payload } }
  - phone: connect
  - phone: { subscribe: $ns/status }
  - phone: { receive: { payload: online } }
    checks: { 3.1.1: MQTT-3.3.1-12, 5: MQTT-3.3.1-8 }
---
name: unflagged-not-stored
title: A QoS $qos message without the retain flag is not kept for later subscribers
subject: broker
tags: [retained]
matrix: { qos: [1, 2] }
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }
  - panel: connect
  - panel: { subscribe: $ns/motion }
  - panel: { receive: nothing }
    checks: { 3.1.1: MQTT-3.3.1-12, 5: MQTT-3.3.1-8 }
---
name: forwarded
title: A retained QoS $qos message reaches an existing subscription without the flag
subject: broker
tags: [retained]
matrix: { qos: [0, 1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/status, qos: $qos } }
  # By the time that this arrives, the broker has looked for retained messages.
  - panel: { receive: nothing }
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: online, qos: $qos, retain: true } }
  - panel: { receive: { payload: online } }
    as: live
  - assert: { live.retain: false }
    checks: { 3.1.1: MQTT-3.3.1-9, 5: MQTT-3.3.1-12 }
---
name: queued
title: A retained message that waited in a session also comes without the flag
subject: broker
tags: [retained]
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/status, qos: 1 } }
  - panel: disconnect
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: online, qos: 1, retain: true } }
  - panel: { connect: $session }
  - panel: { receive: { payload: online } }
    as: queued
  - assert: { queued.retain: false }
    checks: { 3.1.1: MQTT-3.3.1-9, 5: MQTT-3.3.1-12 }
---
name: wildcards
title: The filter $filter.name brings the retained message of each topic that it matches, and of no other
subject: broker
tags: [retained]
matrix:
  filter:
    level: { text: $ns/+/status, topics: [{ topic: $ns/yard/status }, { topic: $ns//status }] }
    tree: { text: $ns/yard/#, topics: [{ topic: $ns/yard }, { topic: $ns/yard/status }, { topic: $ns/yard/a/status }] }
steps:
  - cam: connect
  - for: { topic: [$ns/yard, $ns/yard/status, $ns/yard/a/status, $ns//status, $ns/yards] }
    steps:
      - cam: { publish: { topic: $topic, payload: online, qos: 1, retain: true } }
  - panel: connect
  - panel: { subscribe: $filter.text }
  - panel: { receive: { all_of: $filter.topics } }
    checks: { 3.1.1: MQTT-3.3.1-6, 5: MQTT-3.3.1-9 }
  - panel: { receive: nothing }
    checks: MQTT-3.3.2-3
