name: published
title: The filter $filter does not match a client's topic that begins with a dollar sign
subject: broker
reference: { dollar_topics: true }
matrix: { filter: [+/$ns/a, "+/$ns/#"] }
steps:
  - named: connect
  - named: { send: { subscribe: { filter: $$test/$ns/a } } }
  - named: { expect: { any_of: [suback, close] } }
    as: answer
  - skip: The broker keeps clients from such topics.
    when: $(answer.type == 'close' or answer.code != 0)
  - wild: connect
  - wild: { subscribe: $filter }
  - cam: connect
  - cam: { publish: { topic: $$test/$ns/a, payload: hidden } }
  - named: { expect: { any_of: [publish, { silence: 1s }] } }
    as: control
  - skip: The broker keeps clients from such topics.
    when: $(control.type != 'publish')
  - wild: { receive: { nothing: { from: cam, topic: test/$ns/a, quiet: 150ms } } }
    checks: MQTT-4.7.2-1
---
name: own
title: The filter +/broker/# does not match the broker's own topics under $SYS
subject: broker
snapshot: false
steps:
  - named: connect
  - named: { send: { subscribe: { filter: "$SYS/broker/#" } } }
  - named: { expect: { any_of: [{ publish: { retain: true } }, publish, { silence: 1s }, close] } }
    as: control
  - skip: The broker shows no retained message under $SYS/broker.
    when: $(not control.retain)
  - wild: connect
  - wild: { subscribe: "+/broker/#" }
  - wild: { collect: { publish: { topic: { matches: "^[$$]" } } } }
    as: leaked
  - assert: { leaked: { length: 0 } }
    checks: MQTT-4.7.2-1
---
name: everything
title: "The filter # matches no topic that begins with a dollar sign"
subject: broker
disturbing: true
snapshot: false
steps:
  - named: connect
  - named: { send: { subscribe: { filter: "$SYS/#" } } }
  - named: { expect: { any_of: [{ publish: { retain: true } }, publish, { silence: 1s }, close] } }
    as: control
  - skip: The broker shows no retained message under $SYS.
    when: $(not control.retain)
  - wild: connect
  - wild: { subscribe: "#" }
  - wild: { collect: { publish: { topic: { matches: "^[$$]" } }, topic: $ns/marker } }
    as: leaked
  - assert: { leaked: { length: 0 } }
    checks: MQTT-4.7.2-1
---
name: later-level
title: A dollar sign after the first level is matched like any other character
subject: broker
matrix: { filter: [+, "#"] }
steps:
  - cam: connect
  - cam: { subscribe: $ns/$filter }
  - cam: { publish: { topic: $ns/$SYS } }
  - cam: { receive: { topic: $ns/$SYS } }
    checks: section 4.7.2
---
name: reserved
title: Clients cannot exchange messages under $prefix
subject: broker
matrix: { prefix: [$SYS, $$test] }
steps:
  - panel: connect
  - panel: { send: { subscribe: { filter: $prefix/$ns } } }
  - panel: { expect: { any_of: [suback, close] } }
    as: answer
    checks: section 4.7.2
    should: true
  - when: $(answer.type == 'suback')
    steps:
      - cam: connect
      - cam: { send: [{ publish: { topic: $prefix/$ns, payload: passed on } }, pingreq] }
      - cam: { expect: { any_of: [pingresp, close] } }
      - panel: { receive: nothing }
        checks: section 4.7.2
        should: true
