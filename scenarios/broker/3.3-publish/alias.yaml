name: each
title: Aliases from 1 to the broker's maximum stand for their topics
subject: broker
mqtt: 5
needs: topic_alias
let: { highest: $broker.topic_alias_maximum, some: "1..$(min(highest, 20))" }
steps:
  - panel: connect
  - panel: { subscribe: $ns/+ }
  - cam: connect
  - for: { alias: $some }
    steps:
      - cam: { publish: { topic: $ns/$alias, payload: sets, properties: { topic_alias: $alias } } }
      - panel: { receive: { topic: $ns/$alias, payload: sets } }
        checks: MQTT-3.3.2-12
  - for: { alias: $some }
    steps:
      - cam: { publish: { topic: "", payload: uses, properties: { topic_alias: $alias } } }
      - panel: { receive: { topic: $ns/$alias, payload: uses } }
        checks: MQTT-3.3.2-12
  - cam: { publish: { topic: $ns/highest, payload: sets, properties: { topic_alias: $highest } } }
  - cam: { publish: { topic: "", payload: uses, properties: { topic_alias: $highest } } }
  - panel: { receive: [{ topic: $ns/highest, payload: sets }, { topic: $ns/highest, payload: uses }] }
    checks: MQTT-3.3.2-12
---
name: changed
title: An alias can be given a new topic
subject: broker
mqtt: 5
needs: topic_alias
steps:
  - panel: connect
  - panel: { subscribe: $ns/+ }
  - cam: connect
  - for: { topic: [$ns/motion, $ns/status] }
    steps:
      - cam: { publish: { topic: $topic, payload: sets, properties: { topic_alias: 1 } } }
      - cam: { publish: { topic: "", payload: uses, properties: { topic_alias: 1 } } }
      - panel: { receive: [{ topic: $topic, payload: sets }, { topic: $topic, payload: uses }] }
        checks: section 3.3.2.3.4
---
name: per-client
title: Two clients use the same alias for different topics
subject: broker
mqtt: 5
needs: topic_alias
steps:
  - panel: connect
  - panel: { subscribe: $ns/+ }
  - cam: connect
  - cam: { publish: { topic: $ns/cam, payload: sets, properties: { topic_alias: 1 } } }
  - panel: { receive: { topic: $ns/cam } }
  - gate: connect
  - gate: { publish: { topic: $ns/gate, payload: sets, properties: { topic_alias: 1 } } }
  - panel: { receive: { topic: $ns/gate } }
  - cam: { publish: { topic: "", payload: uses, properties: { topic_alias: 1 } } }
  - panel: { receive: { topic: $ns/cam, payload: uses } }
    checks: section 3.3.2.3.4
---
name: retained
title: A retained message that came under an alias is stored under its topic
subject: broker
mqtt: 5
needs: topic_alias
tags: [retained]
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: booting, qos: 1, properties: { topic_alias: 1 } } }
  - cam: { publish: { topic: "", payload: online, qos: 1, retain: true, properties: { topic_alias: 1 } } }
  - panel: connect
  - panel: { subscribe: $ns/status }
  - panel: { receive: { topic: $ns/status, payload: online } }
    checks: section 3.3.2.3.4
---
name: forgotten
title: An alias ends with its connection, though the session goes on
subject: broker
mqtt: 5
needs: topic_alias
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - cam: { connect: $session }
  - cam: { publish: { topic: $ns/motion, payload: sets, properties: { topic_alias: 1 } } }
  - cam: { publish: { topic: "", payload: uses, properties: { topic_alias: 1 } } }
  - cam: ping
  - cam: disconnect
  - cam: { connect: $session }
  - cam:
      reject:
        twin: { publish: { topic: $ns/motion, payload: "1" } }
        with: { topic: "", properties: { topic_alias: 1 } }
    checks: MQTT-3.3.2-7
---
name: invalid
title: A PUBLISH with an alias that is $alias.name closes the connection
subject: broker
mqtt: 5
needs: topic_alias
matrix:
  alias:
    zero: { with: { properties: { topic_alias: 0 } }, rule: MQTT-3.3.2-8 }
    too-high: { with: { properties: { topic_alias: 65535 } }, rule: MQTT-3.3.2-9 }
    unset: { with: { topic: "", properties: { topic_alias: 1 } }, rule: section 3.3.4 }
steps:
  - skip: The broker takes every alias.
    when: $(alias.name == 'too-high' and broker.topic_alias_maximum == 65535)
  - cam: connect
  - cam: { reject: { twin: { publish: { topic: $ns/motion, payload: "1" } }, with: $alias.with } }
    checks: $alias.rule
---
name: from-broker
title: The broker's own aliases end with the connection too, also for a message that it sends again
subject: broker
mqtt: 5
let: { session: { clean: false, properties: { session_expiry: 60, topic_alias_maximum: 5 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: 1 } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - panel: { receive: { payload: "1" } }
  - cam: { publish: { topic: $ns/motion, payload: "2", qos: 1 } }
  - panel: { expect: { publish: { payload: "2" } } }
  - panel: ping
  - panel: reset
  - panel: { connect: $session }
  - panel: { receive: { payload: "2" } }
    as: again
  - assert: { again.topic: $ns/motion }
    checks: section 3.3.2.3.4
