# A broker may count in whole seconds, so each wait is two seconds longer than the expiry.
name: queued
title: A QoS $qos message expires in a session, and one that lasts comes with the time that is left
subject: broker
mqtt: 5
matrix: { qos: [1, 2] }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: $qos } }
  - panel: disconnect
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: brief, qos: $qos, properties: { message_expiry: 1 } } }
  - cam: { publish: { topic: $ns/motion, payload: lasting, qos: $qos, properties: { message_expiry: 600 } } }
    as: sent
  - cam: { publish: { topic: $ns/motion, payload: eternal, qos: $qos } }
  - wait: 3s
  - panel: { connect: $session }
  - panel: { receive: { payload: lasting } }
    as: lasting
    checks: MQTT-3.3.2-5
  - assert: { lasting.properties.message_expiry: { max: 598, min: $(598 - (lasting.at - sent.at) / 1000) } }
    checks: MQTT-3.3.2-6
  - panel: { receive: { payload: eternal } }
    checks: section 3.3.2.3.3
---
name: retained
title: A retained message expires, and one that lasts comes with the time that is left
subject: broker
mqtt: 5
tags: [retained]
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/brief, payload: "1", qos: 1, retain: true, properties: { message_expiry: 1 } } }
  - cam: { publish: { topic: $ns/lasting, payload: "2", qos: 1, retain: true, properties: { message_expiry: 600 } } }
    as: sent
  - wait: 3s
  - panel: connect
  - panel: { subscribe: $ns/brief }
  - panel: { receive: nothing }
    checks: section 3.3.1.3
  - panel: { subscribe: $ns/lasting }
  - panel: { receive: { topic: $ns/lasting } }
    as: lasting
  - assert: { lasting.properties.message_expiry: { max: 598, min: $(598 - (lasting.at - sent.at) / 1000) } }
    checks: MQTT-3.3.2-6
---
name: replaced
title: A retained message without an expiry does not inherit that of the one it replaces
subject: broker
mqtt: 5
tags: [retained]
steps:
  - cam: connect
  - cam: { publish: { topic: $ns/status, payload: booting, qos: 1, retain: true, properties: { message_expiry: 1 } } }
  - cam: { publish: { topic: $ns/status, payload: online, qos: 1, retain: true } }
  - wait: 3s
  - panel: connect
  - panel: { subscribe: $ns/status }
  - panel: { receive: { payload: online } }
    checks: section 3.3.2.3.3
---
name: behind-quota
title: A message expires while it waits for the subscriber's quota
subject: broker
mqtt: 5
steps:
  - panel: { connect: { properties: { receive_maximum: 1 } } }
  - panel: { subscribe: { filter: $ns/motion, qos: 1 } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: first, qos: 1 } }
  - panel: { expect: { publish: { payload: first } } }
    as: first
  - cam: { publish: { topic: $ns/motion, payload: brief, qos: 1, properties: { message_expiry: 1 } } }
  - panel: { expect: { silence: 3s } }
  - panel: { send: { puback: { id: $first.id } } }
  - panel: ping
  - panel: { receive: { nothing: { from: cam, topic: $ns/motion, qos: 1 } } }
    checks: MQTT-3.3.2-5
---
name: live
title: A message with an expiry of $seconds s that does not wait keeps it
subject: broker
mqtt: 5
matrix: { seconds: [60, 65536, 2147483648, 4294967295] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/motion }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 1, properties: { message_expiry: $seconds } } }
    as: sent
  - panel: { receive: { payload: "1" } }
    as: message
  - assert: { message.properties.message_expiry: { max: $seconds, min: $(seconds - 2 - (message.at - sent.at) / 1000) } }
    checks: MQTT-3.3.2-6
---
name: qos2-sent
title: A QoS 2 message that has been sent does not expire, and its $stage is sent again
subject: broker
mqtt: 5
matrix: { stage: [PUBLISH, PUBREL] }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: 2 } }
  - cam: connect
  # Two seconds, so that it cannot expire on its way to the first sending.
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 2, properties: { message_expiry: 2 } } }
  - panel: { expect: { publish: { qos: 2 } } }
    as: first
  - when: $(stage == 'PUBREL')
    steps:
      - panel: { send: { pubrec: { id: $first.id } } }
      - panel: { expect: pubrel }
  - panel: reset
  # Past the expiry even on a clock that counts whole seconds.
  - wait: 3100ms
  - panel: { connect: $session }
  # Once a later message has come, the session is being served, and the resend is overdue.
  - cam: { publish: { topic: $ns/motion, payload: later, qos: 2 } }
  - panel: { expect: { any_of: [publish, pubrel] } }
    as: next
  - let: { overtaken: $(next.payload == 'later') }
  - assert: { next.type: "$(if(stage == 'PUBLISH', 'publish', 'pubrel'))", next.id: $first.id }
    when: $(not overtaken)
    checks: MQTT-4.3.3-7
  - panel: { expect: { publish: { id: $first.id, payload: "1" } } }
    when: $(overtaken and stage == 'PUBLISH')
    within: 1s
    grace: 1s
    checks: MQTT-4.3.3-7
  - panel: { expect: { pubrel: { id: $first.id } } }
    when: $(overtaken and stage == 'PUBREL')
    within: 1s
    grace: 1s
    checks: MQTT-4.3.3-7
---
name: qos2-received
title: The exchange of a QoS 2 message is completed, though it has expired meanwhile
subject: broker
mqtt: 5
needs: qos2
steps:
  - cam: connect
  - cam: { send: { publish: { topic: $ns/motion, payload: "1", qos: 2, id: 7, properties: { message_expiry: 1 } } } }
  - cam: { expect: { pubrec: { id: 7, code: { max: 0x7f } } } }
  - wait: 3s
  - cam: { send: { pubrel: { id: 7 } } }
  - cam: { expect: { pubcomp: { id: 7 } } }
    checks: MQTT-4.3.3-13
