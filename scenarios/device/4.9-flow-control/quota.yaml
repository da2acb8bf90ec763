# The Receive Maximum is 1 throughout, since a client may choose any smaller quota than it is given.
name: first-message
title: A second message at QoS $qos waits for the first to be acknowledged
subject: device
mqtt: 5
needs: inflight
matrix: { qos: [1, 2] }
steps:
  - device: connect
  - broker: { accept: { properties: { receive_maximum: 1 } } }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: $qos } }
  - broker: { expect: publish }
  - device: { publish: { topic: $ns/motion, payload: "2", qos: $qos } }
  - broker: { expect: { silence: 500ms } }
    checks: [MQTT-4.9.0-1, MQTT-4.9.0-2, MQTT-3.3.4-7]
---
name: until-pubcomp
title: A QoS 2 message holds its place until PUBCOMP
subject: device
mqtt: 5
needs: inflight
steps:
  - device: connect
  - broker: { accept: { properties: { receive_maximum: 1 } } }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 2 } }
  - broker: { expect: publish }
    as: first
  - broker: { send: { pubrec: { id: $first.id } } }
  - broker: { expect: pubrel }
    checks: MQTT-3.3.4-8
  - device: { publish: { topic: $ns/motion, payload: "2", qos: 1 } }
  - broker: { expect: { silence: 500ms } }
    checks: [MQTT-4.9.0-2, MQTT-3.3.4-7]
---
name: refilled
title: A $ack.name gives the place back
subject: device
mqtt: 5
matrix:
  ack:
    puback: { qos: 1, code: 0 }
    refusing-puback: { qos: 1, code: 0x97 }
    refusing-pubrec: { qos: 2, code: 0x97 }
steps:
  - device: connect
  - broker: { accept: { properties: { receive_maximum: 1 } } }
  - device: { expect: ok }
  - broker: serve
  - broker: { withhold: [puback, pubrec] }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: $ack.qos } }
  - broker: { expect: publish }
    as: first
  - broker: { send: { puback: { id: $first.id, code: $ack.code } } }
    when: $(ack.qos == 1)
  - broker: { send: { pubrec: { id: $first.id, code: $ack.code } } }
    when: $(ack.qos == 2)
  - device: { expect: done }
  - device: { publish: { topic: $ns/motion, payload: "2", qos: 1 } }
  - broker: { expect: { publish: { payload: "2" } } }
    checks: section 4.9
---
name: other-packets
title: With its quota used up, the client still subscribes
subject: device
mqtt: 5
needs: inflight
steps:
  - device: connect
  - broker: { accept: { properties: { receive_maximum: 1 } } }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - broker: { expect: publish }
  - device: { subscribe: { filter: $ns/config } }
  - broker: { expect: subscribe }
    checks: MQTT-3.3.4-8
---
name: still-answers
title: With its quota used up, the client still answers a message at QoS $qos
subject: device
mqtt: 5
matrix: { qos: [1, 2] }
steps:
  - device: connect
  - broker: { accept: { properties: { receive_maximum: 1 } } }
  - device: { expect: ok }
  - device: { subscribe: { filter: $ns/command, qos: $qos } }
  - broker: grant
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - broker: { expect: publish }
  - broker: { publish: { topic: $ns/command, qos: $qos } }
    checks: MQTT-4.9.0-3
---
name: resends
title: Resends keep to the Receive Maximum of the new connection
subject: device
mqtt: 5
needs: [inflight, session]
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { connect: $lasting }
  - broker: accept
  - device: { expect: ok }
  - for: { payload: [one, two] }
    steps:
      - device: { publish: { topic: $ns/motion, payload: $payload, qos: 1 } }
      - broker: { expect: { any_of: [publish, { silence: 3s }] } }
        as: sent
      - skip: The client holds a message until those before it are acknowledged.
        when: $(sent.type != 'publish' or sent.dup)
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true, properties: { receive_maximum: 1 } } }
  - broker: { expect: publish }
    as: first
    checks: MQTT-4.4.0-1
  - broker: { expect: { silence: 500ms } }
    checks: [MQTT-4.9.0-1, MQTT-4.9.0-2, MQTT-3.3.4-7]
  - broker: { send: { puback: { id: $first.id } } }
  - broker: { expect: { publish: { payload: two } } }
    checks: MQTT-4.4.0-1
