name: closes
title: A CONNACK that refuses ($refusal.name) reports no session and is followed by a close
subject: broker
reference: { users: { cam: secret } }
matrix:
  refusal:
    password: { fields: { clean: false, user: $broker.user, password: $(ns)wrong } }
    level: { 3.1.1: { fields: { clean: false, level: 6 } } }
    empty-id: { 3.1.1: { fields: { clean: false, client_id: "" } } }
    method: { 5: { fields: { clean: false, properties: { auth_method: $(ns)none } } } }
    will-topic: { 5: { fields: { clean: false, will: { topic: "$ns/#" } } } }
steps:
  - skip: The broker takes any login.
    when: $(refusal.name == 'password' and not has('login'))
  # A stored session, which the refusal must not give away.
  - cam: { connect: { clean: false, properties: { session_expiry: 60 } } }
  - cam: ping
  - cam: disconnect
  - cam: open
  - cam: { send: { connect: $refusal.fields } }
  - cam: { expect: { any_of: [connack, close] } }
    as: connack
  - skip: The broker sends no CONNACK to refuse this.
    when: $(connack.type != 'connack' or connack.code == 0)
  - assert: { connack.session_present: false }
    checks: { 3.1.1: MQTT-3.2.2-4, 5: MQTT-3.2.2-6 }
  - cam: { expect: close }
    checks: { 3.1.1: MQTT-3.2.2-5, 5: [MQTT-3.2.2-7, MQTT-4.13.2-1] }
---
name: no-room
title: A CONNACK that $outcome.name has no $property.name that takes it past $limit bytes
subject: broker
mqtt: 5
matrix:
  limit: [16, 32]
  outcome:
    accepts: { method: null }
    refuses: { method: none }
  property:
    reason-string: { without: { reason_string: null }, rule: MQTT-3.2.2-19 }
    user-property: { without: { user: null }, rule: MQTT-3.2.2-20 }
steps:
  - cam: open
  - cam: { send: { connect: { properties: { maximum_packet_size: $limit, auth_method: $outcome.method } } } }
  - cam:
      expect:
        any_of:
          - connack: { length: { max: $(limit - 2) } }
          - connack: { properties: $property.without }
          - close
    as: answer
    checks: $property.rule
  - skip: The broker sends no CONNACK.
    when: $(answer.type == 'close')
