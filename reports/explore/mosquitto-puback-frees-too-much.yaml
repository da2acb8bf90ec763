# Found by mqtt-hil explore --seed 1, in session 1742: Receive Maximum exceeded
title: "The monitor does not see this: Receive Maximum exceeded"
subject: broker
mqtt: 5
tags: explored
snapshot: false
steps:
  - panel: { connect: { properties: { receive_maximum: 2 } } }
    checks: MQTT-3.1.4-5
  - panel: { subscribe: { filter: $ns/a, qos: 1 } }
    checks: MQTT-3.8.4-1
  - cam: connect
    checks: MQTT-3.1.4-5
  - cam: { send: { publish: { topic: $ns/a, payload: m1, qos: 2, id: 1 } } }
  - cam: { expect: { pubrec: { id: 1, code: { max: 127 } } } }
    checks: MQTT-3.3.4-1
  - cam: { send: { pubrel: { id: 1 } } }
  - cam: { expect: { pubcomp: { id: 1 } } }
    checks: MQTT-4.3.3-11
  - panel: { expect: { publish: { topic: $ns/a, payload: m1, qos: 1, retain: false, dup: false } } }
    as: got8
    checks: MQTT-4.5.0-1
  - cam: { publish: { topic: $ns/a, payload: m2, qos: 1 } }
    checks: MQTT-3.3.4-1
  - panel: { expect: { publish: { topic: $ns/a, payload: m2, qos: 1, retain: false, dup: false } } }
    checks: MQTT-4.5.0-1
  - cam: { publish: { topic: $ns/a, payload: m3, qos: 1 } }
    checks: MQTT-3.3.4-1
  - cam: { publish: { topic: $ns/a, payload: m4, qos: 1 } }
    checks: MQTT-3.3.4-1
  - panel: { send: { puback: { id: $got8.id } } }
  - panel: { expect: { publish: { topic: $ns/a, payload: m3, qos: 1, retain: false, dup: false } } }
    checks: section 4.9
