# Found by mqtt-hil explore --seed 3, in session 8: CONNACK with another session_present
title: Session Present tells whether a session was stored
subject: broker
mqtt: 5
tags: explored
snapshot: false
steps:
  - panel: { connect: { clean: false, properties: { session_expiry: 300 } } }
    answer: { session_present: false }
  - panel: { subscribe: { filter: $ns/a, qos: 2 } }
  - panel: { send: connect }
  - panel: { expect: close }
  - panel: { connect: { clean: false, properties: { session_expiry: 300 } } }
    answer: { session_present: true }
    checks: section 3.2.2.1.1
