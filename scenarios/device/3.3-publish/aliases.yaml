name: accepted
title: The client accepts the first and the last alias of the $maximum that it offered
subject: device
mqtt: 5
needs: properties
matrix: { maximum: [1, 10, 65535] }
steps:
  - device: { online: { properties: { topic_alias_maximum: $maximum } } }
    as: sent
  - for: { alias: [1, $sent.properties.topic_alias_maximum] }
    steps:
      - broker: { publish: { topic: $device.topic, qos: 1, properties: { topic_alias: $alias } } }
        checks: MQTT-3.3.2-10
      - broker: { publish: { topic: "", qos: 1, properties: { topic_alias: $alias } } }
        checks: MQTT-3.3.2-10
---
name: resolved
title: The application should get the topic that an alias stands for, also after it is set anew
subject: device
mqtt: 5
needs: properties
steps:
  - device: { online: { properties: { topic_alias_maximum: 1 } } }
  - device: { subscribe: { filter: $ns/zone/+ } }
  - device: { expect: ok }
  - for: { topic: [$ns/zone/yard, $ns/zone/gate] }
    steps:
      - broker: { publish: { topic: $topic, payload: set, properties: { topic_alias: 1 } } }
      - device: { expect: { message: { topic: $topic, payload: set } } }
      - broker: { publish: { topic: "", payload: used, properties: { topic_alias: 1 } } }
      # A client can leave the table of aliases to the application that asked for them.
      - device: { expect: { message: { topic: $topic, payload: used } } }
        checks: section 3.3.4
        should: true
---
name: forgotten
title: An alias from the last connection means nothing on the next, though the session resumes
subject: device
mqtt: 5
needs: [properties, session]
let:
  lasting: { clean: false, properties: { session_expiry: 300, topic_alias_maximum: 1 } }
steps:
  - device: { online: $lasting }
  - device: { subscribe: { filter: $ns/zone } }
  - device: { expect: ok }
  - broker: { publish: { topic: $ns/zone, payload: set, properties: { topic_alias: 1 } } }
  - device: { expect: { message: { payload: set } } }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - device: { expect: ok }
  - broker:
      send:
        - publish: { topic: "", payload: used, properties: { topic_alias: 1 } }
        - publish: { topic: $device.topic, payload: marker }
  - device: { expect: { any_of: [lost, { message: { topic: { not: $ns/zone } } }] } }
    checks: MQTT-3.3.2-7
---
name: resent-in-full
title: A message that was sent under an alias is resent with its topic
subject: device
mqtt: 5
needs: [properties, session]
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { connect: $lasting }
  - broker: { accept: { properties: { topic_alias_maximum: 1 } } }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: set, properties: { topic_alias: 1 } } }
  - broker: { expect: publish }
  - device: { publish: { topic: "", payload: used, qos: 1, properties: { topic_alias: 1 } } }
  - broker: { expect: publish }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true, properties: { topic_alias_maximum: 1 } } }
  - broker: { expect: { publish: { payload: used } } }
    as: again
    checks: MQTT-4.4.0-1
  - assert: { again.topic: $ns/motion }
    checks: section 3.3.2.3.4
---
name: out-of-range
title: The client should close on the alias $alias where it offered 2
subject: device
mqtt: 5
needs: properties
matrix: { alias: [0, 3] }
steps:
  - device: { online: { properties: { topic_alias_maximum: 2 } } }
  - broker:
      reject:
        twin: { publish: { topic: $device.topic, properties: { topic_alias: 2 } } }
        with: { properties: { topic_alias: $alias } }
    checks: section 3.3.4
