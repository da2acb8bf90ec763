# Found by mqtt-hil explore --seed 1, in session 299: no PUBLISH
title: "A message reaches each matching subscription, whole and in order"
subject: broker
mqtt: 5
tags: explored
snapshot: false
steps:
  - panel: { connect: { properties: { receive_maximum: 1 } } }
  - panel: { subscribe: { filter: $ns/a, qos: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: m1, qos: 2, id: 1 } }
  - panel: { expect: { publish: { topic: $ns/a, payload: m1, qos: 2, retain: false, dup: false } } }
    as: got5
  - panel: { send: { pubrec: { id: $got5.id, code: 0x80 } } }
  # Added to what was found, so that the refusal is always read before the next message.
  - wait: 300ms
  - cam: { publish: { topic: $ns/a, payload: m2, qos: 1 } }
  - panel: { receive: { topic: $ns/a, payload: m2, qos: 1, retain: false, dup: false } }
    checks: MQTT-4.5.0-1
