name: plus
title: A + stands for exactly one level
subject: broker
tags: [core, tour]
steps:
  - panel: connect
  - panel: { subscribe: $ns/+/motion }
  - cam: connect
  - cam: { publish: { topic: $ns/yard/motion, payload: "1" } }
  - panel: { receive: { topic: $ns/yard/motion } }
    checks: section 4.7.1.3
  - cam: { publish: { topic: $ns/motion, payload: none } }
  - cam: { publish: { topic: $ns/yard/gate/motion, payload: two } }
  - panel: { receive: nothing }
    checks: section 4.7.1.3
---
name: hash
title: "# stands for any number of levels, none included: a/# matches a"
subject: broker
tags: [core, tour]
steps:
  - panel: connect
  - panel: { subscribe: $ns/a/# }
  - cam: connect
  - for: { topic: [$ns/a/b/c, $ns/a/b, $ns/a] }
    steps:
      - cam: { publish: { topic: $topic, payload: "1" } }
      - panel: { receive: { topic: $topic } }
        checks: section 4.7.1.2
  - cam: { publish: { topic: $ns/ab, payload: "1" } }
  - panel: { receive: nothing }
    checks: section 4.7.1.2
---
name: case
title: Yard and yard are different topics
subject: broker
tags: [core, tour]
steps:
  - panel: connect
  - panel: { subscribe: $ns/yard }
  - cam: connect
  - cam: { publish: { topic: $ns/Yard, payload: upper } }
  - cam: { publish: { topic: $ns/yard, payload: lower } }
  - panel: { await: { publish: { payload: lower } } }
  - panel: { receive: nothing }
    checks: MQTT-4.7.3-4
---
# What is under $SYS differs from broker to broker and changes with time, and there need be nothing.
name: sys
title: A filter that starts with a wildcard does not match $SYS
subject: broker
tags: [core, tour]
snapshot: false
steps:
  - admin: connect
  - admin: { send: { subscribe: $SYS/broker/# } }
  - admin: { expect: { any_of: [publish, close, { silence: 1s }] } }
    as: status
  - skip: The broker shows nothing under $SYS/broker.
    when: $(status.type != 'publish')
  - admin: reset
  - panel: connect
  - panel: { subscribe: +/broker/# }
  - panel: { collect: { publish: { topic: { matches: "^[$$]" } } } }
    as: leaked
  - assert: { leaked.length: 0 }
    checks: MQTT-4.7.2-1
---
name: fan-out
title: One message reaches each of three subscribers, at the QoS of each
subject: broker
tags: [core, tour]
steps:
  - phone: connect
  - phone: { subscribe: { filter: $ns/motion, qos: 0 } }
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: 1 } }
  - recorder: connect
  - recorder: { subscribe: { filter: $ns/motion, qos: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 2 } }
  - phone: { receive: { payload: "1" } }
    as: first
    checks: MQTT-4.5.0-1
  - panel: { receive: { payload: "1" } }
    as: second
    checks: MQTT-4.5.0-1
  - recorder: { receive: { payload: "1" } }
    as: third
    checks: MQTT-4.5.0-1
  - assert: { first.qos: 0, second.qos: 1, third.qos: 2 }
    checks: { 3.1.1: MQTT-3.8.4-6, 5: MQTT-3.8.4-8 }
---
name: ping
title: PINGREQ is two bytes, c0 00, and so is PINGRESP
subject: broker
tags: [core, tour]
steps:
  - cam: connect
  - cam: { send: { hex: c0 00 } }
  - cam: { expect: { pingresp: { flags: 0, length: 0 } } }
    checks: MQTT-3.12.4-1
---
name: resubscribe
title: After a reconnect with the clean flag, nothing comes until the client subscribes again
subject: broker
tags: [core, tour]
steps:
  - cam: connect
  - cam: { subscribe: $ns/command }
  - cam: reset
  - cam: connect
  - panel: connect
  - panel: { publish: { topic: $ns/command, payload: missed, qos: 1 } }
  - cam: { receive: nothing }
    checks: { 3.1.1: MQTT-3.1.2-6, 5: MQTT-3.1.2-4 }
  - cam: { subscribe: $ns/command }
  - panel: { publish: { topic: $ns/command, payload: snap } }
  - cam: { receive: { payload: snap } }
    checks: MQTT-4.5.0-1
