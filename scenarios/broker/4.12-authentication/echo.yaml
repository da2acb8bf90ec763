# The standard defines no method. These need one in which the client sends the broker's one challenge back,
# like the reference broker's `echo`. A rig names it with the value `auth_method`.
name: accepted
title: A challenge that is answered leads to CONNACK, all under the same method
subject: broker
mqtt: 5
needs: auth_method
steps:
  - cam: open
  - cam: { send: { connect: { properties: { auth_method: $rig.auth_method } } } }
  - cam: { expect: { next: auth } }
    as: challenge
  - assert: { challenge.flags: 0 }
    checks: MQTT-3.15.1-1
  - assert: { challenge.code: 0x18 }
    checks: MQTT-4.12.0-2
  - assert: { challenge.properties.auth_method: $rig.auth_method }
    checks: MQTT-4.12.0-5
  - cam: { send: { auth: { code: 0x18, properties: $challenge.properties } } }
  - cam: { expect: { connack: { code: 0 } } }
    as: connack
  - assert: { connack.properties.auth_method: $rig.auth_method }
    checks: MQTT-4.12.0-5
  - cam: ping
---
name: bad-answer
title: An answer with $answer.name ends the authentication
subject: broker
mqtt: 5
needs: auth_method
matrix:
  answer:
    wrong-data: { code: 0x18, rule: MQTT-4.12.0-4 }
    code-0x00: { code: 0x00, rule: MQTT-4.12.0-3 }
    code-0x19: { code: 0x19, rule: MQTT-4.12.0-3 }
    other-method: { code: 0x18, method: another, rule: MQTT-4.12.0-5 }
    no-method: { code: 0x18, rule: MQTT-4.12.0-5 }
steps:
  - twin: open
  - twin: { send: { connect: { properties: { auth_method: $rig.auth_method } } } }
  - twin: { expect: auth }
    as: challenge
  - twin: { send: { auth: { code: 0x18, properties: $challenge.properties } } }
  - twin: { expect: { connack: { code: 0 } } }
  - twin: ping
  - cam: open
  - cam: { send: { connect: { properties: { auth_method: $rig.auth_method } } } }
  - cam: { expect: auth }
    as: challenge
  - let:
      method: $(if(answer.rule == 'MQTT-4.12.0-5', answer.method, rig.auth_method))
      data: $(if(answer.name == 'wrong-data', 'wrong', challenge.properties.auth_data))
  - cam: { send: { auth: { code: $answer.code, properties: { auth_method: $method, auth_data: $data } } } }
  - cam: { expect: close }
    checks: $answer.rule
---
name: not-yet
title: A PUBLISH in place of the answer is not delivered
subject: broker
mqtt: 5
needs: auth_method
steps:
  - panel: connect
  - panel: { subscribe: $ns/a }
  - cam: open
  - cam: { send: { connect: { properties: { auth_method: $rig.auth_method } } } }
  - cam: { expect: auth }
  - cam: { send: { publish: { topic: $ns/a, payload: smuggled } } }
  - panel: { receive: nothing }
    checks: section 4.12
---
name: no-takeover
title: A client that has yet to answer takes no session over
subject: broker
mqtt: 5
needs: auth_method
steps:
  - cam: connect
  - other: open
  - other: { send: { connect: { client_id: $(ns)cam, properties: { auth_method: $rig.auth_method } } } }
  - other: { expect: auth }
  - cam: ping
    checks: section 3.1.4
