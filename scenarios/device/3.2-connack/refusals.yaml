name: reported
title: The application is told of a refusal with code $code
subject: device
matrix:
  code:
    3.1.1: [1, 2, 3, 4, 5]
    5: [0x80, 0x81, 0x82, 0x83, 0x84, 0x85, 0x86, 0x87, 0x88, 0x89, 0x8a, 0x8c, 0x90, 0x95, 0x97, 0x99, 0x9a, 0x9b,
        0x9c, 0x9d, 0x9f]
steps:
  - device: connect
  - broker: { expect: connect }
  - broker: { send: { connack: { code: $code } } }
  - broker: close
  - device: { expect: error }
    as: reply
    checks: advice reports-refusal
  - assert: { reply.code: { any_of: [$code, null] } }
    checks: advice reports-refusal
---
name: older-broker
title: The application is told when a 3.1.1 broker refuses the version, in that version's format
subject: device
mqtt: 5
steps:
  - device: connect
  - broker: { expect: connect }
  - broker: { send: { hex: "20 02 00 01" } }
  - broker: close
  - device: { expect: error }
    checks: advice reports-refusal
---
name: never-answered
title: The device should give up a connection on which no CONNACK comes
subject: device
mode: [agent, release]
tags: [long]
steps:
  - device: connect
  - broker: { expect: connect }
  - broker: { expect: close }
    within: 60s
    measure: connack_timeout
    checks: section 3.2
    should: true
