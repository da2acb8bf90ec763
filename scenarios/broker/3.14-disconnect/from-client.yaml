name: closes
title: The broker closes the connection on DISCONNECT
subject: broker
steps:
  - cam: connect
  - cam: ping
  - cam: { send: disconnect }
  - cam: { expect: close }
    checks: section 3.14.4
    should: true
---
name: normal
title: A normal DISCONNECT with $form.name discards the will
subject: broker
mqtt: 5
tags: [will]
matrix:
  form:
    code-only: { code: 0 }
    no-properties: { code: 0, properties: {} }
    reason-string: { properties: { reason_string: going to sleep } }
    user-properties: { properties: { user: [[a, b], [a, c]] } }
    session-expiry: { properties: { session_expiry: 0 } }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: offline } } }
  - cam: { disconnect: $form }
  - panel: { receive: nothing }
    checks: MQTT-3.14.4-3
---
# Each code but 0x00 that a client may send.
name: reason
title: The will is published after DISCONNECT $code
subject: broker
mqtt: 5
tags: [will]
matrix: { code: [0x04, 0x80, 0x81, 0x82, 0x83, 0x90, 0x93, 0x94, 0x95, 0x96, 0x97, 0x98, 0x99] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: offline } } }
  - cam: { disconnect: { code: $code } }
  - panel: { receive: { payload: offline } }
    checks: MQTT-3.1.2-8
---
# Any DISCONNECT leads to a close, so the broker shows that it saw the fault by an error code or by the will.
name: malformed
title: A DISCONNECT with $flaw.name is not taken for a normal one
subject: broker
tags: [will]
matrix:
  flaw:
    flags-1: { fields: { flags: 1 }, rule: MQTT-3.14.1-1 }
    flags-2: { fields: { flags: 2 }, rule: MQTT-3.14.1-1 }
    flags-4: { fields: { flags: 4 }, rule: MQTT-3.14.1-1 }
    flags-8: { fields: { flags: 8 }, rule: MQTT-3.14.1-1 }
    flags-15: { fields: { flags: 15 }, rule: MQTT-3.14.1-1 }
    a-reason-code: { 3.1.1: { fields: { trailing: { hex: "00" } }, rule: section 3.14.2 } }
    trailing-byte: { 5: { fields: { properties: {}, trailing: { hex: "00" } }, rule: section 3.14.3 } }
    code-0x01: { 5: { fields: { code: 0x01 }, rule: MQTT-3.14.2-1 } }
    code-0x84: { 5: { fields: { code: 0x84 }, rule: MQTT-3.14.2-1 } }
    code-0xff: { 5: { fields: { code: 0xff }, rule: MQTT-3.14.2-1 } }
    long-property-length: { 5: { fields: { properties_length: 1 }, rule: section 3.14.2.2.1 } }
    two-expiries: { 5: { fields: { properties: { session_expiry: [0, 0] } }, rule: section 3.14.2.2.2 } }
    expiry-from-zero: { 5: { fields: { properties: { session_expiry: 1 } }, rule: section 3.14.2.2.2 } }
    two-reasons: { 5: { fields: { properties: { reason_string: [a, a] } }, rule: section 3.14.2.2.3 } }
    two-references: { 5: { fields: { properties: { server_reference: [a, a] } }, rule: section 3.14.2.2.5 } }
    ill-formed-reason: { 5: { fields: { properties: { reason_string: { hex: ed a0 80 } } }, rule: MQTT-1.5.4-1 } }
    nul-in-reason: { 5: { fields: { properties: { reason_string: { hex: "00" } } }, rule: MQTT-1.5.4-2 } }
    ill-formed-pair: { 5: { fields: { properties: { user: [[{ hex: ff }, a]] } }, rule: MQTT-1.5.7-1 } }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  # The controls: a valid DISCONNECT releases no will, and a reset does.
  - twin: { connect: { will: { topic: $ns/status, payload: twin } } }
  - twin: disconnect
  - gate: { connect: { will: { topic: $ns/status, payload: gate } } }
  - gate: reset
  - panel: { receive: { payload: gate } }
  - cam: { connect: { will: { topic: $ns/status, payload: cam } } }
  - cam: { send: { disconnect: $flaw.fields } }
  - cam: { expect: close }
    as: end
    checks: $flaw.rule
  - panel: { receive: { payload: cam } }
    when: $(not end.code)
    checks: $flaw.rule
