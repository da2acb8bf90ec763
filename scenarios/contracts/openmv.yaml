# What OpenMV's documentation promises of its `mqtt` module, beyond the standard:
#   mqtt-hil run scenarios/contracts/openmv.yaml --device openmv:/dev/ttyACM0
name: timed-resend
title: A QoS 1 message whose PUBACK does not come is sent again, with DUP, on the same connection
subject: device
mqtt: 3.1.1
tags: [dup-retry]
steps:
  - device: online
  - broker: { withhold: puback }
  - device: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - broker: { expect: publish }
    as: first
  - broker: { expect: { publish: { id: $first.id, payload: "1", dup: true } } }
    within: 10s
    measure: resend
    checks: promise timed-resend
  - broker: { send: { puback: { id: $first.id } } }
  - device: { expect: ok }
    checks: promise publish-returns-on-puback
---
name: text-and-bytes
title: A payload arrives whole when it is passed as $form
subject: device
mqtt: 3.1.1
matrix: { form: [str, bytes] }
steps:
  - device: online
  - device: { publish: { topic: $ns/note, payload: Küche 21 °C, text: $(form == 'str') } }
  - device: { publish: { topic: $ns/marker } }
  - broker: { receive: [{ topic: $ns/note, payload: Küche 21 °C }, { topic: $ns/marker }] }
    checks: promise str-or-bytes
---
name: session-present
title: connect() returns the broker's session-present flag, which is $present
subject: device
mqtt: 3.1.1
matrix: { present: [false, true] }
steps:
  - device: { connect: { clean: false } }
  - broker: { accept: { session_present: $present } }
  - device: { expect: { ok: { session_present: $present } } }
    checks: promise returns-session-present
---
name: refusal
title: A refused connect() raises MQTTException with the code $code
subject: device
mqtt: 3.1.1
matrix: { code: [2, 5] }
steps:
  - device: connect
  - broker: { accept: { code: $code } }
  - device: { expect: { error: { kind: refused, code: $code } } }
    checks: promise raises-on-refusal
---
name: connect-timeout
title: connect() gives up after its default timeout of 5 s
subject: device
mqtt: 3.1.1
steps:
  - device: connect
  - broker: { expect: connect }
  - device: { expect: error }
    within: 5s
    checks: promise connect-times-out
