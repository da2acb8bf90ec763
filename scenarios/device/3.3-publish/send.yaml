name: flags
title: A message at QoS $qos with retain $retain has those flags and no DUP
subject: device
matrix: { qos: [0, 1, 2], retain: [false, true] }
steps:
  - device: online
  - device: { publish: { topic: $ns/motion, payload: seen, qos: $qos, retain: $retain } }
  - broker: { expect: { publish: { topic: $ns/motion, payload: seen } } }
    as: sent
    checks: section 3.3
  - assert: { sent.qos: 0, sent.dup: false }
    when: $(qos == 0)
    checks: MQTT-4.3.1-1
  - assert: { sent.qos: 1, sent.dup: false }
    when: $(qos == 1)
    checks: { 3.1.1: MQTT-4.3.2-1, 5: MQTT-4.3.2-2 }
  - assert: { sent.qos: 2, sent.dup: false }
    when: $(qos == 2)
    checks: { 3.1.1: MQTT-4.3.3-1, 5: MQTT-4.3.3-2 }
  - assert: { sent.retain: $retain }
    checks: section 3.3.1.3
  - device: { expect: ok }
---
name: no-id-at-qos0
title: A QoS 0 message has no packet id, even after one that had
subject: device
steps:
  - device: online
  - device: { publish: { topic: $ns/motion, payload: seen, qos: 1 } }
  - broker: { expect: publish }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: seen } }
  # An id would be read as the start of the payload.
  - broker: { expect: { publish: { qos: 0, payload: seen } } }
    checks: { 3.1.1: MQTT-2.3.1-5, 5: MQTT-2.2.1-2 }
---
name: topics
title: Topics are sent as they were given
subject: device
steps:
  - device: online
  - for: { topic: [/, /$ns, $ns/, $ns//a, $ns/Front Door, $ns/A/a] }
    steps:
      - device: { publish: { topic: $topic, payload: seen } }
      - broker: { expect: { publish: { topic: $topic } } }
        checks: section 4.7.3
---
name: longest-topic
title: A topic of 65,535 bytes is sent whole
subject: device
let:
  message: { topic: { pad: $ns/, to: 65535 }, payload: seen }
steps:
  - device: online
  - device: { publish: $message }
  - broker: { expect: { publish: $message } }
    checks: section 4.7.3
---
name: properties
title: A message's properties are sent as they were given
subject: device
mqtt: 5
needs: properties
let:
  message:
    topic: $ns/motion
    payload: seen
    qos: 1
    properties:
      payload_format: 1
      message_expiry: 4294967295
      content_type: text/plain
      response_topic: $ns/answer
      correlation_data: { hex: "00 ff" }
      user: [[zone, b], [zone, a], [empty, ""]]
steps:
  - device: online
  - device: { publish: $message }
  - broker: { expect: { publish: $message } }
    checks: section 3.3.2.3
