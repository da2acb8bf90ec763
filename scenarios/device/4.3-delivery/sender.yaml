name: qos2
title: PUBREC gets a PUBREL with the same id, and PUBCOMP ends the exchange
subject: device
steps:
  - device: online
  - broker: { serve: false }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 2 } }
  - broker: { expect: publish }
    as: message
  - broker: { send: { pubrec: { id: $message.id } } }
  - broker: { expect: { pubrel: { id: $message.id } } }
    checks: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-4 }
  - broker: { send: { pubcomp: { id: $message.id } } }
  - device: { expect: ok }
    checks: section 4.3.3
---
name: fresh-id
title: A second message at QoS $qos does not take the id of one in flight
subject: device
needs: inflight
matrix: { qos: [1, 2] }
steps:
  - device: online
  - broker: { serve: false }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }
  - broker: { expect: publish }
    as: first
  - device: { publish: { topic: $ns/motion, payload: "2", qos: $qos } }
  - broker: { expect: { any_of: [publish, { silence: 3s }] } }
    as: second
  - skip: The client holds a message until those before it are acknowledged.
    when: $(second.type != 'publish' or second.payload != '2')
  - assert: $(second.id != first.id)
    when: $(qos == 1)
    checks: MQTT-4.3.2-1
  - assert: $(second.id != first.id)
    when: $(qos == 2)
    checks: MQTT-4.3.3-1
---
name: other-id
title: A $ack.name for another id does not finish the message
subject: device
matrix:
  ack:
    puback: { qos: 1, rule: { 3.1.1: MQTT-4.3.2-1, 5: MQTT-4.3.2-3 } }
    pubcomp: { qos: 2, rule: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-5 } }
steps:
  - device: online
  - broker: { withhold: [puback, pubcomp] }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: $ack.qos } }
  - broker: { expect: publish }
    as: message
  - broker: { expect: pubrel }
    when: $(ack.qos == 2)
  - wait: 200ms
  # The ids differ in the high byte alone.
  - let: { other: { id: $((message.id + 255) % 65280 + 1) } }
  - broker: { send: { puback: $other } }
    when: $(ack.qos == 1)
    as: stray
  - broker: { send: { pubcomp: $other } }
    when: $(ack.qos == 2)
    as: stray
  - wait: 300ms
  - broker: reset
  - device: { expect: done }
    as: reply
  - skip: The client's call does not wait for the acknowledgement.
    when: $(reply.at < stray.at)
  - assert: { reply.type: error }
    checks: $ack.rule
---
name: other-pubrec
title: A PUBREC for another id does not release the message
subject: device
steps:
  - device: online
  - broker: { serve: false }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 2 } }
  - broker: { expect: publish }
    as: message
  - broker: { send: { pubrec: { id: $((message.id + 255) % 65280 + 1) } } }
  - broker: { expect: { any_of: [close, { silence: 400ms }, { pubrel: { id: { not: $message.id } } }] } }
    checks: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-3 }
---
name: qos2-expired
title: A QoS 2 message that has been sent is released though it has expired meanwhile
subject: device
mqtt: 5
needs: properties
steps:
  - device: online
  - broker: { serve: false }
  - device: { publish: { topic: $ns/motion, qos: 2, properties: { message_expiry: 1 } } }
  - broker: { expect: publish }
    as: message
  - wait: 2100ms
  - broker: { send: { pubrec: { id: $message.id } } }
  - broker: { expect: { pubrel: { id: $message.id } } }
    checks: MQTT-4.3.3-7
---
name: success-forms
title: Acknowledgements at QoS $qos in their $form.name form count as success
subject: device
mqtt: 5
matrix:
  qos: [1, 2]
  form:
    code-only: { code: 0, properties: null }
    no-subscribers: { code: 0x10, properties: null }
    empty-properties: { code: 0, properties: {} }
    explained: { code: 0, properties: { reason_string: stored, user: [[node, one]] } }
steps:
  - device: online
  - broker: { serve: false }
  - device: { publish: { topic: $ns/motion, qos: $qos } }
  - broker: { expect: publish }
    as: message
  - broker: { send: { puback: { id: $message.id, code: $form.code, properties: $form.properties } } }
    when: $(qos == 1)
  - when: $(qos == 2)
    steps:
      - broker: { send: { pubrec: { id: $message.id, code: $form.code, properties: $form.properties } } }
      - broker: { expect: { pubrel: { id: $message.id } } }
        checks: MQTT-4.3.3-4
      - broker: { send: { pubcomp: { id: $message.id, code: 0, properties: $form.properties } } }
  - device: { expect: ok }
    checks: section 3.4.2
---
name: refused
title: The application is told when the broker refuses a message at QoS $qos
subject: device
mqtt: 5
matrix: { qos: [1, 2] }
steps:
  - device: online
  - broker: { withhold: [puback, pubrec] }
  - device: { publish: { topic: $ns/motion, qos: $qos } }
  - broker: { expect: publish }
    as: message
  - broker: { send: { puback: { id: $message.id, code: 0x87 } } }
    when: $(qos == 1)
  - broker: { send: { pubrec: { id: $message.id, code: 0x87 } } }
    when: $(qos == 2)
  - device: { expect: done }
    as: reply
  - assert: { reply.type: error }
    checks: advice reports-refusal
  - broker: { expect: nothing }
    checks: section 4.3.3
