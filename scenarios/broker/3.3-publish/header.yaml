name: qos3
title: A PUBLISH with both QoS bits set (flags $flags) closes the connection
subject: broker
matrix: { flags: [0b0110, 0b0111, 0b1110] }
steps:
  - cam: connect
  - cam: { reject: { twin: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }, with: { flags: $flags } } }
    checks: MQTT-3.3.1-4
---
name: dup-at-qos0
title: A QoS 0 PUBLISH with DUP closes the connection
subject: broker
steps:
  - cam: connect
  - cam: { reject: { twin: { publish: { topic: $ns/motion, payload: "1" } }, with: { dup: true } } }
    checks: MQTT-3.3.1-2
---
# The broker cannot know that it missed no earlier copy, so it must take the message.
name: dup-not-forwarded
title: The DUP flag of a QoS $qos PUBLISH does not reach a QoS $granted subscription
subject: broker
tags: [dup-retry]
matrix: { qos: [1, 2], granted: [1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: $granted } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: $qos, dup: true } }
  - panel: { receive: { payload: "1" } }
    as: forwarded
  - assert: { forwarded.dup: false }
    checks: MQTT-3.3.1-3
---
name: wildcard
title: A QoS $qos PUBLISH to $topic.name closes the connection
subject: broker
matrix:
  topic:
    a-plus-level: { text: $ns/+/motion }
    a-hash-level: { text: $ns/# }
    a-plus-in-a-word: { text: $ns/c++ }
    a-hash-in-a-word: { text: $ns/no#1/motion }
  qos: [0, 1]
steps:
  - cam: connect
  - cam: { reject: { twin: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }, with: { topic: $topic.text } } }
    checks: [MQTT-3.3.2-2, { 3.1.1: MQTT-4.7.1-1, 5: MQTT-4.7.0-1 }]
---
name: topic-of-message
title: A message that comes through the filter $filter.name has a topic that matches it
subject: broker
matrix:
  filter:
    exact: { text: $ns/yard/motion, pattern: "^$ns/yard/motion$$" }
    level: { text: $ns/+/motion, pattern: "^$ns/[^/]*/motion$$" }
    tree: { text: $ns/yard/#, pattern: "^$ns/yard(/|$$)" }
steps:
  - panel: connect
  - panel: { subscribe: $filter.text }
  - cam: connect
  - cam: { publish: { topic: $ns/yard/motion, payload: "1" } }
  - panel: { receive: { payload: "1" } }
    as: message
  # A broker may map the name, as long as the filter still matches.
  - assert: { message.topic: { matches: $filter.pattern } }
    checks: MQTT-3.3.2-3
---
# Most brokers keep $SYS for themselves. One that does not simply acknowledges.
name: forbidden
title: A QoS $qos PUBLISH to a topic that is $topic.name is acknowledged as usual, or the connection closed
subject: broker
mqtt: 3.1.1
matrix:
  topic: { reserved: { prefix: $SYS/ }, denied: { prefix: $rig.denied_topic, needs: denied_topic } }
  qos: [1, 2]
needs: [$topic.needs, qos$qos]
reference: { deny: [forbidden/] }
steps:
  - cam: connect
  - cam: { send: { publish: { topic: $topic.prefix$ns, payload: "1", qos: $qos, id: 7 } } }
  - cam: { expect: { any_of: [{ puback: { id: 7 } }, close] } }
    when: $(qos == 1)
    checks: MQTT-3.3.5-2
  - cam: { expect: { any_of: [{ pubrec: { id: 7 } }, close] } }
    when: $(qos == 2)
    checks: MQTT-3.3.5-2
