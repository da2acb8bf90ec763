# What a will is once published: an ordinary message, with the will's QoS, retain flag and properties.
name: qos
title: A will at QoS $will reaches a QoS $granted subscription at the lower of the two
subject: broker
tags: [will]
matrix: { will: [0, 1, 2], granted: [0, 1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/status, qos: $granted } }
  - cam: { connect: { will: { topic: $ns/status, payload: offline, qos: $will } } }
  - cam: reset
  - panel: { receive: { payload: offline } }
    as: published
  - assert: { published.qos: "$(min(will, granted))" }
    checks: { 3.1.1: MQTT-3.1.2-9, 5: section 3.1.2.6 }
---
name: retained
title: A will with retain replaces the retained status
subject: broker
tags: [core, will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: offline, retain: true } } }
  - cam: { publish: { topic: $ns/status, payload: online, retain: true } }
  - panel: { receive: { payload: online } }
  - cam: reset
  - panel: { receive: { payload: offline } }
  - late: connect
  - late: { subscribe: $ns/status }
  - late: { receive: { payload: offline, retain: true } }
    checks: { 3.1.1: MQTT-3.1.2-17, 5: MQTT-3.1.2-15 }
---
name: not-retained
title: A will without retain leaves the retained status alone
subject: broker
tags: [core, will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: offline } } }
  - cam: { publish: { topic: $ns/status, payload: online, retain: true } }
  - panel: { receive: { payload: online } }
  - cam: reset
  - panel: { receive: { payload: offline } }
  - late: connect
  - late: { subscribe: $ns/status }
  - late: receive
    as: status
  - assert: { status.payload: online }
    checks: { 3.1.1: MQTT-3.1.2-16, 5: MQTT-3.1.2-14 }
---
name: clears
title: An empty will with retain clears the retained status
subject: broker
tags: [will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: "", retain: true } } }
  - cam: { publish: { topic: $ns/status, payload: online, retain: true } }
  - panel: { receive: { payload: online } }
  - cam: reset
  - panel: { receive: { payload: "" } }
  - late: connect
  - late: { subscribe: $ns/status }
  - late: { receive: nothing }
    checks: { 3.1.1: MQTT-3.1.2-17, 5: MQTT-3.1.2-15 }
---
name: payload
title: A binary will of $size bytes arrives whole
subject: broker
tags: [will]
matrix: { size: [0, 1, 127, 128, 255, 256, 16383, 16384, 65535] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: { pattern: $size } } } }
  - cam: reset
  - panel: { receive: { topic: $ns/status, payload: { pattern: $size } } }
    checks: { 3.1.1: section 3.1.3.3, 5: section 3.1.3.4 }
---
name: queued
title: A QoS $qos will waits for a subscriber that is away
subject: broker
tags: [will]
matrix: { qos: [1, 2] }
steps:
  - away: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - away: { subscribe: { filter: $ns/status, qos: $qos } }
  - away: disconnect
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: offline, qos: $qos } } }
  - cam: reset
  - panel: { receive: { payload: offline } }
  - away: { connect: { clean: false } }
    answer: { code: 0, session_present: true }
  - away: { receive: { payload: offline } }
    checks: { 3.1.1: MQTT-3.1.2-5, 5: section 4.1 }
---
name: bad-topic
title: A will whose topic is no topic name ($topic.name) is refused
subject: broker
tags: [will]
matrix:
  topic:
    empty: { value: "" }
    plus: { value: $ns/+/status }
    hash: { value: "$ns/#" }
steps:
  - cam:
      reject:
        twin: { connect: { will: { topic: $ns/status, payload: offline } } }
        with: { will: { topic: $topic.value } }
    checks: section 4.7
---
name: property
title: A will is published with its $property.name
subject: broker
mqtt: 5
tags: [will]
matrix:
  property:
    payload_format: { given: { payload_format: 1 } }
    content_type: { given: { content_type: text/plain } }
    response_topic: { given: { response_topic: $ns/reply } }
    correlation_data: { given: { correlation_data: { hex: 00 ff 80 } } }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: offline, properties: $property.given } } }
  - cam: reset
  - panel: { receive: { payload: offline } }
    as: will
  - assert: { will.properties: $property.given }
    checks: section 3.1.3.2
---
name: no-properties
title: A will without properties gains none
subject: broker
mqtt: 5
tags: [will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: offline } } }
  - cam: reset
  - panel: { receive: { payload: offline } }
    as: will
  - assert:
      will.properties: { message_expiry: null, content_type: null, response_topic: null, correlation_data: null }
    checks: section 3.1.3.2
---
name: user-properties
title: A will keeps its user properties in order, repeated names included
subject: broker
mqtt: 5
tags: [will]
let: { pairs: [[zone, yard], [lens, wide], [zone, gate], [alarm, ""], [lens, wide]] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: offline, properties: { user: $pairs } } } }
  - cam: reset
  - panel: { receive: { payload: offline } }
    as: will
  - assert: { will.properties.user: $pairs }
    checks: MQTT-3.1.3-10
---
name: expiry
title: A will's expiry counts from its publication, not from CONNECT
subject: broker
mqtt: 5
tags: [will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: offline, properties: { message_expiry: 2 } } } }
  - wait: 3200ms
  - cam: reset
  - panel: { receive: { payload: offline, properties: { message_expiry: { max: 2 } } } }
    checks: section 3.1.3.2.4
