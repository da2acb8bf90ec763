name: drops-unacknowledged
title: No message is resent where a $turn.first session is followed by a $turn.second one
subject: device
matrix:
  turn:
    lasting-then-clean: { first: lasting, second: clean }
    clean-then-clean: { first: clean, second: clean }
    clean-then-lasting: { first: clean, second: lasting }
# Under 5.0, Clean Start says nothing about how long the new session lasts.
when: $(level == 4 or turn.second == 'clean')
steps:
  - device: { connect: { clean: $(turn.first == 'clean'), properties: { session_expiry: 300 } } }
  - broker: accept
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - broker: { expect: publish }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: { clean: $(turn.second == 'clean') } }
  - broker: accept
  - broker: serve
  - device: { expect: ok }
  - broker: { receive: nothing }
    checks: { 3.1.1: MQTT-3.1.2-6, 5: MQTT-3.1.2-4 }
---
name: drops-unreleased
title: After a clean start, the id of a QoS 2 message that was never released is free for a new one
subject: device
needs: qos2
steps:
  - device: online
  - broker: { serve: false }
  - broker: { send: { publish: { topic: $device.topic, payload: old, qos: 2, id: 7 } } }
  - broker: { expect: pubrec }
  - broker: reset
  - device: { expect: lost }
  - device: online
  - broker: { publish: { topic: $device.topic, payload: new, qos: 2, id: 7 } }
  # Some clients hand a message over on its PUBLISH, and some on its PUBREL.
  - device: { expect: message }
    as: first
    checks: { 3.1.1: MQTT-3.1.2-6, 5: MQTT-3.1.2-4 }
  - device: { expect: { message: { payload: new } } }
    when: $(first.payload != 'new')
    checks: { 3.1.1: MQTT-3.1.2-6, 5: MQTT-3.1.2-4 }
---
name: session-present
title: The application is told that Session Present is $present
subject: device
needs: session
matrix: { present: [false, true] }
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { online: $lasting }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: $present } }
  - device: { expect: done }
    as: reply
  - skip: The client does not tell.
    when: $(reply.session_present == null)
  - assert: { reply.session_present: $present }
    checks: advice reports-session-present
---
name: unexpected-session
title: A client that has just started clean closes when told that a session is present
subject: device
mqtt: 5
steps:
  - device: online
  - broker: reset
  - device: { expect: lost }
  - device: { connect: { clean: true } }
  - broker: { expect: connect }
  - broker: { send: { connack: { session_present: true } } }
  - broker: { expect: close }
    checks: MQTT-3.2.2-4
---
name: lost-session
title: A client that is told of no session drops its own, or the connection
subject: device
mqtt: 5
needs: session
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { connect: $lasting }
  - broker: accept
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - broker: { expect: publish }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: false } }
  - device: { expect: done }
  # The message may go out as a new one, but not as a resend.
  - device: { publish: { topic: $ns/marker } }
    invalid: true
  - broker: { expect: { any_of: [close, { publish: { dup: false } }] } }
    checks: MQTT-3.2.2-5
