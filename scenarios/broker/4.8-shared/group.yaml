name: one-member
title: Each QoS $qos message goes to one member of the group, and to every plain subscriber
subject: broker
mqtt: 5
snapshot: false
matrix: { qos: [0, 1, 2] }
steps:
  - one: connect
  - one: { subscribe: { filter: $share/group/$ns/+, qos: $qos } }
  - other: connect
  - other: { subscribe: { filter: $share/group/$ns/+, qos: $qos } }
  - plain: connect
  - plain: { subscribe: $ns/a }
  - cam: connect
  - for: { turn: 1..4 }
    steps:
      - cam: { publish: { topic: $ns/a, payload: m$turn, qos: $qos } }
      - plain: { receive: { payload: m$turn } }
        checks: section 4.8.2
  - one: { collect: { publish: { topic: $ns/a }, for: 1s } }
    as: ones
  - other: { collect: { publish: { topic: $ns/a } } }
    as: others
  - assert: $(ones.length + others.length == 4)
    checks: section 4.8.2
---
name: independent
title: Groups with $pair.name each get the message
subject: broker
mqtt: 5
matrix:
  pair:
    different-names: { one: left/$ns/a, other: right/$ns/a }
    names-in-different-case: { one: group/$ns/a, other: GROUP/$ns/a }
    different-filters: { one: group/$ns/a, other: group/$ns/+ }
steps:
  - one: connect
  - one: { subscribe: $share/$pair.one }
  - other: connect
  - other: { subscribe: $share/$pair.other }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: both } }
  - one: { receive: { topic: $ns/a, payload: both } }
    checks: section 4.8.2
  - other: { receive: { topic: $ns/a, payload: both } }
    checks: section 4.8.2
---
name: matching
title: The shared filter $row.filter matches as it would without its prefix
subject: broker
mqtt: 5
matrix:
  row:
    parent: { filter: "$ns/#", topic: $ns }
    leading-slash: { filter: /$ns, topic: /$ns }
    leading-plus: { filter: +/$ns, topic: x/$ns }
steps:
  - cam: connect
  - cam: { subscribe: $share/g/$row.filter }
  - cam: { publish: { topic: $row.topic } }
  - cam: { receive: { topic: $row.topic } }
    checks: section 4.8.2
---
name: and-plain
title: A client with a shared and a plain subscription gets a copy for each, and can leave either
subject: broker
mqtt: 5
steps:
  - panel: connect
  - panel: { subscribe: [$share/group/$ns/a, $ns/a] }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: twice } }
  - panel: { receive: [{ payload: twice }, { payload: twice }] }
    checks: section 4.8.2
  - panel: { unsubscribe: $ns/a }
  - cam: { publish: { topic: $ns/a, payload: once } }
  - panel: { receive: { payload: once } }
    checks: MQTT-3.10.4-1
  - panel: { receive: { nothing: { from: cam, topic: $ns/a } } }
    checks: MQTT-3.10.4-1
---
name: no-retained
title: A new shared subscription brings no retained message
subject: broker
mqtt: 5
steps:
  - cam: connect
  - cam: { subscribe: $ns/a }
  - cam: { publish: { topic: $ns/a, payload: stored, retain: true } }
  - cam: receive
  - panel: connect
  - panel: { subscribe: $share/group/$ns/a }
  - panel: { receive: { nothing: { from: cam, topic: $ns/a, quiet: 150ms } } }
    checks: section 4.8.2
---
name: leaving
title: Once the first member has left by $how, every message goes to the other
subject: broker
mqtt: 5
matrix: { how: [unsubscribe, disconnect] }
steps:
  - one: connect
  # Subscribing twice makes it a member once.
  - one: { subscribe: $share/group/$ns/a }
  - one: { subscribe: $share/group/$ns/a }
  - other: connect
  - other: { subscribe: $share/group/$ns/a }
  - one: { unsubscribe: $share/group/$ns/a }
    when: $(how == 'unsubscribe')
  - one: disconnect
    when: $(how == 'disconnect')
  - cam: connect
  - for: { turn: 1..6 }
    steps:
      - cam: { publish: { topic: $ns/a, payload: m$turn } }
      - other: { receive: { payload: m$turn } }
        checks: section 4.8.2
---
name: ended
title: A group's waiting messages end with its last session
subject: broker
mqtt: 5
steps:
  - one: { connect: { properties: { session_expiry: 60 } } }
  - one: { subscribe: { filter: $share/group/$ns/a, qos: 1 } }
  - one: disconnect
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: stale, qos: 1 } }
  - one: { connect: { clean: true } }
  - one: { subscribe: { filter: $share/group/$ns/a, qos: 1 } }
  - one: { receive: { nothing: { from: cam, topic: $ns/a, qos: 1 } } }
    checks: section 4.8.2
---
name: invalid
title: A shared filter with $flaw.name closes the connection
subject: broker
mqtt: 5
needs: shared
matrix:
  flaw:
    an-empty-name: { filter: $share//$ns/a, rule: MQTT-4.8.2-1 }
    no-name-or-filter: { filter: $share/, rule: MQTT-4.8.2-1 }
    a-plus-for-a-name: { filter: $share/+/$ns/a, rule: MQTT-4.8.2-2 }
    a-plus-in-the-name: { filter: $share/a+b/$ns/a, rule: MQTT-4.8.2-2 }
    a-hash-in-the-name: { filter: "$share/a#/$ns/a", rule: MQTT-4.8.2-2 }
    a-hash-for-the-rest: { filter: "$share/#", rule: MQTT-4.8.2-2 }
    no-slash: { filter: $share/$ns.name, rule: MQTT-4.8.2-2 }
    an-empty-filter: { filter: $share/$ns/, rule: MQTT-4.8.2-2 }
    a-misplaced-hash: { filter: "$share/group/$ns/#/a", rule: MQTT-4.7.1-1 }
steps:
  - cam: connect
  - cam: { reject: { twin: { subscribe: { filter: $share/g/$ns/a } }, with: { filter: $flaw.filter } } }
    checks: $flaw.rule
