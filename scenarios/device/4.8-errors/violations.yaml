# A 3.1.1 client must close on each of these, and a 5.0 client should.
name: publish
title: The device closes on a PUBLISH with $flaw.name
subject: device
mode: [agent, release]
needs: qos1
matrix:
  flaw:
    qos-3: { rule: MQTT-3.3.1-4, with: { qos: 3 } }
    id-0: { rule: MQTT-4.8.0-1, with: { id: 0 } }
    dup-at-qos-0: { rule: MQTT-4.8.0-1, with: { qos: 0, dup: true } }
    a-wildcard: { rule: MQTT-4.8.0-1, with: { topic: $ns/+ } }
    no-topic: { rule: MQTT-4.8.0-1, with: { topic: "" } }
steps:
  - device: online
  - broker: { reject: { twin: { publish: { topic: $device.topic, payload: hello, qos: 1 } }, with: $flaw.with } }
    checks: { 3.1.1: $flaw.rule, 5: section 4.13.1 }
---
name: packet
title: The device closes on $flaw.name
subject: device
mode: [agent, release]
matrix:
  flaw:
    packet-type-0: { packet: { hex: "00 00" } }
    an-auth-unasked: { packet: { hex: "f0 00" } }
    a-second-connack: { packet: connack }
    a-subscribe: { packet: { subscribe: { id: 1, filter: $ns/config } } }
    a-length-of-five-bytes: { packet: { hex: "30 ff ff ff ff 01" } }
    a-topic-longer-than-its-packet: { packet: { hex: "30 04 00 09 61 62" } }
steps:
  - device: online
  - broker: { reject: { twin: { publish: { topic: $device.topic, payload: hello } }, bad: $flaw.packet } }
    within: 2s
    checks: { 3.1.1: MQTT-4.8.0-1, 5: section 4.13.1 }
---
name: properties
title: The device should close on a PUBLISH with $flaw.name
subject: device
mqtt: 5
mode: [agent, release]
matrix:
  flaw:
    a-property-twice: { with: { properties: { content_type: [text/plain, text/plain] } } }
    a-property-of-connect: { with: { properties: { session_expiry: 1 } } }
    an-unknown-property: { with: { properties: { raw: { hex: "7f 00" } } } }
    subscription-id-0: { with: { properties: { subscription_id: 0 } } }
    properties-longer-than-the-packet: { with: { properties_length: 100 } }
steps:
  - device: online
  - broker:
      reject:
        twin: { publish: { topic: $device.topic, payload: hello, properties: { content_type: text/plain } } }
        with: $flaw.with
    checks: section 4.13.1
---
name: reason
title: The device should say why it closes on a malformed packet
subject: device
mqtt: 5
mode: [agent, release]
steps:
  - device: online
  - broker: { reject: { twin: { publish: { topic: $device.topic } }, with: { flags: 6, id: 1 } } }
    as: end
    checks: section 4.13.1
  - assert: { end.code: 0x81 }
    checks: section 4.13.1
    should: true
---
name: beyond-memory
title: A message that the device may be unable to hold is acknowledged, or the connection is closed
subject: device
mqtt: 3.1.1
mode: [agent, release]
needs: qos1
matrix:
  large:
    topic: { topic: 65535, payload: 0 }
    payload: { topic: 20, payload: 300000 }
steps:
  - device: online
  - broker: { publish: { topic: $device.topic, qos: 1 } }
  - broker:
      send:
        publish: { topic: { pad: $ns/, to: $large.topic }, payload: { pattern: $large.payload }, qos: 1, id: 7 }
    invalid: true
  - broker: { expect: { any_of: [{ puback: { id: 7 } }, close] } }
    within: 10s
    checks: MQTT-4.8.0-2
