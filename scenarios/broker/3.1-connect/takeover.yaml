name: closes
title: A new connection (clean $clean) closes the older one with its client id (clean $earlier)
subject: broker
tags: [smoke]
matrix: { earlier: [true, false], clean: [true, false] }
steps:
  - old: { connect: { client_id: $(ns)cam, clean: $earlier } }
  - old: ping
  - new: { connect: { client_id: $(ns)cam, clean: $clean } }
  - old: { expect: close }
    checks: { 3.1.1: MQTT-3.1.4-2, 5: MQTT-3.1.4-3 }
  - new: ping
    checks: section 3.1.4
---
name: reason
title: The older connection is told that its session was taken over
subject: broker
mqtt: 5
steps:
  - old: { connect: { client_id: $(ns)cam } }
  - old: ping
  - new: { connect: { client_id: $(ns)cam } }
  - old: { expect: close }
    as: end
  - assert: { end.code: 0x8e }
    checks: section 3.1.4
    should: true
---
name: inherits
title: A takeover without the clean flag inherits the subscriptions
subject: broker
steps:
  - old: { connect: { client_id: $(ns)cam, clean: false, properties: { session_expiry: 60 } } }
  - old: { subscribe: $ns/a }
  - new: { connect: { client_id: $(ns)cam, clean: false } }
  - new: { publish: { topic: $ns/a, payload: inherited } }
  - new: { receive: { payload: inherited } }
    checks: { 3.1.1: [MQTT-3.1.2-4, MQTT-3.1.4-3], 5: [MQTT-3.1.2-5, MQTT-3.1.4-4] }
---
name: discards
title: A takeover with the clean flag inherits nothing
subject: broker
steps:
  - old: { connect: { client_id: $(ns)cam, clean: false, properties: { session_expiry: 60 } } }
  - old: { subscribe: $ns/a }
  - new: { connect: { client_id: $(ns)cam, clean: true } }
  - new: { publish: { topic: $ns/a, payload: stale } }
  - new: { receive: nothing }
    checks: { 3.1.1: [MQTT-3.1.2-6, MQTT-3.1.4-3], 5: [MQTT-3.1.2-4, MQTT-3.1.4-4] }
---
name: of-clean-session
title: Taking over a clean session inherits nothing, even without the clean flag
subject: broker
mqtt: 3.1.1
steps:
  - old: { connect: { client_id: $(ns)cam, clean: true } }
  - old: { subscribe: $ns/a }
  - new: { connect: { client_id: $(ns)cam, clean: false } }
  - new: { publish: { topic: $ns/a, payload: stale } }
  - new: { receive: nothing }
    checks: MQTT-3.1.2-6
---
name: in-flight
title: A QoS $qos message that the older connection left unacknowledged goes to the new one
subject: broker
matrix: { qos: [1, 2] }
steps:
  - old: { connect: { client_id: $(ns)cam, clean: false, properties: { session_expiry: 60 } } }
  - old: { subscribe: { filter: $ns/a, qos: $qos } }
  - panel: connect
  - panel: { publish: { topic: $ns/a, payload: pending, qos: $qos } }
  - old: { expect: publish }
  - new: { connect: { client_id: $(ns)cam, clean: false } }
    answer: { session_present: true }
    checks: { 3.1.1: MQTT-3.1.2-4, 5: MQTT-3.1.2-5 }
  - new: { receive: { payload: pending } }
    checks: MQTT-4.4.0-1
---
name: late-end
title: The end of the older connection does not touch the new one
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - old: { connect: { client_id: $(ns)cam } }
  - new: { connect: { client_id: $(ns)cam, will: { topic: $ns/status, payload: offline } } }
  - new: { subscribe: $ns/a }
  - old: reset
  - panel: { receive: nothing }
    checks: section 3.1.4
  - panel: { publish: { topic: $ns/a, payload: still } }
  - new: { receive: { payload: still } }
    checks: { 3.1.1: MQTT-4.1.0-2, 5: MQTT-4.1.0-1 }
---
name: malformed
title: A malformed CONNECT takes nothing over
subject: broker
steps:
  - cam: connect
  - other: open
  - other: { send: { connect: { client_id: $(ns)cam, will: { topic: $ns/status, payload: offline }, truncate: 1 } } }
  - other: { expect: close }
  - cam: ping
    checks: section 3.1.4
