# The application first asks for what the broker forbids. The client may refuse, or send something allowed; the
# monitor warns if it passes the request on. The message after that is within the limit, and must stay so.
name: maximum-qos
title: The client keeps to a Maximum QoS of $maximum
subject: device
mqtt: 5
matrix: { maximum: [0, 1] }
steps:
  - device: connect
  - broker: { accept: { properties: { maximum_qos: $maximum } } }
  - device: { expect: ok }
  - broker: serve
  - device: { publish: { topic: $ns/over, qos: $(maximum + 1) } }
    invalid: true
  - device: { expect: done }
  - device: { publish: { topic: $ns/within, qos: $maximum } }
  - broker: { await: { publish: { topic: $ns/within } } }
    as: sent
  - assert: { sent.qos: { max: $maximum } }
    checks: MQTT-3.2.2-11
---
name: no-retain
title: The client sets no retain flag for a broker that does not retain
subject: device
mqtt: 5
steps:
  - device: connect
  - broker: { accept: { properties: { retain_available: 0 } } }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/over, payload: armed, retain: true } }
    invalid: true
  - device: { expect: done }
  - device: { publish: { topic: $ns/within, payload: armed } }
  - broker: { await: { publish: { topic: $ns/within } } }
    as: sent
  - assert: { sent.retain: false }
    checks: MQTT-3.2.2-14
---
name: packet-size
title: The client sends no packet of 101 bytes where 100 are the most, and does send one of 100
subject: device
mqtt: 5
steps:
  - device: connect
  - broker: { accept: { properties: { maximum_packet_size: 100 } } }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/a, payload: { pattern: 82 } } }
    invalid: true
  - device: { expect: done }
  - device: { publish: { topic: $ns/b, payload: { pattern: 81 } } }
  - broker: { await: { publish: { topic: $ns/b, length: { max: 98 } } } }
    checks: MQTT-3.2.2-15
---
name: alias-maximum
title: The client uses topic aliases up to the broker's maximum, and none above
subject: device
mqtt: 5
needs: properties
steps:
  - device: connect
  - broker: { accept: { properties: { topic_alias_maximum: 2 } } }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/over, properties: { topic_alias: 3 } } }
    invalid: true
  - device: { expect: done }
  - device: { publish: { topic: $ns/within, properties: { topic_alias: 2 } } }
  - broker: { await: { publish: { topic: $ns/within } } }
    as: sent
  - assert: { sent.properties.topic_alias: { any_of: [1, 2, null] } }
    checks: [MQTT-3.2.2-17, MQTT-3.3.2-9]
---
name: no-alias
title: The client uses no topic alias when the broker's maximum is $maximum.name
subject: device
mqtt: 5
needs: properties
matrix:
  maximum: { zero: { value: 0 }, absent: { value: null } }
steps:
  - device: connect
  - broker: { accept: { properties: { topic_alias_maximum: $maximum.value } } }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/over, properties: { topic_alias: 1 } } }
    invalid: true
  - device: { expect: done }
  - device: { publish: { topic: $ns/within } }
  - broker: { await: { publish: { topic: $ns/within } } }
    as: sent
  - assert: { sent.properties.topic_alias: null }
    checks: MQTT-3.2.2-18
---
name: subscription-features
title: The client should not subscribe with $feature.name where the broker has none
subject: device
mqtt: 5
needs: properties
matrix:
  feature:
    wildcards: { offer: { wildcards_available: 0 }, request: { filter: $ns/+ } }
    sharing: { offer: { shared_available: 0 }, request: { filter: $share/cams/$ns } }
    identifiers:
      offer: { subscription_ids_available: 0 }
      request: { filter: $ns/command, properties: { subscription_id: 1 } }
steps:
  - device: connect
  - broker: { accept: { properties: $feature.offer } }
  - device: { expect: ok }
  - broker: serve
  - device: { subscribe: $feature.request }
    invalid: true
  - device: { expect: done }
    as: reply
  - broker: { expect: subscribe }
    when: $(reply.type == 'ok')
  - assert: { reply.type: error }
    checks: advice refuses-invalid-argument
