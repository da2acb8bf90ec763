# Each answer is first sent as it should be, and then with its flaw. A 3.1.1 client must close, and a 5.0 client should.
name: connack
title: The client closes on a CONNACK with $flaw.name
subject: device
matrix:
  flaw:
    a-header-flag: { rule: MQTT-2.2.2-2, fields: { flags: 1 } }
    a-reserved-bit: { rule: MQTT-4.8.0-1, fields: { ack_flags: 2 } }
steps:
  - device: online
  - broker: reset
  - device: { expect: lost }
  - device: connect
  - broker: { expect: connect }
  - broker: { send: { connack: $flaw.fields } }
  - broker: { expect: close }
    within: 1s
    checks: { 3.1.1: $flaw.rule, 5: section 4.13.1 }
    should: $(level == 5)
---
name: suback
title: The client closes on a SUBACK with $flaw.name
subject: device
matrix:
  flaw:
    a-header-flag: { rule: MQTT-2.2.2-2, flags: 2, code: 0 }
    an-undefined-code: { rule: MQTT-4.8.0-1, flags: 0, code: 3 }
steps:
  - device: online
  - broker: { serve: false }
  - device: { subscribe: { filter: $ns/config } }
  - broker: { grant: { flags: $flaw.flags, code: $flaw.code } }
  - broker: { expect: close }
    within: 1s
    checks: { 3.1.1: $flaw.rule, 5: section 4.13.1 }
    should: $(level == 5)
---
name: unsuback
title: The client closes on an UNSUBACK with a header flag
subject: device
needs: unsubscribe
steps:
  - device: online
  - device: { subscribe: { filter: $ns/config } }
  - broker: { expect: subscribe }
  - device: { expect: ok }
  - device: { unsubscribe: { filter: $ns/config } }
  - broker: { expect: unsubscribe }
  - device: { expect: ok }
  - broker: { serve: false }
  - device: { unsubscribe: { filter: $device.topic } }
  - broker: { grant: { flags: 2 } }
  - broker: { expect: close }
    within: 1s
    checks: { 3.1.1: MQTT-2.2.2-2, 5: section 4.13.1 }
    should: $(level == 5)
---
name: publish
title: The client closes on a $ack.name with a header flag
subject: device
matrix:
  ack: { puback: { qos: 1 }, pubrec: { qos: 2 }, pubcomp: { qos: 2 } }
steps:
  - device: online
  - device: { publish: { topic: $ns/motion, payload: "1", qos: $ack.qos } }
  - broker: { expect: publish }
  - broker: { expect: pubrel }
    when: $(ack.qos == 2)
  - device: { expect: ok }
  - broker: { withhold: $ack.name }
  - device: { publish: { topic: $ns/motion, payload: "2", qos: $ack.qos } }
  - broker: { expect: publish }
    as: message
  - broker: { send: { puback: { id: $message.id, flags: 2 } } }
    when: $(ack.name == 'puback')
  - broker: { send: { pubrec: { id: $message.id, flags: 2 } } }
    when: $(ack.name == 'pubrec')
  - when: $(ack.name == 'pubcomp')
    steps:
      - broker: { expect: pubrel }
      - broker: { send: { pubcomp: { id: $message.id, flags: 2 } } }
  - broker: { expect: close }
    within: 1s
    checks: { 3.1.1: MQTT-2.2.2-2, 5: section 4.13.1 }
    should: $(level == 5)
---
name: pubrel
title: The device closes on a PUBREL without its header flag
subject: device
mode: [agent, release]
needs: qos2
steps:
  - device: online
  - broker: { publish: { topic: $device.topic, qos: 2, id: 1 } }
  - broker: { withhold: pubrel }
  - broker: { send: { publish: { topic: $device.topic, qos: 2, id: 2 } } }
  - broker: { await: { pubrec: { id: 2 } } }
  - broker: { send: { pubrel: { id: 2, flags: 0 } } }
  - broker: { expect: close }
    checks: { 3.1.1: MQTT-2.2.2-2, 5: section 4.13.1 }
    should: $(level == 5)
---
name: pingresp
title: The client closes on a PINGRESP with a header flag
subject: device
needs: ping
steps:
  - device: online
  - device: ping
  - broker: { expect: pingreq }
  - device: { expect: ok }
  - broker: { withhold: pingresp }
  - device: ping
  - broker: { expect: pingreq }
  - broker: { send: { pingresp: { flags: 1 } } }
  - broker: { expect: close }
    within: 1s
    checks: { 3.1.1: MQTT-2.2.2-2, 5: section 4.13.1 }
    should: $(level == 5)
