name: answered
title: PINGREQ is answered under keep-alive $keepalive
subject: broker
tags: [smoke]
matrix: { keepalive: [0, 60] }
steps:
  - cam: { connect: { keepalive: $keepalive } }
  - cam: { send: { hex: c0 00 } }
  - cam: { expect: { pingresp: { flags: 0, length: 0 } } }
    measure: ping
    checks: MQTT-3.12.4-1
---
name: each
title: Each of several PINGREQs in one write is answered
subject: broker
steps:
  - cam: connect
  - cam: { send: [pingreq, pingreq, pingreq, pingreq] }
  - cam: { expect: { all_of: [pingresp, pingresp, pingresp, pingresp] } }
    checks: MQTT-3.12.4-1
---
name: mid-exchange
title: PINGREQ is answered while QoS 2 exchanges are open in both directions
subject: broker
steps:
  - cam: { connect: { properties: { receive_maximum: 1 } } }
  - cam: { subscribe: { filter: $ns/in, qos: 2 } }
  - panel: connect
  - panel: { publish: { topic: $ns/in, qos: 2 } }
  - cam: { expect: publish }
  - cam: { send: { publish: { topic: $ns/out, qos: 2 } } }
  - cam: { expect: pubrec }
  - cam: ping
    checks: MQTT-3.12.4-1
