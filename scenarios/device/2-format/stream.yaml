# TCP keeps no packet borders, so one read is not one packet.
name: merged
title: Three messages in one write are each taken
subject: device
mode: [agent, release]
tags: [smoke]
needs: qos1
steps:
  - device: online
  - broker:
      send:
        - publish: { topic: $device.topic, payload: one }
        - publish: { topic: $device.topic, payload: "" }
        - publish: { topic: $device.topic, payload: three, qos: 1, id: 3 }
  - broker: { expect: { puback: { id: 3 } } }
    checks: section 4.2
  - for: { payload: [one, "", three] }
    when: $(has('agent'))
    steps:
      - device: { expect: { message: { payload: $payload } } }
        checks: section 4.2
---
name: behind-connack
title: A message in the same write as the CONNACK is taken
subject: device
mode: [agent, release]
needs: qos1
steps:
  - device: connect
  - broker: { expect: connect }
  - broker: serve
  - broker: { send: [connack, { publish: { topic: $ns/command, payload: snap, qos: 1, id: 1 } }] }
  - broker: { expect: { puback: { id: 1 } } }
    checks: section 4.2
---
name: split-publish
title: A PUBLISH that is cut $cut.name is put together
subject: device
mode: [agent, release]
needs: qos1
matrix:
  cut:
    after-the-type: { at: 1 }
    in-the-length: { at: 2 }
    after-the-length: { at: 3 }
    in-the-topic-length: { at: 4 }
    before-the-topic: { at: 5 }
    in-the-topic: { at: 6 }
    before-the-id: { past_topic: 0 }
    in-the-id: { past_topic: 1 }
    after-the-id: { past_topic: 2 }
    in-the-payload: { past_topic: 50 }
steps:
  - device: online
  - let: { at: "$(if(cut.at == null, 5 + device.topic.length + cut.past_topic, cut.at))" }
  - broker: { send: { publish: { topic: $device.topic, payload: { pattern: 128 }, qos: 1, id: 0x0102 } } }
    split: [$at]
    gap: 80ms
  - broker: { expect: { puback: { id: 0x0102 } } }
    checks: section 4.2
  - device: { expect: { message: { topic: $device.topic, payload: { pattern: 128 } } } }
    when: $(has('agent'))
    checks: section 4.2
---
name: split-answers
title: CONNACK, SUBACK and PUBACK are put together from single bytes
subject: device
steps:
  - device: connect
  - broker: { expect: connect }
  - broker: { send: connack }
    split: 1
    gap: 30ms
  - device: { expect: ok }
    checks: section 4.2
  - device: { subscribe: { filter: $ns/command } }
  - broker: { expect: subscribe }
    as: request
  - broker: { send: { suback: { id: $request.id, code: 0 } } }
    split: 1
    gap: 30ms
  - device: { expect: ok }
    checks: section 4.2
  - device: { publish: { topic: $ns/motion, qos: 1 } }
  - broker: { expect: publish }
    as: message
  - broker: { send: { puback: { id: $message.id } } }
    split: 1
    gap: 30ms
  - device: { expect: ok }
    checks: section 4.2
---
# Nothing follows that byte, so a client that waits for more before it looks again is left waiting.
name: last-byte
title: A PUBLISH at QoS $qos with a payload of $size bytes is taken when its last byte comes alone
subject: device
matrix: { qos: [0, 1], size: [0, 1, 1500] }
when: $(qos == 0 or size == 0)
steps:
  - device: online
  - let: { length: $(2 + device.topic.length + 2 * qos + (level - 4) + size) }
  - broker: { send: { publish: { topic: $device.topic, payload: { pattern: $size, seed: 200 }, qos: $qos } } }
    split: ["$(length + if(length < 128, 1, 2))"]
    gap: 80ms
  - device: { expect: { message: { topic: $device.topic, payload: { pattern: $size, seed: 200 } } } }
    checks: section 4.2
