name: handling
title: With retain handling $handling.name, a subscription and its repetition bring what that asks for
subject: broker
mqtt: 5
tags: [retained]
matrix:
  handling:
    0: { value: 0, new: true, again: true, rule: MQTT-3.3.1-9 }
    1: { value: 1, new: true, again: false, rule: MQTT-3.3.1-10 }
    2: { value: 2, new: false, again: false, rule: MQTT-3.3.1-11 }
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: online, qos: 1, retain: true } }
  - panel: connect
  - for: { due: [$handling.new, $handling.again] }
    steps:
      - panel: { subscribe: { filter: $ns/status, retain_handling: $handling.value } }
      - panel: { receive: { payload: online } }
        when: $due
        checks: $handling.rule
      - panel: { receive: nothing }
        when: $(not due)
        checks: $handling.rule
  # The option says nothing about later messages.
  - cam: { publish: { topic: $ns/status, payload: offline, qos: 1, retain: true } }
  - panel: { receive: { payload: offline } }
    checks: section 3.8.3.1
---
name: new-again
title: Under retain handling 1, a subscription is new after UNSUBSCRIBE, and so is another filter for the topic
subject: broker
mqtt: 5
tags: [retained]
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: online, qos: 1, retain: true } }
  - panel: connect
  - panel: { subscribe: { filter: $ns/status, retain_handling: 2 } }
  - panel: { unsubscribe: $ns/status }
  - for: { filter: [$ns/status, $ns/+] }
    steps:
      - panel: { subscribe: { filter: $filter, retain_handling: 1 } }
      - panel: { receive: { payload: online } }
        checks: MQTT-3.3.1-10
---
name: resumed
title: Under retain handling 1, a subscription of the resumed session is not new
subject: broker
mqtt: 5
tags: [retained]
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: online, qos: 1, retain: true } }
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/status, retain_handling: 1 } }
  - panel: { receive: { payload: online } }
  - panel: disconnect
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/status, retain_handling: 1 } }
  - panel: { receive: nothing }
    checks: MQTT-3.3.1-10
---
name: as-published
title: With Retain As Published, a QoS $qos message keeps its retain flag of $retain
subject: broker
mqtt: 5
tags: [retained]
matrix: { retain: [true, false], qos: [0, 1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/status, qos: $qos, retain_as_published: true, retain_handling: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: online, qos: $qos, retain: $retain } }
  - panel: { receive: { payload: online } }
    as: live
  - assert: { live.retain: $retain }
    checks: MQTT-3.3.1-13
---
name: per-subscriber
title: Retain As Published holds for the subscriber that asked, and for no other
subject: broker
mqtt: 5
tags: [retained]
steps:
  - bridge: connect
  - bridge: { subscribe: { filter: $ns/status, retain_as_published: true, retain_handling: 2 } }
  - panel: connect
  - panel: { subscribe: { filter: $ns/status, retain_handling: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: online, retain: true } }
  - bridge: { receive: { payload: online } }
    as: bridged
  - panel: { receive: { payload: online } }
    as: plain
  - assert: { bridged.retain: true }
    checks: MQTT-3.3.1-13
  - assert: { plain.retain: false }
    checks: MQTT-3.3.1-12
