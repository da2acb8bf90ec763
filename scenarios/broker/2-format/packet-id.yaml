name: zero
title: A $packet.name with packet id 0 closes the connection
subject: broker
matrix:
  packet:
    publish-qos1: { publish: { topic: $ns/a, qos: 1 } }
    publish-qos2: { publish: { topic: $ns/a, qos: 2 } }
    subscribe: { subscribe: { filter: $ns/a } }
    unsubscribe: { unsubscribe: { filter: $ns/a } }
steps:
  - cam: connect
  - cam: { reject: { twin: $packet, with: { id: 0 } } }
    checks: { 3.1.1: MQTT-2.3.1-1, 5: MQTT-2.2.1-3 }
---
name: publish
title: The acknowledgements of a QoS $qos PUBLISH repeat its id $id
subject: broker
needs: qos$qos
matrix: { qos: [1, 2], id: [1, 255, 256, 4660, 32768, 65535] }
let: { rule: { 3.1.1: MQTT-2.3.1-6, 5: MQTT-2.2.1-5 } }
steps:
  - cam: connect
  - cam: { send: { publish: { id: $id, topic: $ns/a, qos: $qos } } }
  - cam: { expect: { any_of: [puback, pubrec] } }
    as: answer
  - assert: { answer.id: $id }
    checks: $rule
  - when: $(qos == 2)
    steps:
      - cam: { send: { pubrel: { id: $id } } }
      - cam: { expect: pubcomp }
        as: answer
      - assert: { answer.id: $id }
        checks: { 3.1.1: section 3.7.2, 5: MQTT-2.2.1-5 }
---
name: subscribe
title: SUBACK and UNSUBACK repeat the id $id
subject: broker
matrix: { id: [1, 255, 256, 4660, 32768, 65535] }
steps:
  - cam: connect
  - cam: { send: { subscribe: { id: $id, filter: $ns/a } } }
  - cam: { expect: suback }
    as: suback
  - assert: { suback.id: $id }
    checks: { 3.1.1: MQTT-2.3.1-7, 5: MQTT-2.2.1-6 }
  - cam: { send: { unsubscribe: { id: $id, filter: $ns/a } } }
  - cam: { expect: unsuback }
    as: unsuback
  - assert: { unsuback.id: $id }
    checks: { 3.1.1: MQTT-2.3.1-7, 5: MQTT-2.2.1-6 }
---
name: none-at-qos0
title: A QoS 1 message that is forwarded at QoS 0 loses its id
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/a, qos: 0 } }
  - cam: connect
  - cam: { publish: { id: 0x0041, topic: $ns/a, payload: plain, qos: 1 } }
  - panel: { expect: { publish: { qos: 0 } } }
    as: message
  # An id would be read as the start of the payload.
  - assert: { message.payload: plain }
    checks: { 3.1.1: MQTT-2.3.1-5, 5: MQTT-2.2.1-2 }
---
name: distinct
title: QoS $qos messages in flight have different ids, though their publishers used the same
subject: broker
matrix: { qos: [1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/a, qos: $qos } }
  - cam: connect
  - gate: connect
  - cam: { publish: { id: 1, topic: $ns/a, payload: cam, qos: $qos } }
  - panel: { expect: { publish: { qos: $qos } } }
    as: first
  - gate: { publish: { id: 1, topic: $ns/a, payload: gate, qos: $qos } }
  - panel: { expect: { any_of: [{ publish: { payload: gate } }, { silence: 2s }] } }
    as: second
  - skip: The broker keeps one message in flight at a time.
    when: $(second.type != 'publish')
  - assert: $(first.id != second.id and first.id != 0 and second.id != 0)
    checks: { 3.1.1: MQTT-2.3.1-4, 5: MQTT-2.2.1-4 }
---
name: distinct-after-resume
title: A new message does not take the id of one that was resent
subject: broker
steps:
  - panel: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - panel: { subscribe: { filter: $ns/a, qos: 1 } }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: old, qos: 1 } }
  - panel: { expect: publish }
    as: first
  - panel: reset
  - panel: { connect: { clean: false } }
  - panel: { expect: { publish: { payload: old } } }
    as: again
  - assert: { again.id: $first.id }
    checks: { 3.1.1: MQTT-2.3.1-4, 5: section 2.2.1 }
  - cam: { publish: { topic: $ns/a, payload: new, qos: 1 } }
  - panel: { expect: { any_of: [{ publish: { payload: new } }, { silence: 2s }] } }
    as: second
  - assert: $(second.id != first.id)
    when: $(second.type == 'publish')
    checks: { 3.1.1: MQTT-2.3.1-4, 5: MQTT-2.2.1-4 }
---
name: both-directions
title: A client may use the id of a QoS $qos message that is in flight towards it
subject: broker
matrix: { qos: [1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/out }
  - cam: connect
  - cam: { subscribe: { filter: $ns/in, qos: $qos } }
  - panel: { publish: { topic: $ns/in, qos: $qos } }
  - cam: { expect: publish }
    as: incoming
  - cam: { publish: { id: $incoming.id, topic: $ns/out, payload: crossed, qos: $qos } }
    checks: { 3.1.1: section 2.3.1, 5: section 2.2.1 }
  - panel: { receive: { payload: crossed } }
    checks: { 3.1.1: section 2.3.1, 5: section 2.2.1 }
---
name: reused
title: An id is free again for any packet once it was acknowledged
subject: broker
let: { rule: { 3.1.1: section 2.3.1, 5: section 2.2.1 } }
steps:
  - panel: connect
  - panel: { subscribe: $ns/a }
  - cam: connect
  - cam: { subscribe: { id: 7, filter: $ns/b } }
  - cam: { publish: { id: 7, topic: $ns/a, payload: one, qos: 1 } }
    checks: $rule
  - panel: { receive: { payload: one } }
    checks: $rule
  - cam: { unsubscribe: { id: 7, filter: $ns/b } }
    checks: $rule
  - cam: { publish: { id: 7, topic: $ns/a, payload: two, qos: 1 } }
    checks: $rule
  - panel: { receive: { payload: two } }
    checks: $rule
