name: resends
title: Messages are resent in the order in which they were first sent
subject: device
needs: [session, inflight]
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
  payloads: [one, two, three]
steps:
  - device: { connect: $lasting }
  - broker: accept
  - device: { expect: ok }
  - for: { payload: $payloads }
    steps:
      - device: { publish: { topic: $ns/motion, payload: $payload, qos: 1 } }
      - broker: { expect: { any_of: [publish, { silence: 3s }] } }
        as: sent
      - skip: The client holds a message until those before it are acknowledged.
        when: $(sent.type != 'publish' or sent.dup)
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - for: { payload: $payloads }
    steps:
      - broker: { receive: { topic: $ns/motion } }
        as: again
        checks: MQTT-4.4.0-1
      - assert: { again.payload: $payload }
        checks: MQTT-4.6.0-1
---
name: acknowledgements
title: Messages at QoS $qos are acknowledged in the order in which they came, not that of their ids
subject: device
mode: [agent, release]
matrix: { qos: [1, 2] }
steps:
  - device: online
    as: cam
  - skip: The device takes fewer than three messages at once.
    when: $(cam.properties.receive_maximum == 1 or cam.properties.receive_maximum == 2)
  - broker: { withhold: pubrel }
  - broker:
      send:
        - publish: { topic: $device.topic, payload: one, qos: $qos, id: 20 }
        - publish: { topic: $device.topic, payload: two, qos: $qos, id: 30 }
        - publish: { topic: $device.topic, payload: three, qos: $qos, id: 10 }
  - for: { id: [20, 30, 10] }
    steps:
      - broker: { expect: { any_of: [puback, pubrec] } }
        as: answer
      - assert: { answer.id: $id }
        when: $(qos == 1)
        checks: MQTT-4.6.0-2
      - assert: { answer.id: $id }
        when: $(qos == 2)
        checks: MQTT-4.6.0-3
---
name: releases
title: PUBRELs follow the order of the PUBRECs, not that of the messages
subject: device
needs: inflight
steps:
  - device: online
  - broker: { serve: false }
  - device: { publish: { topic: $ns/yard, qos: 2 } }
  - broker: { expect: publish }
    as: first
  - device: { publish: { topic: $ns/gate, qos: 2 } }
  - broker: { expect: { any_of: [publish, { silence: 3s }] } }
    as: second
  - skip: The client holds a message until those before it are acknowledged.
    when: $(second.type != 'publish' or second.dup)
  - broker: { send: [{ pubrec: { id: $second.id } }, { pubrec: { id: $first.id } }] }
  - broker: { expect: pubrel }
    as: released
  - broker: { expect: pubrel }
  - assert: { released.id: $second.id }
    checks: MQTT-4.6.0-4
