name: distinct
title: Topics that differ only by $pair.name are different topics
subject: broker
matrix:
  pair:
    case: { one: $ns/yard, other: $ns/Yard }
    non-ascii-case: { one: $ns/é, other: $ns/É }
    composition: { one: "$ns/\u00E9", other: "$ns/e\u0301" }
    width: { one: $ns/A, other: "$ns/\uFF21" }
    a-replacement: { one: "$ns/?", other: "$ns/\uFFFD" }
    the-plane: { one: "$ns/\uF4F7", other: "$ns/\U0001F4F7" }
    a-leading-slash: { one: $ns/a, other: /$ns/a }
    a-trailing-slash: { one: $ns/a, other: $ns/a/ }
    a-double-slash: { one: $ns/a, other: $ns//a }
    a-leading-space: { one: $ns/a, other: "$ns/ a" }
    a-trailing-space: { one: $ns/a, other: "$ns/a " }
    a-dot-level: { one: $ns/a, other: $ns/./a }
    a-dot-for-a-slash: { one: $ns/a/b, other: $ns/a.b }
    a-backslash: { one: $ns/a/b, other: '$ns/a\b' }
    percent-encoding: { one: $ns/a b, other: $ns/a%20b }
    a-star: { one: $ns/a, other: "$ns/*" }
    a-closing-angle: { one: $ns/a, other: "$ns/>" }
steps:
  - one: connect
  - one: { subscribe: $pair.one }
  - other: connect
  - other: { subscribe: $pair.other }
  - cam: connect
  - cam: { publish: { topic: $pair.one, payload: one } }
  - cam: { publish: { topic: $pair.other, payload: other } }
  - one: { receive: { topic: $pair.one, payload: one } }
    checks: MQTT-4.7.3-4
  - other: { receive: { topic: $pair.other, payload: other } }
    checks: MQTT-4.7.3-4
  - one: { receive: nothing }
    checks: MQTT-4.7.3-4
  - other: { receive: { nothing: { from: cam, topic: $pair.other } } }
    checks: MQTT-4.7.3-4
---
name: length
title: A topic of $length bytes is matched to its last byte
subject: broker
matrix: { length: [255, 256, 32768, 65535] }
let:
  stem: { pad: $ns/, to: $(length - 1) }
steps:
  - cam: connect
  # The standard sets no lower limit, but lets a broker turn any subscription down.
  - cam: { subscribe: $(stem)a }
    checks: section 4.7.3
    should: true
  - cam: { publish: { topic: $(stem)b, payload: other } }
  - cam: { publish: { topic: $(stem)a, payload: same } }
  - cam: { receive: { topic: $(stem)a, payload: same } }
    checks: MQTT-4.7.3-4
---
name: depth
title: A topic of $levels levels is delivered
subject: broker
matrix: { levels: [8, 64, 1000] }
let: { topic: { join: [$ns, { text: /a, times: $(levels - 1) }] } }
steps:
  - cam: connect
  - cam: { subscribe: $topic }
    checks: section 4.7.3
    should: true
  - cam: { publish: { topic: $topic } }
  - cam: { receive: { topic: $topic } }
    checks: section 4.7.3
    should: true
