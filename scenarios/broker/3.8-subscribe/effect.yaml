name: qos
title: A $path message of QoS $published reaches a QoS $granted subscription at the lower of the two
subject: broker
matrix: { path: [live, retained, queued], published: [0, 1, 2], granted: [0, 1, 2] }
let:
  subscription: { filter: $ns/a, qos: $granted }
  message: { topic: $ns/a, payload: hello, qos: $published }
# A broker need not queue what it would deliver at QoS 0.
when: $(path != 'queued' or min(published, granted) > 0)
steps:
  - panel: { connect: { clean: $(path != 'queued'), properties: { session_expiry: "$(if(path == 'queued', 60, null))" } } }
  - cam: connect
  - when: $(path == 'live')
    steps:
      - panel: { subscribe: $subscription }
      - cam: { publish: $message }
  - when: $(path == 'retained')
    steps:
      - cam: { subscribe: $ns/a }
      - cam: { publish: { topic: $ns/a, payload: hello, qos: $published, retain: true } }
      - cam: receive
      - panel: { subscribe: $subscription }
  - when: $(path == 'queued')
    steps:
      - panel: { subscribe: $subscription }
      - panel: disconnect
      - cam: { publish: $message }
      - panel: { connect: { clean: false } }
  - panel: { receive: { payload: hello } }
    as: delivered
  - assert: { delivered.qos: "$(min(published, granted))" }
    checks: { 3.1.1: MQTT-3.8.4-6, 5: MQTT-3.8.4-8 }
snapshot: false
---
name: qos-per-subscriber
title: One message reaches each subscriber at that subscriber's QoS
subject: broker
steps:
  - low: connect
  - low: { subscribe: { filter: $ns/a, qos: 0 } }
  - high: connect
  - high: { subscribe: { filter: $ns/a, qos: 2 } }
  - middle: connect
  - middle: { subscribe: { filter: $ns/a, qos: 1 } }
  - cam: connect
  - cam: { publish: { topic: $ns/a, qos: 2 } }
  - low: receive
    as: first
  - high: receive
    as: second
  - middle: receive
    as: third
  - assert: { first.qos: 0, second.qos: 2, third.qos: 1 }
    checks: { 3.1.1: MQTT-3.8.4-6, 5: MQTT-3.8.4-8 }
---
name: replaced
title: Subscribing again at QoS $new replaces the subscription at QoS $old
subject: broker
matrix: { old: [0, 1, 2], new: [0, 1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/a, qos: $old } }
  - panel: { subscribe: { filter: $ns/a, qos: $new } }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: once, qos: 2 } }
  - panel: { receive: { payload: once, qos: $new } }
    checks: MQTT-3.8.4-3
  - panel: { receive: nothing }
    checks: MQTT-3.8.4-3
---
name: options-replaced
title: Subscribing again with No Local $new replaces the opposite
subject: broker
mqtt: 5
matrix: { new: [true, false] }
steps:
  - cam: connect
  - cam: { subscribe: { filter: $ns/a, no_local: $(not new) } }
  - cam: { subscribe: { filter: $ns/a, no_local: $new } }
  - cam: { publish: { topic: $ns/a, payload: own } }
  - cam: { receive: nothing }
    when: $new
    checks: MQTT-3.8.4-3
  - cam: { receive: { payload: own } }
    when: $(not new)
    checks: MQTT-3.8.4-3
---
name: retained-again
title: Subscribing again at QoS $qos resends the retained message
subject: broker
matrix: { qos: [0, 1] }
steps:
  - cam: connect
  - cam: { subscribe: $ns/a }
  - cam: { publish: { topic: $ns/a, payload: online, retain: true } }
  - cam: receive
  - panel: connect
  - panel: { subscribe: $ns/a }
  - panel: { receive: { payload: online } }
  - panel: { subscribe: { filter: $ns/a, qos: $qos } }
  - panel: { receive: { payload: online, retain: true } }
    checks: { 3.1.1: MQTT-3.8.4-3, 5: MQTT-3.8.4-4 }
---
name: no-gap
title: No message is lost while a subscription is being replaced
subject: broker
snapshot: false
steps:
  - cam: { connect: { properties: { receive_maximum: 1 } } }
  - cam: { subscribe: { filter: $ns/a, qos: 1 } }
  - panel: connect
  - panel: { publish: { topic: $ns/a, payload: in flight, qos: 1 } }
  - panel: { publish: { topic: $ns/a, payload: waiting, qos: 1 } }
  - cam: { send: { subscribe: { filter: $ns/a, qos: 1 } } }
  - panel: { publish: { topic: $ns/a, payload: during, qos: 1 } }
  - cam: { expect: suback }
  - panel: { publish: { topic: $ns/a, payload: after, qos: 1 } }
  - cam: { receive: { all_of: [{ payload: in flight }, { payload: waiting }, { payload: during }, { payload: after }] } }
    checks: { 3.1.1: MQTT-3.8.4-3, 5: MQTT-3.8.4-4 }
---
name: several
title: Each filter of one SUBSCRIBE works, at its own QoS, and there is one SUBACK
subject: broker
let: { rule: { 3.1.1: MQTT-3.8.4-4, 5: MQTT-3.8.4-5 } }
steps:
  - panel: connect
  - panel: { subscribe: { filters: [{ filter: $ns/1, qos: 1 }, { filter: $ns/2, qos: 2 }, { filter: $ns/0, qos: 0 }] } }
  - cam: connect
  - for: { qos: [0, 1, 2] }
    steps:
      - cam: { publish: { topic: $ns/$qos, qos: 2 } }
      - panel: { receive: { topic: $ns/$qos, qos: $qos } }
        checks: $rule
  - panel: { expect: nothing }
    checks: $rule
---
name: several-retained
title: Each filter of one SUBSCRIBE brings its retained message
subject: broker
snapshot: false
steps:
  - cam: connect
  - for: { topic: [a, b] }
    steps:
      - cam: { subscribe: $ns/$topic }
      - cam: { publish: { topic: $ns/$topic, payload: $topic, retain: true } }
      - cam: receive
  - panel: connect
  - panel: { subscribe: { filters: [$ns/a, $ns/none, $ns/b] } }
  - panel: { receive: { all_of: [{ payload: a }, { payload: b }] } }
    checks: { 3.1.1: MQTT-3.8.4-4, 5: MQTT-3.8.4-5 }
---
name: same-filter-twice
title: Of one filter at QoS $first and then $last in one SUBSCRIBE, the last holds
subject: broker
matrix: { first: [0, 2], last: [0, 2] }
when: $(first != last)
let: { rule: { 3.1.1: MQTT-3.8.4-4, 5: MQTT-3.8.4-5 } }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/trial, qos: 2 } }
  - panel: { subscribe: { filters: [{ filter: $ns/a, qos: $first }, { filter: $ns/a, qos: $last }] } }
    answer: { codes: [$first, $last] }
    checks: $rule
  - cam: connect
  - cam: { publish: { topic: $ns/a, qos: 2 } }
  - panel: { receive: { qos: $last } }
    checks: $rule
  - panel: { receive: nothing }
    checks: $rule
