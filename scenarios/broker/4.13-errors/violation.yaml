name: reason
title: The broker says why it closes on $error.name
subject: broker
mqtt: 5
matrix:
  error:
    header-flags: { subscribe: { filter: $ns/a, flags: 0 } }
    qos-3: { publish: { topic: $ns/a, qos: 3 } }
    ill-formed-property: { publish: { topic: $ns/a, properties: { content_type: { hex: ff } } } }
    misplaced-property: { publish: { topic: $ns/a, properties: { will_delay: 1 } } }
    repeated-property: { publish: { topic: $ns/a, properties: { content_type: [a, a] } } }
    no-filter: { subscribe: { filters: [] } }
steps:
  - cam: connect
  - cam: { reject: { twin: pingreq, bad: $error } }
    as: end
    checks: MQTT-4.13.1-1
  - assert: { end.code: { any_of: [0x81, 0x82] } }
    checks: section 4.13.1
    should: true
---
name: contained
title: One client's $error.name is not delivered, and disturbs no other client
subject: broker
matrix:
  error:
    qos-3: { publish: { topic: $ns/a, payload: bad, qos: 3 } }
    id-0: { publish: { topic: $ns/a, payload: bad, qos: 1, id: 0 } }
    ill-formed-topic: { publish: { topic: { join: [$ns/, { hex: c0 80 }] }, payload: bad } }
    nul-in-topic: { publish: { topic: { join: [$ns/a, { hex: "00" }] }, payload: bad } }
    ill-formed-property: { 5: { publish: { topic: $ns/a, payload: bad, properties: { user: [[a, { hex: ff }]] } } } }
let: { rule: { 3.1.1: section 4.8, 5: section 4.13.1 } }
steps:
  - panel: connect
  - panel: { subscribe: "$ns/#" }
  - cam: connect
  - cam: { reject: { twin: pingreq, bad: $error } }
    checks: { 3.1.1: MQTT-4.8.0-1, 5: MQTT-4.13.1-1 }
  - panel: ping
    checks: $rule
  - panel: { receive: nothing }
    checks: $rule
  - cam: connect
    checks: $rule
---
# Apart from `contained`, which ends where a broker leaves the connection open.
name: not-delivered
title: A PUBLISH with $error.name is not delivered, whatever becomes of its connection
subject: broker
matrix:
  error:
    qos-3: { publish: { topic: $ns/a, payload: bad, qos: 3 } }
    id-0: { publish: { topic: $ns/a, payload: bad, qos: 1, id: 0 } }
    ill-formed-topic: { publish: { topic: { join: [$ns/, { hex: c0 80 }] }, payload: bad } }
steps:
  - panel: connect
  - panel: { subscribe: "$ns/#" }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: good } }
  - panel: { receive: { payload: good } }
  - cam: { send: { publish: $error.publish } }
  - cam: { expect: { any_of: [close, { silence: 300ms }] } }
  - panel: { receive: nothing }
    checks: { 3.1.1: section 4.8, 5: section 4.13.1 }
---
name: nothing-after
title: What follows a malformed packet in the same write is not served
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: $ns/a }
  - cam: connect
  - cam: ping
  - cam: { send: [{ publish: { topic: $ns/b, qos: 3 } }, { publish: { topic: $ns/a, payload: smuggled } }] }
  - cam: { expect: close }
    checks: { 3.1.1: MQTT-4.8.0-1, 5: MQTT-4.13.1-1 }
  - panel: { receive: nothing }
    checks: advice nothing-after-violation
---
name: not-mqtt
title: A connection that speaks $protocol.name is closed, and the broker goes on
subject: broker
# Each is filled to more bytes than its first two would declare, so the broker has none to wait for.
matrix:
  protocol:
    http: { pad: "GET /status HTTP/1.0\r\nAccept: ", to: 200 }
    tls: { join: [{ hex: 16 03 01 00 c3 01 }, { text: x, times: 194 }] }
    zeros: { hex: 00 00 00 00 00 00 00 00 }
    ones: { hex: ff ff ff ff ff ff ff ff }
steps:
  - cam: { reject: { twin: connect, bad: $protocol } }
    checks: MQTT-3.1.0-1
  - panel: connect
    checks: { 3.1.1: section 4.8, 5: section 4.13.1 }
