name: refused
title: A login with $login.name is refused and the connection closed
subject: broker
needs: login
reference: { users: { cam: secret } }
matrix:
  login:
    wrong-password: { with: { password: $(ns)wrong } }
    empty-password: { with: { password: "" } }
    no-password: { with: { password: null } }
    unknown-user: { with: { user: $(ns)nobody } }
steps:
  - cam:
      reject:
        twin: { connect: { user: $broker.user, password: $broker.password } }
        with: $login.with
        violation: false
    as: end
    checks: { 3.1.1: section 3.1.4, 5: MQTT-3.1.4-2 }
  # Only 3.1.1 advises the broker to say why.
  - assert: { end.code: { any_of: [4, 5] } }
    when: $(level == 4)
    checks: section 3.2.2.3
    should: true
---
# Which passwords are right is the broker's to say, so this only warns.
name: whole-password
title: The right password with $extra.name added is refused
subject: broker
needs: login
reference: { users: { cam: secret } }
matrix: { extra: { a-letter: x, a-nul: { hex: 00 78 } } }
steps:
  - cam:
      reject:
        twin: { connect: { user: $broker.user, password: $broker.password } }
        with: { password: $(broker.password)$extra }
        violation: false
    checks: advice whole-password
---
name: required
title: A broker that wants a login closes on a client without one
subject: broker
needs: login
lacks: anonymous
reference: { users: { cam: secret } }
steps:
  - cam: { reject: { twin: connect, with: { user: null, password: null }, violation: false } }
    checks: { 3.1.1: section 3.1.4, 5: MQTT-3.1.4-2 }
---
name: no-takeover
title: A refused login leaves the client whose id it used, and its session, alone
subject: broker
needs: login
reference: { users: { cam: secret } }
steps:
  - cam: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - cam: { subscribe: $ns/a }
  - other: open
  - other: { send: { connect: { client_id: $(ns)cam, user: $broker.user, password: $(ns)wrong } } }
  - other: { expect: close }
  - cam: ping
    checks: section 3.1.4
  - cam: { publish: { topic: $ns/a, payload: kept } }
  - cam: { receive: { payload: kept } }
    checks: section 3.1.4
---
name: forms
title: A login with $login.name is well formed
subject: broker
needs: any_login
matrix:
  login:
    empty-user: { fields: { user: "", password: null } }
    empty-password: { fields: { user: cam, password: "" } }
    both-empty: { fields: { user: "", password: "" } }
    non-ascii-user: { fields: { user: kaméra-門, password: secret } }
    binary-password: { fields: { user: cam, password: { hex: 00 ff c0 80 ed a0 80 } } }
    long-user: { fields: { user: { pad: cam, to: 256 }, password: secret } }
    long-password: { fields: { user: cam, password: { pattern: 256 } } }
steps:
  - cam: open
  - cam: { send: { connect: $login.fields } }
  # A broker may turn the login down, but not as a broken packet.
  - cam:
      expect:
        connack: { code: { any_of: { 3.1.1: [0, 4, 5], 5: [0, 0x80, 0x83, 0x86, 0x87, 0x95, 0x97] } } }
    checks: section 3.1.3
    should: true
