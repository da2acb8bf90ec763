name: pubrel
title: After PUBREC, the PUBREL is what is resent when the session resumes
subject: device
needs: session
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { connect: $lasting }
  - broker: accept
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 2 } }
  - broker: { expect: publish }
    as: message
  - broker: { send: { pubrec: { id: $message.id } } }
  - broker: { expect: pubrel }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - broker: { expect: { any_of: [pubrel, publish] } }
    as: again
    checks: MQTT-4.4.0-1
  - assert: { again.type: pubrel }
    checks: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-6 }
  - assert: { again.id: $message.id }
    checks: MQTT-4.4.0-1
---
name: refused
title: A message at QoS $qos that the broker refused is not resent
subject: device
mqtt: 5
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
    as: message
  - broker: { send: { puback: { id: $message.id, code: 0x97 } } }
    when: $(qos == 1)
  - broker: { send: { pubrec: { id: $message.id, code: 0x97 } } }
    when: $(qos == 2)
  # Its answer to this shows that the client has read the refusal.
  - broker: { publish: { topic: $ns/command, qos: 1 } }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - device: { expect: ok }
  - broker: { receive: nothing }
    checks: MQTT-4.4.0-2
---
name: id-still-taken
title: A new message does not take the id of one that is unacknowledged from the last connection
subject: device
needs: session
snapshot: false
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { connect: $lasting }
  - broker: accept
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: old, qos: 1 } }
  - broker: { expect: publish }
    as: old
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: new, qos: 1 } }
  - broker: { expect: publish }
    as: next
  - broker: { expect: { any_of: [publish, { silence: 2s }] } }
    as: next
    when: $(next.payload != 'new')
  - assert: $(next.id != old.id)
    when: $(next.payload == 'new')
    checks: { 3.1.1: MQTT-2.3.1-2, 5: MQTT-2.2.1-3 }
  # A client may hold new messages until its resend is acknowledged.
  - when: $(next.payload != 'new')
    steps:
      - broker: { send: { puback: { id: $old.id } } }
      - broker: { await: { publish: { payload: new } } }
        checks: section 4.4
