name: refused
title: The application is told of a SUBACK with code $code
subject: device
matrix:
  code: { 3.1.1: [0x80], 5: [0x80, 0x83, 0x87, 0x8f, 0x91, 0x97, 0x9e, 0xa1, 0xa2] }
steps:
  - device: online
  - broker: { serve: false }
  - device: { subscribe: { filter: $ns/config } }
  - broker: { grant: { code: $code } }
  - device: { expect: { any_of: [error, { ok: { granted: { contains: $code } } }] } }
    checks: advice reports-refusal
---
name: partly-refused
title: The application is told when one filter of two is refused
subject: device
needs: multi_filter
steps:
  - device: online
  - broker: { serve: false }
  - device: { subscribe: { filters: [{ filter: $ns/config }, { filter: $ns/secret }] } }
  - broker: { grant: { codes: [0, 0x80] } }
  - device: { expect: { any_of: [error, { ok: { granted: [0, 0x80] } }] } }
    checks: advice reports-refusal
---
name: lower-qos
title: A subscription that is granted QoS $granted, below what was asked, works
subject: device
matrix: { granted: [0, 1] }
steps:
  - device: online
  - broker: { serve: false }
  - device: { subscribe: { filter: $ns/config, qos: $(granted + 1) } }
  - broker: { grant: { code: $granted } }
  - device: { expect: ok }
    as: reply
    checks: advice takes-lower-qos
  - assert: { reply.granted: { any_of: [[$granted], null] } }
    checks: advice reports-granted-qos
  - broker: { publish: { topic: $ns/config, payload: night, qos: $granted } }
  - device: { expect: { message: { payload: night } } }
    checks: advice takes-lower-qos
---
name: properties
title: A SUBACK with a reason string and user properties is taken
subject: device
mqtt: 5
steps:
  - device: online
  - broker: { serve: false }
  - device: { subscribe: { filter: $ns/config } }
  - broker: { grant: { properties: { reason_string: granted, user: [[node, one]] } } }
  - device: { expect: ok }
    checks: section 3.9.2.1
