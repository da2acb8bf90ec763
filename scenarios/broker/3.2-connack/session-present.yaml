name: new
title: A client that is new to the broker (clean $clean) has no session present
subject: broker
matrix: { clean: [true, false] }
steps:
  - cam: { connect: { clean: $clean } }
    as: connack
  - assert: { connack.session_present: false }
    when: $clean
    checks: { 3.1.1: MQTT-3.2.2-1, 5: MQTT-3.2.2-2 }
  - assert: { connack.session_present: false }
    when: $(not clean)
    checks: MQTT-3.2.2-3
  - assert: $(connack.ack_flags >> 1 == 0)
    checks: { 3.1.1: section 3.2.2.1, 5: MQTT-3.2.2-1 }
---
name: stored
title: A stored session is present after $how, though it holds nothing
subject: broker
tags: [smoke]
matrix: { how: [disconnect, reset, close, takeover] }
steps:
  - cam: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - cam: disconnect
    when: $(how == 'disconnect')
  - cam: reset
    when: $(how == 'reset')
  - cam: close
    when: $(how == 'close')
  - again: { connect: { client_id: $(ns)cam, clean: false } }
    as: connack
  - assert: { connack.session_present: true }
    checks: { 3.1.1: MQTT-3.2.2-2, 5: MQTT-3.2.2-3 }
---
name: cleaned
title: The clean flag reports no session, though one was stored, and leaves none behind
subject: broker
steps:
  - cam: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - cam: { subscribe: $ns/a }
  - cam: disconnect
  - cam: { connect: { clean: true } }
    as: clean
  - assert: { clean.session_present: false }
    checks: { 3.1.1: MQTT-3.2.2-1, 5: MQTT-3.2.2-2 }
  - cam: disconnect
  - cam: { connect: { clean: false } }
    as: later
  - assert: { later.session_present: false }
    checks: MQTT-3.2.2-3
