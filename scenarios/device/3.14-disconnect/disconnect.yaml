# The standard sets no time for it, so a client may let the broker close first. It must then close its own end.
name: closes
title: The client sends DISCONNECT and then closes
subject: device
tags: [smoke]
steps:
  - device: online
  - device: disconnect
  - broker: { expect: disconnect }
    checks: section 3.14
  - broker: { expect: close }
    checks: { 3.1.1: MQTT-3.14.4-1, 5: MQTT-3.14.4-2 }
---
name: nothing-follows
title: Nothing follows the DISCONNECT, even if the application still publishes
subject: device
steps:
  - device: online
  - device: disconnect
  - broker: { expect: disconnect }
  - device: { expect: done }
  - device: { publish: { topic: $ns/motion, payload: late } }
    invalid: true
  - broker: { expect: { any_of: [close, publish, pingreq, { silence: 500ms }] } }
    as: next
  - assert: { next.type: { not: { any_of: [publish, pingreq] } } }
    checks: { 3.1.1: MQTT-3.14.4-2, 5: MQTT-3.14.4-1 }
---
name: with-error
title: The client closes after its own DISCONNECT with the error $code
subject: device
mqtt: 5
matrix: { code: [0x80, 0x98] }
steps:
  - device: online
  - device: { disconnect: { code: $code } }
  - broker: { expect: { disconnect: { code: $code } } }
    checks: section 3.14.2.1
  - broker: { expect: close }
    checks: MQTT-4.13.2-1
---
name: from-broker
title: The application is told of a broker's DISCONNECT in its $form.name form
subject: device
mqtt: 5
matrix:
  form:
    empty: { fields: {} }
    code-only: { fields: { code: 0x8b } }
    full: { fields: { code: 0x9c, properties: { reason_string: moving, user: [[node, one]] } } }
steps:
  - device: online
  - broker: { send: { disconnect: $form.fields } }
  - broker: close
  - device: { expect: lost }
    checks: advice notices-lost-link
---
name: reserved-flags
title: A DISCONNECT with a reserved flag should be answered with reason 0x81
subject: device
mqtt: 5
mode: [agent, release]
steps:
  - device: online
  - broker: { send: { disconnect: { flags: 1, code: 0x8b } } }
  - broker: { expect: { any_of: [{ disconnect: { code: 0x81 } }, close] } }
    as: answer
    checks: MQTT-3.14.1-1
    should: true
  - assert: { answer.code: 0x81 }
    checks: MQTT-3.14.1-1
    should: true
