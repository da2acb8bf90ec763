name: no-filter
title: A SUBSCRIBE without a filter closes the connection
subject: broker
steps:
  - cam: connect
  - cam: { reject: { twin: { subscribe: { filters: [$ns/a] } }, with: { filters: [] } } }
    checks: { 3.1.1: MQTT-3.8.3-3, 5: MQTT-3.8.3-2 }
---
name: invalid
title: The options byte $options on the $place filter closes the connection
subject: broker
matrix:
  options:
    3.1.1: [0x03, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0x82, 0xff]
    5: [0x03, 0x2f, 0x30, 0x3e, 0x40, 0x80, 0xc0, 0xff]
  place: [first, second]
let:
  good: { filter: $ns/a }
  bad: { filter: $ns/b, options: $options }
  rule: { 3.1.1: MQTT-3.8.3-4, 5: "$(if(options >= 0x40, 'MQTT-3.8.3-5', 'section 3.8.3.1'))" }
steps:
  - cam: connect
  - cam:
      reject:
        twin: { subscribe: { filters: [$ns/a, $ns/b] } }
        with: { filters: ["$(if(place == 'first', bad, good))", "$(if(place == 'first', good, bad))"] }
    checks: $rule
---
name: valid
title: The options byte $options is granted, and another client's message arrives
subject: broker
mqtt: 5
matrix: { options: 0..47 }
when: $((options & 3) != 3)
steps:
  - cam: connect
  - cam: { subscribe: { filter: $ns/a, options: $options } }
    answer: { code: { max: $(options & 3) } }
    checks: section 3.8.3.1
  - panel: connect
  - panel: { publish: { topic: $ns/a, payload: hello } }
  - cam: { receive: { payload: hello } }
    checks: section 3.8.3.1
---
name: id-zero
title: Subscription identifier 0 closes the connection
subject: broker
mqtt: 5
needs: subscription_ids
steps:
  - cam: connect
  - cam:
      reject:
        twin: { subscribe: { filter: $ns/a, properties: { subscription_id: 1 } } }
        with: { properties: { subscription_id: 0 } }
    checks: section 3.8.2.1.2
---
name: no-local
title: No Local keeps a client's own QoS $qos message from it, and from no one else
subject: broker
mqtt: 5
matrix: { qos: [0, 1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/a, no_local: true } }
  - cam: connect
  - cam: { subscribe: { filter: $ns/a, qos: $qos, no_local: true } }
  - cam: { publish: { topic: $ns/a, payload: own, qos: $qos } }
  - panel: { receive: { payload: own } }
    checks: section 3.8.3.1
  - cam: { receive: { nothing: { from: panel, topic: $ns/a, qos: $qos, quiet: 150ms } } }
    checks: MQTT-3.8.3-3
---
name: no-local-resumed
title: No Local is kept with the session
subject: broker
mqtt: 5
steps:
  - cam: { connect: { properties: { session_expiry: 60 } } }
  - cam: { subscribe: { filter: $ns/a, no_local: true } }
  - cam: disconnect
  - cam: { connect: { clean: false } }
    answer: { code: 0, session_present: true }
  - cam: { publish: { topic: $ns/a, payload: own } }
  - cam: ping
  - panel: connect
  - cam: { receive: { nothing: { from: panel, topic: $ns/a, quiet: 150ms } } }
    checks: MQTT-3.8.3-3
---
name: no-local-per-filter
title: No Local holds for its own filter only
subject: broker
mqtt: 5
steps:
  - cam: connect
  - cam: { subscribe: { filters: [{ filter: $ns/+, no_local: true }, { filter: $ns/echo }] } }
  - cam: { publish: { topic: $ns/echo, payload: echoed } }
  - cam: { receive: { payload: echoed } }
    checks: section 3.8.3.1
  - cam: { publish: { topic: $ns/quiet, payload: own } }
  - cam: { receive: nothing }
    checks: MQTT-3.8.3-3
---
name: no-local-shared
title: No Local on a shared subscription closes the connection
subject: broker
mqtt: 5
needs: shared
steps:
  - cam: connect
  - cam: { reject: { twin: { subscribe: { filter: $share/group/$ns/a } }, with: { no_local: true } } }
    checks: MQTT-3.8.3-4
