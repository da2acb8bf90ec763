name: nine-bytes-out
title: Publishing "ok" on a/b takes the bytes 30 07 00 03 61 2f 62 6f 6b, and 5.0 adds one
subject: device
tags: [core, tour, smoke]
steps:
  - device: online
  - device: { publish: { topic: a/b, payload: ok } }
  - broker: { expect: { publish: { flags: 0, length: { 3.1.1: 7, 5: 8 }, topic: a/b, payload: ok } } }
    checks: section 3.3
---
name: nine-bytes-in
title: The bytes 30 07 00 03 61 2f 62 6f 6b reach the application as "ok" on a/b
subject: device
tags: [core, tour]
steps:
  - device: online
  - device: { subscribe: { filter: a/b } }
  - device: { expect: ok }
  - broker: { send: { hex: { 3.1.1: "30 07 00 03 61 2f 62 6f 6b", 5: "30 08 00 03 61 2f 62 00 6f 6b" } } }
  - device: { expect: { message: { topic: a/b, payload: ok } } }
    checks: section 3.3
---
name: pingreq
title: PINGREQ is the two bytes c0 00
subject: device
tags: [core, tour]
steps:
  # A client that cannot be asked to ping is left to do so by itself.
  - device: { online: { keepalive: "$(if(has('ping'), null, device.least_keepalive))" } }
  - device: ping
    when: $(has('ping'))
  - broker: { expect: { pingreq: { flags: 0, length: 0 } } }
    within: $(max(5, device.least_keepalive))s
    checks: section 3.12
---
name: wildcards
title: Messages that match a filter with $wildcard.name reach the application under their own topics
subject: device
tags: [core, tour]
matrix:
  wildcard:
    plus: { filter: +/motion, topics: [yard/motion, Yard/motion, /motion] }
    hash: { filter: "yard/#", topics: [yard/motion, yard/motion/zone/2, yard] }
steps:
  - device: online
  - device: { subscribe: { filter: $ns/$wildcard.filter } }
  - broker: { expect: { subscribe: { filter: $ns/$wildcard.filter } } }
    checks: section 4.7.1
  - device: { expect: ok }
  - for: { topic: $wildcard.topics }
    steps:
      - broker: { publish: { topic: $ns/$topic, payload: seen } }
      - device: { expect: { message: { topic: $ns/$topic, payload: seen } } }
        checks: section 4.7.1
---
name: subscribe-again
title: After a lost connection the client connects and subscribes again, and messages flow
subject: device
tags: [core, tour]
steps:
  - device: online
  - broker: reset
  - device: { expect: lost }
  - device: connect
  - broker: { expect: connect }
    checks: MQTT-3.1.0-1
  - broker: { send: { connack: { session_present: false } } }
  - device: { expect: ok }
  # A client that trusts its own list of subscriptions would send nothing here.
  - device: { subscribe: { filter: $device.topic } }
  - broker: { expect: { subscribe: { filter: $device.topic } } }
    checks: section 3.8
  - device: { expect: ok }
  - broker: { publish: { topic: $device.topic, payload: again } }
  - device: { expect: { message: { payload: again } } }
    checks: section 3.3
---
name: no-qos2
title: A client without QoS 2 refuses to publish at it, and begins no exchange that it cannot finish
subject: device
tags: [core, tour]
lacks: qos2
steps:
  - skip: The client publishes at QoS 2.
    when: $(device.publish_qos == 2)
  - device: online
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 2 } }
    invalid: true
  - device: { expect: error }
    checks: advice refuse-missing-qos
  - broker: { expect: nothing }
    checks: advice refuse-missing-qos
