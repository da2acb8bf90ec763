# A broker may send a message at any time, so the next packet need not be the answer that the client awaits.
name: before-ack
title: A message before the $awaited.name is taken as a message, and the $awaited.name still counts
subject: device
tags: [smoke]
matrix:
  awaited:
    suback: { qos: null }
    unsuback: { qos: null }
    puback: { qos: 1 }
    pubrec: { qos: 2 }
    pubcomp: { qos: 2 }
steps:
  - device: online
  - when: $(awaited.name == 'unsuback')
    steps:
      - device: { subscribe: { filter: $ns/config } }
      - broker: { expect: subscribe }
      - device: { expect: ok }
  - broker: { withhold: $awaited.name }
  - device: { subscribe: { filter: $ns/config } }
    when: $(awaited.name == 'suback')
  - device: { unsubscribe: { filter: $ns/config } }
    when: $(awaited.name == 'unsuback')
  - device: { publish: { topic: $ns/motion, qos: $awaited.qos } }
    when: $(awaited.qos != null)
  - broker: { expect: { any_of: [subscribe, unsubscribe, publish] } }
    as: request
  - broker: { expect: pubrel }
    when: $(awaited.name == 'pubcomp')
  # Each side numbers its own packets, so the message may well have the request's id.
  - broker: { send: { publish: { topic: $device.topic, payload: between, qos: 1, id: $request.id } } }
  - broker: { send: { suback: { id: $request.id, code: 0 } } }
    when: $(awaited.name == 'suback')
  - broker: { send: { unsuback: { id: $request.id, code: 0 } } }
    when: $(awaited.name == 'unsuback')
  - broker: { send: { puback: { id: $request.id } } }
    when: $(awaited.name == 'puback')
  - broker: { send: { pubrec: { id: $request.id } } }
    when: $(awaited.name == 'pubrec')
  - broker: { send: { pubcomp: { id: $request.id } } }
    when: $(awaited.name == 'pubcomp')
  - device: { expect: ok }
    checks: { 3.1.1: section 2.3.1, 5: section 2.2.1 }
  - broker: { expect: { puback: { id: $request.id } } }
    checks: MQTT-4.5.0-2
  - device: { expect: { message: { payload: between } } }
    checks: section 4.5
---
name: before-pingresp
title: A message before the PINGRESP is taken as a message, and the connection goes on
subject: device
needs: qos1
snapshot: false
steps:
  - device: { online: { keepalive: "$(if(has('ping'), null, device.least_keepalive))" } }
  - broker: { withhold: pingresp }
  - device: ping
    when: $(has('ping'))
  - broker: { expect: pingreq }
    within: $(max(5, device.least_keepalive))s
  - broker: { send: [{ publish: { topic: $device.topic, payload: between, qos: 1, id: 7 } }, pingresp] }
  - broker: resume
  - broker: { expect: { puback: { id: 7 } } }
    checks: MQTT-4.5.0-2
  - broker: { publish: { topic: $device.topic, payload: after } }
  - for: { payload: [between, after] }
    steps:
      - device: { expect: { message: { payload: $payload } } }
        checks: section 4.5
---
name: retained-before-suback
title: A message on the new subscription that comes before its SUBACK reaches the application
subject: device
steps:
  - device: online
  - broker: { serve: false }
  - device: { subscribe: { filter: $ns/config } }
  - broker: { expect: subscribe }
    as: request
  - broker:
      send:
        - publish: { topic: $ns/config, payload: night, retain: true }
        - suback: { id: $request.id, code: 0 }
  - device: { expect: ok }
    checks: section 3.8.4
  - device: { expect: { message: { topic: $ns/config, payload: night } } }
    checks: section 3.8.4
---
name: other-id
title: A $ack for another id does not finish the request
subject: device
matrix: { ack: [suback, unsuback] }
steps:
  - device: online
  - broker: { serve: false }
  - device: { subscribe: { filter: $ns/config } }
    when: $(ack == 'suback')
  - device: { unsubscribe: { filter: $device.topic } }
    when: $(ack == 'unsuback')
  - broker: { expect: { any_of: [subscribe, unsubscribe] } }
    as: request
  - wait: 200ms
  - let: { other: { id: $((request.id + 255) % 65280 + 1), code: 0 } }
  - broker: { send: { suback: $other } }
    when: $(ack == 'suback')
    as: stray
  - broker: { send: { unsuback: $other } }
    when: $(ack == 'unsuback')
    as: stray
  - wait: 300ms
  - broker: reset
  - device: { expect: done }
    as: reply
  - skip: The client's call does not wait for the acknowledgement.
    when: $(reply.at < stray.at)
  - assert: { reply.type: error }
    checks: advice matches-answer-to-request
