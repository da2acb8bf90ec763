name: last
title: A broker's DISCONNECT ($cause.name) is its last packet, and it then closes
subject: broker
mqtt: 5
matrix: { cause: { takeover: null, malformed: { publish: { topic: $ns/a, qos: 3 } } } }
steps:
  - cam: { connect: { properties: { session_expiry: 60 } } }
  - cam: { subscribe: $ns/a }
  - twin: { connect: { client_id: $(ns)cam } }
    when: $(not cause)
  - cam: { send: [$cause, pingreq] }
    when: $cause
  - cam: { expect: { any_of: [disconnect, close] } }
    as: notice
  - skip: The broker closes without DISCONNECT.
    when: $(notice.type != 'disconnect')
  - assert: { notice.properties.session_expiry: null }
    checks: MQTT-3.14.2-2
  - cam: { expect: close }
    checks: [MQTT-3.14.4-2, MQTT-4.13.2-1]
---
name: no-room
title: A broker's DISCONNECT has no $property.name that takes it past $limit bytes
subject: broker
mqtt: 5
matrix:
  limit: [16, 32]
  property:
    reason-string: { without: { reason_string: null }, rule: MQTT-3.14.2-3 }
    user-property: { without: { user: null }, rule: MQTT-3.14.2-4 }
steps:
  - cam: open
  - cam: { send: { connect: { properties: { maximum_packet_size: $limit } } } }
  - cam: { expect: { any_of: [connack, close] } }
    as: answer
  - skip: The broker takes no client with so small a limit.
    when: $(answer.type == 'close' or answer.code != 0)
  - cam: { send: { publish: { topic: $ns/a, qos: 3 } } }
  - cam:
      expect:
        any_of:
          - disconnect: { length: { max: $(limit - 2) } }
          - disconnect: { properties: $property.without }
          - close
    as: notice
    checks: $property.rule
  - skip: The broker closes without DISCONNECT.
    when: $(notice.type == 'close')
