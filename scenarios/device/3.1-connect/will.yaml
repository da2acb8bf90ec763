# A real broker stands behind the tap, and a panel watches the will's topic there.
name: link-ends
title: The panel gets the will when the link ends by $how
subject: device
mode: [agent, release]
tags: [core, will]
tap: true
needs: will
matrix: { how: [reset, fin] }
steps:
  - device: { online: { will: { topic: $ns/status, payload: offline, qos: 1 } } }
    as: cam
  - panel: connect
  - panel: { subscribe: $cam.will.topic }
  - broker: reset
    when: $(how == 'reset')
  - broker: close
    when: $(how == 'fin')
  - panel: { await: { publish: { topic: $cam.will.topic, payload: $cam.will.payload, retain: false } } }
    checks: section 3.1.2.5
---
name: device-reset
title: The panel gets the will when the device is reset
subject: device
mode: [agent, release]
tags: [core, will]
tap: true
needs: [will, keepalive, reset]
steps:
  - device: { online: { keepalive: $device.keepalive, will: { topic: $ns/status, payload: offline } } }
    as: cam
  - panel: connect
  - panel: { subscribe: $cam.will.topic }
  - device: reset
  # A board that is reset sends nothing, so the broker may have to wait out the keep-alive.
  - panel: { await: { publish: { topic: $cam.will.topic, payload: $cam.will.payload, retain: false } } }
    within: $(cam.keepalive * 1500)ms
    grace: 8s
    checks: section 3.1.2.5
---
name: halt
title: The panel gets the will by keep-alive when the processor stops
subject: device
mode: [agent, release]
tags: [core, will]
tap: true
needs: [will, keepalive, halt]
steps:
  - device: { online: { keepalive: $device.keepalive, will: { topic: $ns/status, payload: offline } } }
    as: cam
  - panel: connect
  - panel: { subscribe: $cam.will.topic }
  - device: halt
  - panel: { await: { publish: { topic: $cam.will.topic, payload: $cam.will.payload, retain: false } } }
    within: $(cam.keepalive * 1500)ms
    grace: 8s
    measure: will
    checks: section 3.1.2.5
---
name: disconnect
title: The panel gets no will when the application disconnects
subject: device
tags: [core, will]
tap: true
needs: will
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - device: { online: { will: { topic: $ns/status, payload: offline } } }
  - device: disconnect
  - broker: { expect: { disconnect: { code: 0 } } }
    checks: section 3.14
  - broker: { expect: close }
  - panel: { receive: nothing }
    checks: section 3.1.2.5
---
name: disconnect-with-will
title: The panel gets the will when the application disconnects with reason 0x04
subject: device
mqtt: 5
tags: [core, will]
tap: true
needs: will
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - device: { online: { will: { topic: $ns/status, payload: offline } } }
  - device: { disconnect: { code: 0x04 } }
  - broker: { expect: { disconnect: { code: 0x04 } } }
    checks: section 3.14.2.1
  - panel: { receive: { topic: $ns/status, payload: offline } }
    checks: section 3.1.2.5
