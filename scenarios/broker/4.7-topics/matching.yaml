name: levels
title: The filter $filter.text matches its $path topics and no others
subject: broker
snapshot: false
matrix:
  path: [live, retained]
  filter:
    a:
      text: $ns/a
      matches: [{ topic: $ns/a }]
    a-slash:
      text: $ns/a/
      matches: [{ topic: $ns/a/ }]
    empty-level:
      text: $ns/a//c
      matches: [{ topic: $ns/a//c }]
    hash:
      text: "$ns/#"
      matches:
        [{ topic: $ns }, { topic: $ns/ }, { topic: $ns/a }, { topic: $ns/a/ }, { topic: $ns/a/b },
         { topic: $ns/a/b/ }, { topic: $ns/a/b/c }, { topic: $ns/a//c }, { topic: $ns/ab },
         { topic: $ns//a }, { topic: $ns/b/b }]
    a-hash:
      text: "$ns/a/#"
      matches:
        [{ topic: $ns/a }, { topic: $ns/a/ }, { topic: $ns/a/b }, { topic: $ns/a/b/ }, { topic: $ns/a/b/c },
         { topic: $ns/a//c }]
    a-b-hash:
      text: "$ns/a/b/#"
      matches: [{ topic: $ns/a/b }, { topic: $ns/a/b/ }, { topic: $ns/a/b/c }]
    empty-hash:
      text: "$ns//#"
      matches: [{ topic: $ns/ }, { topic: $ns//a }]
    plus:
      text: $ns/+
      matches: [{ topic: $ns/ }, { topic: $ns/a }, { topic: $ns/ab }]
    a-plus:
      text: $ns/a/+
      matches: [{ topic: $ns/a/ }, { topic: $ns/a/b }]
    plus-b:
      text: $ns/+/b
      matches: [{ topic: $ns/a/b }, { topic: $ns/b/b }]
    plus-slash:
      text: $ns/+/
      matches: [{ topic: $ns/a/ }]
    plus-plus:
      text: $ns/+/+
      matches: [{ topic: $ns/a/ }, { topic: $ns/a/b }, { topic: $ns//a }, { topic: $ns/b/b }]
    a-plus-c:
      text: $ns/a/+/c
      matches: [{ topic: $ns/a/b/c }, { topic: $ns/a//c }]
    plus-hash:
      text: "$ns/+/#"
      matches:
        [{ topic: $ns/ }, { topic: $ns/a }, { topic: $ns/a/ }, { topic: $ns/a/b }, { topic: $ns/a/b/ },
         { topic: $ns/a/b/c }, { topic: $ns/a//c }, { topic: $ns/ab }, { topic: $ns//a }, { topic: $ns/b/b }]
    plus-plus-hash:
      text: "$ns/+/+/#"
      matches:
        [{ topic: $ns/a/ }, { topic: $ns/a/b }, { topic: $ns/a/b/ }, { topic: $ns/a/b/c },
         { topic: $ns/a//c }, { topic: $ns//a }, { topic: $ns/b/b }]
    plus-b-hash:
      text: "$ns/+/b/#"
      matches: [{ topic: $ns/a/b }, { topic: $ns/a/b/ }, { topic: $ns/a/b/c }, { topic: $ns/b/b }]
let:
  topics: [$ns, $ns/, $ns/a, $ns/a/, $ns/a/b, $ns/a/b/, $ns/a/b/c, $ns/a//c, $ns/ab, $ns//a, $ns/b/b]
steps:
  - panel: connect
  - panel: { subscribe: $filter.text }
    when: $(path == 'live')
  - cam: connect
  - for: { topic: $topics }
    steps:
      - cam: { publish: { topic: $topic, payload: x, qos: 1, retain: $(path == 'retained') } }
  - panel: { subscribe: $filter.text }
    when: $(path == 'retained')
  - panel: { receive: { all_of: $filter.matches } }
    checks: section 4.7.1
  - panel: { receive: nothing }
    checks: MQTT-3.3.2-3
---
name: first-level
title: A first level of $filter.name matches $topic.name
subject: broker
matrix:
  filter: { plus: +/$ns, plus-and-hash: "+/$ns/#" }
  topic: { a-word: x/$ns, an-empty-level: /$ns, a-word-with-a-dollar: x$$/$ns }
steps:
  - panel: connect
  - panel: { subscribe: $filter }
  - panel: { publish: { topic: $topic, payload: matched } }
  - panel: { receive: { topic: $topic } }
    checks: section 4.7.1.3
---
name: whole-tree
title: The filter $row.filter alone matches $row.topic
subject: broker
disturbing: true
snapshot: false
matrix:
  row:
    hash: { filter: "#", topic: $ns/a/b }
    hash-empty-level: { filter: "#", topic: /$ns }
    plus: { filter: +, topic: $ns }
    slash-plus: { filter: /+, topic: /$ns }
    slash: { filter: /, topic: / }
steps:
  - panel: connect
  - panel: { subscribe: $row.filter }
  - panel: { publish: { topic: $row.topic, payload: $ns } }
  - panel: { await: { publish: { topic: $row.topic, payload: $ns } } }
    checks: section 4.7.1
