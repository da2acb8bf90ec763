name: one
title: Under a Receive Maximum of 1, each QoS $qos message waits until the one before it is settled
subject: broker
mqtt: 5
matrix: { qos: [1, 2] }
steps:
  - panel: { connect: { properties: { receive_maximum: 1 } } }
  - panel: { subscribe: { filter: $ns/motion, qos: $qos } }
  - cam: connect
  - for: { n: 1..3 }
    steps:
      - cam: { publish: { topic: $ns/motion, payload: $n, qos: $qos } }
  - panel: { expect: { publish: { payload: "1" } } }
    as: message
    checks: MQTT-4.9.0-1
  - for: { n: 2..3 }
    steps:
      # PUBREC alone gives no quota back.
      - when: $(qos == 2)
        steps:
          - panel: { send: { pubrec: { id: $message.id } } }
          - panel: { expect: pubrel }
      - panel: { expect: { silence: 300ms } }
        checks: [MQTT-3.3.4-9, MQTT-4.9.0-2]
      - panel: { send: { puback: { id: $message.id } } }
        when: $(qos == 1)
      - panel: { send: { pubcomp: { id: $message.id } } }
        when: $(qos == 2)
      - panel: { expect: { publish: { payload: $n } } }
        as: message
        checks: section 4.9
---
# The broker may send fewer than it is allowed to.
name: several
title: Under a Receive Maximum of $maximum, no more messages of QoS 1 and 2 together are in flight ($route)
subject: broker
mqtt: 5
matrix: { maximum: [2, 5], route: [live, queued, resent] }
let:
  session: { clean: false, properties: { session_expiry: 60 } }
  limited: { clean: false, properties: { session_expiry: 60, receive_maximum: $maximum } }
steps:
  # The quota belongs to the connection, so that of an earlier one does not count.
  - panel: { connect: "$(if(route == 'live', limited, session))" }
  - panel: { subscribe: { filter: $ns/motion, qos: 2 } }
  - panel: disconnect
    when: $(route == 'queued')
  - cam: connect
  - for: { n: 0..$maximum }
    steps:
      - cam: { publish: { topic: $ns/motion, payload: $n, qos: $(1 + n % 2) } }
  - when: $(route == 'resent')
    steps:
      - panel: { expect: publish }
      - panel: ping
      - panel: reset
  - panel: { connect: $limited }
    when: $(route != 'live')
  - panel: { expect: publish }
    checks: MQTT-4.9.0-1
  - let: { flying: 1 }
  - for: { n: 1..$maximum }
    steps:
      - panel: { expect: { any_of: [publish, { silence: 300ms }] } }
        as: next
      - let: { flying: $(flying + (next.type == 'publish')) }
  - assert: { flying: { max: $maximum } }
    checks: [MQTT-3.3.4-9, MQTT-4.9.0-1, MQTT-4.9.0-2]
---
name: refusal
title: A $ack.name with a failure code gives the quota back
subject: broker
mqtt: 5
matrix: { ack: { PUBACK: { qos: 1 }, PUBREC: { qos: 2 }, PUBCOMP: { qos: 2 } } }
steps:
  - panel: { connect: { properties: { receive_maximum: 1 } } }
  - panel: { subscribe: { filter: $ns/motion, qos: $ack.qos } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: $ack.qos } }
  - cam: { publish: { topic: $ns/motion, payload: "2", qos: $ack.qos } }
  - panel: { expect: { publish: { payload: "1" } } }
    as: first
  - panel: { send: { puback: { id: $first.id, code: 0x80 } } }
    when: $(ack.name == 'PUBACK')
  - panel: { send: { pubrec: { id: $first.id, code: 0x80 } } }
    when: $(ack.name == 'PUBREC')
  - when: $(ack.name == 'PUBCOMP')
    steps:
      - panel: { send: { pubrec: { id: $first.id } } }
      - panel: { expect: pubrel }
      - panel: { send: { pubcomp: { id: $first.id, code: 0x92 } } }
  - panel: { receive: { payload: "2" } }
    checks: section 4.9
---
name: qos0
title: QoS 0 messages use up no quota
subject: broker
mqtt: 5
steps:
  - panel: { connect: { properties: { receive_maximum: 1 } } }
  - panel: { subscribe: { filter: $ns/motion, qos: 1 } }
  - cam: connect
  - for: { qos: [0, 0, 1] }
    steps:
      - cam: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }
      - panel: { expect: { publish: { qos: $qos } } }
        checks: section 4.9
---
name: other-packets
title: With no quota left and a message waiting, the broker still answers $request
subject: broker
mqtt: 5
matrix: { request: [PINGREQ, SUBSCRIBE, UNSUBSCRIBE, PUBLISH, PUBREC] }
let: { rules: [MQTT-3.3.4-10, MQTT-4.9.0-3] }
steps:
  - panel: { connect: { properties: { receive_maximum: 1 } } }
  - panel: { subscribe: { filter: $ns/motion, qos: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 2 } }
  - cam: { publish: { topic: $ns/motion, payload: "2", qos: 2 } }
  - panel: { expect: publish }
    as: first
  - panel: ping
    when: $(request == 'PINGREQ')
    checks: $rules
  - panel: { subscribe: $ns/status }
    when: $(request == 'SUBSCRIBE')
    checks: $rules
  - panel: { unsubscribe: $ns/motion }
    when: $(request == 'UNSUBSCRIBE')
    checks: $rules
  - panel: { publish: { topic: $ns/command, payload: snap, qos: 2 } }
    when: $(request == 'PUBLISH')
    checks: $rules
  - when: $(request == 'PUBREC')
    steps:
      - panel: { send: { pubrec: { id: $first.id } } }
      - panel: { expect: pubrel }
        checks: $rules
---
# Only QoS 2 lets a client keep messages unsettled: it holds back each PUBREL.
name: of-broker
title: A client may have the broker's Receive Maximum of messages unsettled, and is closed for one more
subject: broker
mqtt: 5
needs: qos2
steps:
  - skip: The broker's Receive Maximum is above 1,024.
    when: "$(min(broker.receive_maximum, 65535) > 1024)"
  - cam: connect
  - for: { id: 1..$broker.receive_maximum }
    steps:
      - cam: { send: { publish: { topic: $ns/motion, payload: $id, qos: 2, id: $id } } }
      - cam: { expect: { pubrec: { id: $id, code: { max: 0x7f } } } }
        checks: section 3.2.2.3.3
  - cam: { reject: { twin: pingreq, bad: { publish: { topic: $ns/motion, payload: more, qos: 2, id: 2000 } } } }
    checks: MQTT-3.3.4-7
