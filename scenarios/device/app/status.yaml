# These judge the firmware's own application, which names its status topic in its will.
name: after-reset
title: The application comes back after a reset and replaces its retained will
subject: device
mode: [agent, release]
tap: true
needs: [will, reset]
steps:
  - device: app
  - broker: accept
    as: cam
  - skip: The application keeps no retained status.
    when: $(not cam.will.retain)
  - let: { online: { topic: $cam.will.topic, payload: { not: $cam.will.payload } } }
  - panel: connect
  - panel: { subscribe: $cam.will.topic }
  - panel: { await: { publish: $online } }
  - device: reset
  - device: app
  - broker: accept
    measure: back
    checks: advice reconnects
  - broker: { await: { publish: { topic: $cam.will.topic, retain: true } } }
    as: status
    checks: advice replaces-status
  - panel: { await: { publish: { payload: $status.payload } } }
  - late: connect
  - late: { subscribe: $cam.will.topic }
  # A device may well call itself offline as it goes to sleep.
  - late: { receive: $online }
    when: $(not has('sleeps'))
    checks: advice replaces-status
---
name: after-halt
title: The retained will replaces the status of an application that has stopped
subject: device
mode: [agent, release]
tap: true
needs: [will, keepalive, halt]
steps:
  - device: app
  - broker: accept
    as: cam
  - skip: The application keeps no retained status.
    when: $(not cam.will.retain)
  - panel: connect
  - panel: { subscribe: $cam.will.topic }
  - panel: { await: { publish: { payload: { not: $cam.will.payload } } } }
  - device: halt
  - panel: { await: { publish: { payload: $cam.will.payload } } }
    within: $(cam.keepalive * 1500)ms
    grace: 8s
    checks: section 3.1.2.5
  - late: connect
  - late: { subscribe: $cam.will.topic }
  - late: { receive: { payload: $cam.will.payload, retain: true } }
    checks: section 3.1.2.7
