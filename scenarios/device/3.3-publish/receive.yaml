name: answers
title: A message at QoS $qos gets the answer that its QoS calls for
subject: device
mode: [agent, release]
tags: [smoke]
matrix: { qos: [1, 2] }
steps:
  - device: online
  - broker: { send: { publish: { topic: $device.topic, payload: hello, qos: $qos, id: 7 } } }
  - broker: { expect: { any_of: [puback, pubrec] } }
    as: answer
    checks: MQTT-3.3.4-1
  - assert: { answer.type: "$(if(qos == 1, 'puback', 'pubrec'))" }
    checks: MQTT-3.3.4-1
---
name: qos0-unanswered
title: A message at QoS 0 gets no answer
subject: device
mode: [agent, release]
needs: qos1
steps:
  - device: online
  - broker: { send: { publish: { topic: $device.topic, payload: hello } } }
  - broker: { send: { publish: { topic: $device.topic, payload: marker, qos: 1, id: 7 } } }
  - broker: { expect: { any_of: [puback, pubrec] } }
    as: first
  - assert: { first.id: 7 }
    checks: MQTT-3.3.4-1
---
name: unwanted
title: A message at QoS $qos that matches no subscription is acknowledged too
subject: device
mode: [agent, release]
matrix: { qos: [1, 2] }
steps:
  - device: online
  - broker: { send: { publish: { topic: $ns/unasked, payload: hello, qos: $qos, id: 7 } } }
  - broker: { expect: { any_of: [{ puback: { id: 7 } }, { pubrec: { id: 7 } }] } }
    checks: MQTT-4.5.0-2
---
name: payloads
title: Empty and binary payloads at QoS $qos reach the application unchanged
subject: device
matrix: { qos: [0, 1, 2] }
needs: binary
steps:
  - device: online
  - for: { payload: ["", { hex: "00" }, { hex: "ff c0 00 0d 0a 30" }] }
    steps:
      - broker: { publish: { topic: $device.topic, payload: $payload, qos: $qos } }
      - device: { expect: { message: { topic: $device.topic, payload: $payload } } }
        checks: section 3.3.3
---
name: flags
title: The application is told a message's QoS and retain flag
subject: device
needs: message_flags
steps:
  - device: online
  - for: { qos: [0, 1] }
    steps:
      - for: { retain: [true, false] }
        steps:
          - broker: { publish: { topic: $device.topic, payload: hello, qos: $qos, retain: $retain } }
          - device: { expect: { message: { qos: $qos, retain: $retain } } }
            checks: section 3.3.1
---
name: properties
title: A message with every property is taken, and the application gets them
subject: device
mqtt: 5
mode: [agent, release]
needs: qos1
let:
  properties:
    payload_format: 1
    content_type: text/plain
    response_topic: $ns/answer
    correlation_data: { hex: "00 ff" }
    user: [[zone, b], [zone, a]]
    message_expiry: 60
steps:
  - device: online
  - broker: { publish: { topic: $device.topic, payload: hello, qos: 1, properties: $properties } }
    checks: section 3.3.2.3
  - device: { expect: { message: { payload: hello, properties: $properties } } }
    when: $(has('properties'))
    checks: section 3.3.2.3
