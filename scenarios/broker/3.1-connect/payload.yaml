# The flags announce which fields the payload holds. Here the two disagree, or the packet ends too soon.
name: order
title: The payload is read as client id, will, user name, password
subject: broker
reference: { users: { cam: secret } }
steps:
  - panel: connect
  - panel: { subscribe: "$ns/#" }
  # Each field would be valid in the place of the next, so only their effect tells them apart.
  - cam:
      connect:
        will: { topic: $ns/topic, payload: $ns/payload, properties: { content_type: $ns/type } }
        user: $broker.user
        password: $broker.password
  - cam: reset
  - panel: receive
    as: will
  - assert: { will.topic: $ns/topic, will.payload: $ns/payload }
    checks: MQTT-3.1.3-1
---
name: no-client-id
title: A CONNECT without a client id field is refused
subject: broker
needs: anonymous
steps:
  - cam: { reject: { twin: { connect: { user: null, password: null } }, with: { client_id: null } } }
    checks: MQTT-3.1.3-3
---
name: will-missing
title: The will flag without $missing.name is refused
subject: broker
needs: anonymous
matrix:
  missing:
    fields: { with: { will: null, connect_flags: 0x06 } }
    payload: { with: { truncate: 9 } }
    payload-end: { with: { truncate: 1 } }
steps:
  - cam:
      reject:
        twin: { connect: { will: { topic: $ns/status, payload: offline }, user: null, password: null } }
        with: $missing.with
    checks: MQTT-3.1.2-9
---
name: will-properties-missing
title: A will without its property length is refused
subject: broker
mqtt: 5
steps:
  - cam:
      reject:
        twin: { connect: { will: { topic: $ns/status, payload: offline } } }
        with: { will: { properties: null } }
    checks: MQTT-3.1.2-9
---
name: will-unflagged
title: Will fields without the will flag are refused
subject: broker
needs: anonymous
steps:
  - cam:
      reject:
        twin: { connect: { will: { topic: $ns/status, payload: offline }, user: null, password: null } }
        with: { connect_flags: 0x02 }
    checks: { 3.1.1: MQTT-3.1.2-11, 5: section 3.1.3 }
---
name: user-unflagged
title: A user name without its flag is refused
subject: broker
needs: [anonymous, any_login]
steps:
  - cam: { reject: { twin: { connect: { user: cam, password: null } }, with: { connect_flags: 0x02 } } }
    checks: { 3.1.1: MQTT-3.1.2-18, 5: MQTT-3.1.2-16 }
---
name: user-missing
title: The user name flag without a user name is refused
subject: broker
needs: any_login
steps:
  - cam: { reject: { twin: { connect: { user: cam, password: null } }, with: { user: null, connect_flags: 0x82 } } }
    checks: { 3.1.1: MQTT-3.1.2-19, 5: MQTT-3.1.2-17 }
---
name: password-unflagged
title: A password without its flag is refused
subject: broker
steps:
  - cam:
      reject:
        twin: { connect: { user: $broker.user, password: $broker.password } }
        with: { connect_flags: 0x82 }
    checks: { 3.1.1: MQTT-3.1.2-20, 5: MQTT-3.1.2-18 }
---
name: password-missing
title: The password flag without a password is refused
subject: broker
steps:
  - cam:
      reject:
        twin: { connect: { user: $broker.user, password: $broker.password } }
        with: { password: null, connect_flags: 0xc2 }
    checks: { 3.1.1: MQTT-3.1.2-21, 5: MQTT-3.1.2-19 }
---
# The remaining length is right each time, so the broker has no more bytes to wait for.
name: truncated
title: A CONNECT that lacks its last $cut bytes is refused
subject: broker
needs: anonymous
matrix: { cut: 1..28 }
# The twin has 10 bytes of header, 17 of client id, and under 5.0 a property length.
when: $(cut <= 23 + level)
steps:
  - cam: { reject: { twin: { connect: { user: null, password: null } }, with: { truncate: $cut } } }
    checks: MQTT-3.1.4-1
---
name: trailing
title: A CONNECT with bytes after its last field ($extra.name) is refused
subject: broker
matrix:
  extra:
    zero: { bytes: { hex: "00" } }
    empty-field: { bytes: { hex: 00 00 } }
    pingreq: { bytes: { hex: c0 00 } }
steps:
  - cam: { reject: { twin: connect, with: { trailing: $extra.bytes } } }
    as: end
    checks: MQTT-3.1.4-1
  - assert: { end.code: null }
    when: $(level == 4)
    checks: { 3.1.1: [MQTT-3.1.4-1, MQTT-3.2.2-6] }