---
name: again
title: Re-authentication with $answer.name
subject: broker
mqtt: 5
needs: auth_method
matrix: { answer: { right-answer: { right: true }, wrong-answer: { right: false } } }
steps:
  - cam: open
  - cam: { send: { connect: { properties: { auth_method: $rig.auth_method } } } }
  - cam: { expect: auth }
    as: challenge
  - cam: { send: { auth: { code: 0x18, properties: $challenge.properties } } }
  - cam: { expect: { connack: { code: 0 } } }
  - cam: { send: { auth: { code: 0x19, properties: { auth_method: $rig.auth_method } } } }
  - cam: { expect: { auth: { code: 0x18 } } }
    as: challenge
    checks: section 4.12.1
  # Other packets go on meanwhile.
  - cam: ping
    checks: section 4.12.1
  - when: $answer.right
    steps:
      - cam: { send: { auth: { code: 0x18, properties: $challenge.properties } } }
      - cam: { expect: { auth: { code: 0 } } }
        checks: section 4.12.1
      - cam: ping
  - when: $(not answer.right)
    steps:
      - cam: { send: { auth: { code: 0x18, properties: { auth_method: $rig.auth_method, auth_data: wrong } } } }
      - cam: { expect: close }
        as: end
        checks: MQTT-4.12.1-2
      - assert: { end.code: { min: 0x80 } }
        checks: section 4.12.1
        should: true
---
name: malformed
title: A request to re-authenticate with $flaw.name closes the connection
subject: broker
mqtt: 5
needs: auth_method
matrix:
  flaw:
    flags-1: { flags: 1, rule: MQTT-3.15.1-1 }
    flags-2: { flags: 2, rule: MQTT-3.15.1-1 }
    flags-4: { flags: 4, rule: MQTT-3.15.1-1 }
    flags-8: { flags: 8, rule: MQTT-3.15.1-1 }
    code-0x01: { code: 0x01, rule: MQTT-3.15.2-1 }
    code-0x1a: { code: 0x1a, rule: MQTT-3.15.2-1 }
    code-0x80: { code: 0x80, rule: MQTT-3.15.2-1 }
    other-method: { properties: { auth_method: another }, rule: MQTT-4.12.1-1 }
    no-method: { properties: { auth_data: a }, rule: MQTT-4.12.1-1 }
    two-methods: { properties: { auth_method: [$rig.auth_method, $rig.auth_method] }, rule: section 3.15.2.2.2 }
    two-data: { properties: { auth_method: $rig.auth_method, auth_data: [a, a] }, rule: section 3.15.2.2.3 }
    two-reasons: { properties: { auth_method: $rig.auth_method, reason_string: [a, a] }, rule: section 3.15.2.2.4 }
    session-expiry: { properties: { auth_method: $rig.auth_method, session_expiry: 1 }, rule: section 2.2.2.2 }
    ill-formed-reason: { properties: { auth_method: $rig.auth_method, reason_string: { hex: ff } }, rule: MQTT-1.5.4-1 }
    trailing: { trailing: { hex: "00" }, rule: section 3.15.3 }
let:
  method: { auth_method: $rig.auth_method }
  bad:
    flags: $flaw.flags
    code: $(if(flaw.code, flaw.code, 0x19))
    properties: $(if(flaw.properties, flaw.properties, method))
    trailing: $flaw.trailing
steps:
  - cam: open
  - cam: { send: { connect: { properties: { auth_method: $rig.auth_method } } } }
  - cam: { expect: auth }
    as: challenge
  - cam: { send: { auth: { code: 0x18, properties: $challenge.properties } } }
  - cam: { expect: { connack: { code: 0 } } }
  # The control: a valid request, seen through to its end.
  - cam: { send: { auth: { code: 0x19, properties: { auth_method: $rig.auth_method } } } }
  - cam: { expect: auth }
    as: challenge
  - cam: { send: { auth: { code: 0x18, properties: $challenge.properties } } }
  - cam: { expect: { auth: { code: 0 } } }
  - cam: { reject: { twin: pingreq, bad: { auth: $bad } } }
    checks: $flaw.rule
---
name: no-room
title: AUTH has no $property.name that takes it past the client's Maximum Packet Size
subject: broker
mqtt: 5
needs: auth_method
matrix:
  property:
    reason-string: { without: { reason_string: null }, rule: MQTT-3.15.2-2 }
    user-property: { without: { user: null }, rule: MQTT-3.15.2-3 }
steps:
  - cam: open
  - cam: { send: { connect: { properties: { auth_method: $rig.auth_method, maximum_packet_size: 40 } } } }
  - cam: { expect: { any_of: [{ auth: { length: { max: 38 } } }, { auth: { properties: $property.without } }] } }
    checks: $property.rule
