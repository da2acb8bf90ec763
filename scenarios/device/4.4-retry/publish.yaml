name: resume
title: An unacknowledged QoS $qos message is sent again, with its id and DUP, when the session resumes
subject: device
tags: [core, dup-retry, smoke]
needs: session
matrix: { qos: [1, 2] }
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { connect: $lasting }
  - broker: accept
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }
  - broker: { expect: publish }
    as: first
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - broker: { receive: { topic: $ns/motion, payload: "1", qos: $qos } }
    as: again
    within: 2s
    checks: MQTT-4.4.0-1
  - assert: { again.id: $first.id }
    checks: { 3.1.1: [MQTT-4.4.0-1, MQTT-2.3.1-3], 5: MQTT-4.4.0-1 }
  - assert: { again.dup: true }
    checks: MQTT-3.3.1-1
---
name: until-acknowledged
title: A message is sent again on each resumption until its PUBACK, and never after
subject: device
tags: [core, dup-retry]
needs: session
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { connect: $lasting }
  - broker: accept
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 1, retain: true } }
  - broker: { expect: publish }
    as: first
  - for: { attempt: 1..2 }
    steps:
      - broker: reset
      - device: { expect: lost }
      - device: { connect: $lasting }
      - broker: { accept: { session_present: true } }
      - broker: { expect: { publish: { id: $first.id, topic: $ns/motion, payload: "1", qos: 1, retain: true } } }
        within: 2s
        checks: MQTT-4.4.0-1
      - device: { expect: ok }
  - broker: { send: { puback: { id: $first.id } } }
  # Its answer to this shows that the client has read the PUBACK.
  - broker: { publish: { topic: $ns/command, qos: 1 } }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - device: { expect: ok }
  - broker: { receive: nothing }
    checks: { 3.1.1: section 4.3.2, 5: MQTT-4.4.0-1 }
---
name: timed
title: A resend on an open connection, which 3.1.1 allows, has the first id and DUP
subject: device
mqtt: 3.1.1
tags: [core, dup-retry]
snapshot: false
steps:
  - device: online
  - broker: { withhold: puback }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - broker: { expect: publish }
    as: first
  - broker: { expect: { any_of: [publish, close, { silence: 2500ms }] } }
    as: next
  - skip: The client does not resend on a timer, and need not.
    when: $(next.type != 'publish')
  - assert: { next.id: $first.id }
    checks: MQTT-2.3.1-3
  - assert: { next.dup: true }
    checks: MQTT-3.3.1-1
---
name: not-timed
title: Under 5.0 a QoS $qos message is not sent again while its connection is open
subject: device
mqtt: 5
tags: [core, dup-retry]
matrix: { qos: [1, 2] }
steps:
  - device: online
  - broker: { withhold: [puback, pubrec] }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }
  - broker: { expect: publish }
  - broker: { expect: { any_of: [close, { silence: 3s }, { publish: { topic: { not: $ns/motion } } }] } }
    checks: MQTT-4.4.0-1
---
name: not-timed-long
title: Under 5.0 a message is not sent again in the 35 s that cover the usual retry timers
subject: device
mqtt: 5
tags: [long, dup-retry]
steps:
  - device: online
  - broker: { withhold: puback }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - broker: { expect: publish }
  - broker: { expect: { any_of: [close, { silence: 35s }, { publish: { topic: { not: $ns/motion } } }] } }
    checks: MQTT-4.4.0-1
---
name: qos0
title: A QoS 0 message is not sent again when the session resumes
subject: device
tags: [core, dup-retry]
needs: session
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { connect: $lasting }
  - broker: accept
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: "1" } }
  - broker: { expect: publish }
  - device: { expect: ok }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - device: { expect: ok }
  - broker: { receive: nothing }
    checks: section 4.3.1
