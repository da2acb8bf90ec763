# A broker chooses the member freely. So the first is alone when the message comes, and the other joins after.
name: qos
title: A QoS $published message reaches a member that was granted QoS $granted at the lower of the two
subject: broker
mqtt: 5
matrix: { published: [0, 1, 2], granted: [0, 1, 2] }
steps:
  # The group is begun by a member with another QoS.
  - founder: connect
  - founder: { subscribe: { filter: $share/group/$ns/a, qos: $((granted + 1) % 3) } }
  - member: connect
  - member: { subscribe: { filter: $share/group/$ns/a, qos: $granted } }
  - founder: { unsubscribe: $share/group/$ns/a }
  - founder: { publish: { topic: $ns/a, qos: $published } }
  - member: receive
    as: message
  - assert: { message.qos: "$(min(published, granted))" }
    checks: MQTT-4.8.2-3
---
name: qos2-resumed
title: A QoS 2 delivery that broke off before $stage is finished with the same member
subject: broker
mqtt: 5
matrix: { stage: [pubrec, pubcomp] }
steps:
  - one: { connect: { properties: { session_expiry: 60 } } }
  - one: { subscribe: { filter: $share/group/$ns/a, qos: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: once, qos: 2 } }
  - one: { expect: publish }
    as: message
  - when: $(stage == 'pubcomp')
    steps:
      - one: { send: { pubrec: { id: $message.id } } }
      - one: { expect: pubrel }
  - other: connect
  - other: { subscribe: { filter: $share/group/$ns/a, qos: 2 } }
  - one: reset
  - other: { receive: nothing }
    checks: MQTT-4.8.2-4
  - one: { connect: { clean: false } }
  - one: { receive: { id: $message.id, payload: once } }
    when: $(stage == 'pubrec')
    checks: MQTT-4.8.2-4
  - one: { expect: { pubrel: { id: $message.id } } }
    when: $(stage == 'pubcomp')
    checks: MQTT-4.8.2-4
---
name: qos2-abandoned
title: A QoS 2 message goes to no other member when the session ends $how
subject: broker
mqtt: 5
matrix: { how: [with-its-connection, by-a-clean-start] }
steps:
  - one: { connect: { properties: { session_expiry: "$(if(how == 'by-a-clean-start', 60, 0))" } } }
  - one: { subscribe: { filter: $share/group/$ns/a, qos: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: once, qos: 2 } }
  - one: { expect: publish }
  - other: connect
  - other: { subscribe: { filter: $share/group/$ns/a, qos: 2 } }
  - one: reset
  - one: { connect: { clean: true } }
  - other: { receive: { nothing: { from: cam, topic: $ns/a, qos: 2, quiet: 150ms } } }
    checks: MQTT-4.8.2-5
---
name: qos1-passed-on
title: A QoS 1 message goes to another member when the session ends
subject: broker
mqtt: 5
steps:
  - one: connect
  - one: { subscribe: { filter: $share/group/$ns/a, qos: 1 } }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: orphan, qos: 1 } }
  - one: { expect: publish }
  - other: connect
  - other: { subscribe: { filter: $share/group/$ns/a, qos: 1 } }
  - one: reset
  - other: { receive: { payload: orphan } }
    checks: section 4.8.2
    should: true
---
name: refused
title: A QoS $qos message that a member refuses with $code goes to no other
subject: broker
mqtt: 5
matrix: { qos: [1, 2], code: [0x80, 0x97] }
steps:
  - one: connect
  - one: { subscribe: { filter: $share/group/$ns/a, qos: $qos } }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: unwanted, qos: $qos } }
  - one: { expect: publish }
    as: message
  - other: connect
  - other: { subscribe: { filter: $share/group/$ns/a, qos: $qos } }
  - one: { send: { puback: { id: $message.id, code: $code } } }
    when: $(qos == 1)
  - one: { send: { pubrec: { id: $message.id, code: $code } } }
    when: $(qos == 2)
  - one: ping
  # A broker that still held the message would pass it on now at the latest.
  - one: disconnect
  - other: { receive: { nothing: { from: cam, topic: $ns/a, qos: $qos, quiet: 150ms } } }
    checks: MQTT-4.8.2-6
