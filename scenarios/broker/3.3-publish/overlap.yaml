# Further copies, at the QoS of the other subscriptions, are allowed.
name: qos
title: Subscriptions at QoS $exact and $wide that overlap get a QoS 2 message at the higher of the two
subject: broker
matrix: { exact: [0, 1, 2], wide: [0, 1, 2] }
when: $(exact != wide)
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: $exact } }
  - panel: { subscribe: { filter: $ns/#, qos: $wide } }
  - panel: serve
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 2 } }
  - panel: { await: { publish: { payload: "1", qos: "$(max(exact, wide))" } } }
    checks: { 3.1.1: MQTT-3.3.5-1, 5: MQTT-3.3.4-2 }
---
name: identifier
title: A message that is $route carries the subscription identifier $id
subject: broker
mqtt: 5
matrix: { route: [live, queued, retained], id: [1, 127, 128, 16384, 268435455] }
let:
  session: { clean: false, properties: { session_expiry: 60 } }
  subscription: { filter: $ns/motion, qos: 1, properties: { subscription_id: $id } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: $subscription }
    when: $(route != 'retained')
  - panel: disconnect
    when: $(route == 'queued')
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 1, retain: $(route == 'retained') } }
  - panel: { connect: $session }
    when: $(route == 'queued')
  - panel: { subscribe: $subscription }
    when: $(route == 'retained')
  - panel: { receive: { payload: "1" } }
    as: message
  - assert: { message.properties.subscription_id: $id }
    checks: MQTT-3.3.4-3
---
name: own-identifier
title: A message carries no identifier of another client, or of a subscription that it does not match
subject: broker
mqtt: 5
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, properties: { subscription_id: 1 } } }
  - panel: { subscribe: { filter: $ns/status, properties: { subscription_id: 2 } } }
  - phone: connect
  - phone: { subscribe: $ns/motion }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1" } }
  - panel: { receive: { properties: { subscription_id: 1 } } }
    checks: section 3.3.4
  - phone: { receive: { properties: { subscription_id: null } } }
    checks: section 3.3.4
---
name: one-copy
title: One copy for two subscriptions carries both their identifiers
subject: broker
mqtt: 5
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, properties: { subscription_id: 1 } } }
  - panel: { subscribe: { filter: $ns/+, properties: { subscription_id: 2 } } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1" } }
  - panel: { receive: { payload: "1" } }
    as: first
  - when: $(first.properties.subscription_id.length != 2)
    steps:
      - panel: { expect: { any_of: [publish, { silence: 3s }] } }
        as: second
  - skip: The broker sends a copy for each subscription.
    when: $(second.type == 'publish')
  - assert: { first.properties.subscription_id: { any_of: [[1, 2], [2, 1]] } }
    checks: MQTT-3.3.4-4
---
name: several-copies
title: Each of the copies for two subscriptions carries its own subscription's identifier
subject: broker
mqtt: 5
reference: { copy_per_subscription: true }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: 0, properties: { subscription_id: 10 } } }
  - panel: { subscribe: { filter: $ns/+, qos: 1, properties: { subscription_id: 11 } } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - panel: { receive: { payload: "1" } }
    as: first
  - panel: { expect: { any_of: [publish, { silence: 2s }] } }
    as: second
  - skip: The broker sends one copy for all subscriptions.
    when: $(second.type != 'publish')
  # The QoS tells which subscription a copy is for.
  - for: { copy: [$first, $second] }
    steps:
      - assert: { copy.properties.subscription_id: { contains: $(10 + copy.qos) } }
        checks: MQTT-3.3.4-5
