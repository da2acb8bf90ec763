name: topic
title: The device closes on a topic with $flaw.name in it
subject: device
mode: [agent, release]
matrix:
  flaw:
    overlong-form: { bytes: c0 af, rule: MQTT-1.5.3-1 }
    surrogate: { bytes: ed a0 80, rule: MQTT-1.5.3-1 }
    unfinished-character: { bytes: e9 96, rule: MQTT-1.5.3-1 }
    code-point-too-high: { bytes: f4 90 80 80, rule: MQTT-1.5.3-1 }
    u0000: { bytes: "00", rule: MQTT-1.5.3-2 }
steps:
  - device: online
  - broker:
      reject:
        twin: { publish: { topic: $device.topic/é門📷 } }
        with: { topic: { join: [$device.topic/, { hex: $flaw.bytes }] } }
    checks: { 3.1.1: $flaw.rule, 5: section 1.5.4 }
---
name: property
title: The device should close on ill-formed UTF-8 in a $field.name
subject: device
mqtt: 5
mode: [agent, release]
matrix:
  field:
    content-type: { good: { content_type: é }, bad: { content_type: { hex: c3 } } }
    response-topic: { good: { response_topic: é }, bad: { response_topic: { hex: c3 } } }
    user-key: { good: { user: [[é, a]] }, bad: { user: [[{ hex: c3 }, a]] } }
    user-value: { good: { user: [[a, é]] }, bad: { user: [[a, { hex: c3 }]] } }
steps:
  - device: online
  - broker:
      reject:
        twin: { publish: { topic: $device.topic, properties: $field.good } }
        with: { properties: $field.bad }
    checks: section 1.5.4
