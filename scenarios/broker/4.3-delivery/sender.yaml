name: first
title: A QoS $qos message first goes out with that QoS, an id, and no DUP
subject: broker
matrix: { qos: [1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: $qos } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }
  - panel: { receive: { payload: "1", qos: $qos } }
    as: message
  - assert: { message.dup: false }
    checks:
      3.1.1: "$(if(qos == 1, 'MQTT-4.3.2-1', 'MQTT-4.3.3-1'))"
      5: "$(if(qos == 1, 'MQTT-4.3.2-2', 'MQTT-4.3.3-2'))"
---
name: release
title: PUBREC is answered by a PUBREL with the message's id, and not before
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 2 } }
  - panel: { expect: { publish: { qos: 2 } } }
    as: message
  - panel: { expect: { silence: 200ms } }
    checks: section 4.3.3
  - panel: { send: { pubrec: { id: $message.id } } }
  - panel: { expect: { pubrel: { id: $message.id } } }
    checks: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-4 }
---
name: no-release
title: A PUBREC that refuses gets no PUBREL
subject: broker
mqtt: 5
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 2 } }
  - panel: { expect: { publish: { qos: 2 } } }
    as: message
  - panel: { send: { pubrec: { id: $message.id, code: 0x80 } } }
  - panel: { expect: nothing }
    checks: section 4.3.3
---
# The broker may also close on the stray acknowledgement. Either way it still owes the message.
name: other-id
title: A $stage.name for another id does not settle the message
subject: broker
tags: [dup-retry]
matrix:
  stage:
    PUBACK: { qos: 1, rule: { 3.1.1: MQTT-4.3.2-1, 5: MQTT-4.3.2-3 } }
    PUBREC: { qos: 2, rule: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-3 } }
    PUBCOMP: { qos: 2, rule: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-5 } }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - cam: connect
  # The control: with no stray acknowledgement the broker resends, so only that can be why it does not below.
  - twin: { connect: $session }
  - twin: { subscribe: { filter: $ns/control, qos: $stage.qos } }
  - cam: { publish: { topic: $ns/control, payload: "0", qos: $stage.qos } }
  - twin: { expect: publish }
    as: control
  - when: $(stage.name == 'PUBCOMP')
    steps:
      - twin: { send: { pubrec: { id: $control.id } } }
      - twin: { expect: pubrel }
  - twin: reset
  - twin: { connect: $session }
  - twin: { expect: "$(if(stage.name == 'PUBCOMP', 'pubrel', 'publish'))" }
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: $stage.qos } }
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: $stage.qos } }
  - panel: { expect: publish }
    as: message
  - let: { other: { id: $(message.id % 65535 + 1) } }
  - panel: { send: { puback: $other } }
    when: $(stage.name == 'PUBACK')
  - panel: { send: { pubrec: $other } }
    when: $(stage.name == 'PUBREC')
  - when: $(stage.name == 'PUBCOMP')
    steps:
      - panel: { send: { pubrec: { id: $message.id } } }
      - panel: { expect: pubrel }
      - panel: { send: { pubcomp: $other } }
  - panel: { send: pingreq }
  - panel: { expect: { any_of: [pingresp, close] } }
  - panel: reset
  - panel: { connect: $session }
    answer: { session_present: true }
  - panel: { expect: { publish: { payload: "1" } } }
    when: $(stage.name != 'PUBCOMP')
    checks: $stage.rule
  - panel: { expect: { pubrel: { id: $message.id } } }
    when: $(stage.name == 'PUBCOMP')
    checks: $stage.rule
