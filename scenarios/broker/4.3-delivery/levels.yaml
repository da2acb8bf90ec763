name: pairs
title: A QoS $published message that is $route reaches a QoS $granted subscription at the lower of the two
subject: broker
matrix: { route: [live, queued, retained], published: [0, 1, 2], granted: [0, 1, 2] }
# A broker need not keep anything at QoS 0.
when: $(route == 'live' or published > 0 and (route == 'retained' or granted > 0))
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: $granted } }
    when: $(route != 'retained')
  - panel: disconnect
    when: $(route == 'queued')
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: $published, retain: $(route == 'retained') } }
  - panel: { connect: $session }
    when: $(route == 'queued')
  - panel: { subscribe: { filter: $ns/motion, qos: $granted } }
    when: $(route == 'retained')
  - panel: { expect: { publish: { topic: $ns/motion, payload: "1" } } }
    as: message
    checks: "$(if(route == 'retained', 'MQTT-3.3.1-5', 'MQTT-4.5.0-1'))"
  - assert: { message.qos: "$(min(published, granted))" }
    checks: { 3.1.1: MQTT-3.8.4-6, 5: MQTT-3.8.4-8 }
  - when: $(message.qos == 2)
    steps:
      - panel: { send: { pubrec: { id: $message.id } } }
      - panel: { expect: { pubrel: { id: $message.id } } }
        checks: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-4 }
---
name: every-session
title: A QoS $qos message is added to every matching session, present or away, the publisher's included
subject: broker
matrix: { qos: [1, 2] }
let:
  session: { clean: false, properties: { session_expiry: 60 } }
  subscription: { filter: $ns/motion, qos: $qos }
steps:
  - away: { connect: $session }
  - away: { subscribe: $subscription }
  - away: disconnect
  - panel: connect
  - panel: { subscribe: $subscription }
  - cam: connect
  - cam: { subscribe: $subscription }
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }
  - cam: { receive: { payload: "1" } }
    checks: MQTT-4.5.0-1
  - panel: { receive: { payload: "1" } }
    checks: MQTT-4.5.0-1
  - away: { connect: $session }
  - away: { receive: { payload: "1" } }
    checks: MQTT-4.5.0-1
---
name: publisher-gone
title: A QoS $qos message that was acknowledged is delivered, though its publisher then vanishes
subject: broker
matrix: { qos: [1, 2] }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: $qos } }
  - panel: disconnect
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }
  - cam: reset
  - panel: { connect: $session }
  - panel: { receive: { payload: "1" } }
    checks: MQTT-4.5.0-1
