# A client that hangs or spins after its link has ended fails by the harness's own rule.
name: idle
title: The application is told when an idle link ends by $how
subject: device
tags: [smoke]
matrix: { how: [reset, fin] }
steps:
  - device: online
  - broker: reset
    when: $(how == 'reset')
  - broker: close
    when: $(how == 'fin')
  - device: { expect: lost }
    within: 1s
    checks: advice notices-lost-link
---
name: before-connack
title: The application is told when the link ends by $how, $bytes bytes into the CONNACK
subject: device
matrix: { how: [reset, fin], bytes: [0, 2] }
steps:
  - device: connect
  - broker: { expect: connect }
  - when: $(bytes == 2)
    steps:
      - broker: { send: { hex: { 3.1.1: "20 02", 5: "20 03" } } }
      - wait: 100ms
  - broker: reset
    when: $(how == 'reset')
  - broker: close
    when: $(how == 'fin')
  - device: { expect: error }
    checks: advice notices-lost-link
---
name: awaiting
title: The application is told when $how comes in place of the $awaited.name
subject: device
matrix:
  how: [reset, fin, silence]
  awaited:
    suback: { qos: null }
    unsuback: { qos: null }
    puback: { qos: 1 }
    pubrec: { qos: 2 }
    pubcomp: { qos: 2 }
snapshot: false
steps:
  - device: { online: { keepalive: "$(if(how == 'silence' and has('keepalive'), device.least_keepalive, null))" } }
  - broker: { withhold: $awaited.name }
  - device: { subscribe: { filter: $ns/config } }
    when: $(awaited.name == 'suback')
  - device: { unsubscribe: { filter: $device.topic } }
    when: $(awaited.name == 'unsuback')
  - device: { publish: { topic: $ns/motion, qos: $awaited.qos } }
    when: $(awaited.qos != null)
  - broker: { expect: { any_of: [subscribe, unsubscribe, publish] } }
  - broker: { expect: pubrel }
    when: $(awaited.name == 'pubcomp')
  - broker: reset
    when: $(how == 'reset')
  - broker: close
    when: $(how == 'fin')
  - broker: mute
    when: $(how == 'silence')
  - device: { expect: lost }
    within: $(max(5, device.timeout, device.least_keepalive * 3))s
    checks: advice notices-lost-link
---
name: inside-message
title: A message that is cut off by $how in its $part.name is not handed over, and the next connection works
subject: device
matrix:
  how: [reset, fin, silence]
  part: { payload: { missing: 10 }, topic: { missing: 105 } }
when: $(how != 'silence' or part.name == 'payload')
snapshot: false
steps:
  - device: { online: { keepalive: "$(if(how == 'silence' and has('keepalive'), device.least_keepalive, null))" } }
  # No PINGRESP may land in the gap.
  - broker: { withhold: pingresp }
  - broker: { send: { publish: { topic: $device.topic, payload: { pattern: 100 }, unsent: $part.missing } } }
  - wait: 100ms
  - broker: reset
    when: $(how == 'reset')
  - broker: close
    when: $(how == 'fin')
  - device: { expect: { any_of: [lost, message] } }
    as: told
    within: $(max(5, device.timeout, device.least_keepalive * 3))s
    checks: advice notices-lost-link
  - assert: { told.type: { not: message } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
  - when: $(told.type != 'message')
    steps:
      - broker: resume
      - device: online
        checks: advice reconnects
      - broker: { publish: { topic: $device.topic, payload: whole } }
      - device: { expect: { message: { payload: whole } } }
        checks: advice reconnects
---
name: inside-picture
title: After a reset in the middle of a picture, the next connection begins with CONNECT
subject: device
snapshot: false
steps:
  - device: online
  - broker: stall
  - device: { publish: { topic: $ns/picture, payload: { pattern: 500000 }, qos: 1 } }
  - wait: 300ms
  - broker: reset
  - device: { expect: lost }
    checks: advice notices-lost-link
  - device: connect
  - broker: { expect: connect }
    checks: MQTT-3.1.0-1
