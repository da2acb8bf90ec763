# A socket takes only part of a large write. The payloads never repeat, so a piece that is lost or doubled shows.
name: sizes
title: A payload of $kib KiB arrives whole at a broker that reads $reader
subject: device
matrix:
  kib: [2, 100, 1024, 2048]
  reader: [at-once, slowly, after-a-stall]
when: $(reader == 'at-once' or kib == 100 or kib == 1024)
let:
  payload: { pattern: $(kib * 1024), seed: 7 }
steps:
  - device: online
  - broker: { throttle: $(kib * 16) }
    when: $(reader == 'slowly')
  - broker: stall
    when: $(reader == 'after-a-stall')
  - device: { publish: { topic: $ns/picture, payload: $payload } }
  - when: $(reader == 'after-a-stall')
    steps:
      - wait: 700ms
      - broker: resume
  # A client may give up on a slow broker, if it says so.
  - device: { expect: ok }
    within: $(20 + kib / 50)s
    checks: advice waits-for-a-slow-reader
  - broker: { expect: { publish: { topic: $ns/picture, payload: $payload } } }
    within: $(20 + kib / 50)s
    checks: section 3.3.3
  - broker: resume
  - device: { publish: { topic: $ns/marker } }
  - broker: { await: { publish: { topic: $ns/marker } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
---
name: answer-while-sending
title: An acknowledgement is not written into the middle of a picture
subject: device
let:
  payload: { pattern: 300000, seed: 8 }
steps:
  - device: online
  - broker: stall
  - device: { publish: { topic: $ns/picture, payload: $payload, qos: 1 } }
  - wait: 200ms
  - broker: { send: { publish: { topic: $device.topic, payload: snap, qos: 1, id: 9 } } }
  - wait: 200ms
  - broker: resume
  - broker: { expect: { publish: { topic: $ns/picture, payload: $payload } } }
    within: 20s
    checks: section 3.3.3
  - broker: { expect: { puback: { id: 9 } } }
    checks: MQTT-3.3.4-1
---
name: camera
title: A picture from the sensor arrives as a JPEG of the length that was taken
subject: device
tags: [smoke]
needs: picture
snapshot: false
steps:
  - device: online
  - device: { picture: { topic: $ns/picture, qos: 1 } }
  - broker: { expect: { publish: { topic: $ns/picture, payload: { jpeg: true } } } }
    as: sent
    within: 15s
    measure: picture
    checks: section 3.3.3
  - device: { expect: ok }
    as: taken
  - assert: $(sent.payload.length == taken.length)
    checks: section 3.3.3
