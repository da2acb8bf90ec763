# Each limit leaves room for the packet with its reason code, and for no reason string or user property.
name: receiver
title: The $ack.name fits a Maximum Packet Size of 6
subject: device
mqtt: 5
matrix:
  ack:
    puback: { qos: 1, rules: [MQTT-3.4.2-2, MQTT-3.4.2-3] }
    pubrec: { qos: 2, rules: [MQTT-3.5.2-2, MQTT-3.5.2-3] }
    pubcomp: { qos: 2, rules: [MQTT-3.7.2-2, MQTT-3.7.2-3] }
steps:
  - device: connect
  - broker: { accept: { properties: { maximum_packet_size: 6 } } }
  - device: { expect: ok }
  # Nothing is subscribed to, which gives the client something to explain.
  - broker: { send: { publish: { topic: $ns/unasked, qos: $ack.qos, id: 1 } } }
  - broker: { expect: { any_of: [puback, pubrec] } }
    as: sent
  - when: $(ack.name == 'pubcomp')
    steps:
      - broker: { send: { pubrel: { id: 1 } } }
      - broker: { expect: pubcomp }
        as: sent
  - assert: { sent.properties.reason_string: null }
    checks: $ack.rules.0
  - assert: { sent.properties.user: null }
    checks: $ack.rules.1
---
name: pubrel
title: The PUBREL fits a Maximum Packet Size of 8
subject: device
mqtt: 5
steps:
  - device: connect
  - broker: { accept: { properties: { maximum_packet_size: 8 } } }
  - device: { expect: ok }
  - device: { publish: { topic: a, payload: "", qos: 2 } }
  - broker: { expect: publish }
    as: message
  - broker: { send: { pubrec: { id: $message.id } } }
  - broker: { expect: pubrel }
    as: sent
  - assert: { sent.properties.reason_string: null }
    checks: MQTT-3.6.2-2
  - assert: { sent.properties.user: null }
    checks: MQTT-3.6.2-3
---
name: disconnect
title: DISCONNECT leaves out a $part.name that would not fit
subject: device
mqtt: 5
needs: properties
matrix:
  part:
    reason-string: { rule: MQTT-3.14.2-3, properties: { reason_string: the battery is nearly flat } }
    user-property: { rule: MQTT-3.14.2-4, properties: { user: [[battery, nearly flat]] } }
steps:
  - device: connect
  - broker: { accept: { properties: { maximum_packet_size: 16 } } }
  - device: { expect: ok }
  # The application asks for it, so a client that passes it on earns a warning. It may also refuse the request.
  - device: { disconnect: { properties: $part.properties } }
    invalid: true
  - broker: { expect: { any_of: [{ disconnect: { length: { max: 14 } } }, close, { silence: 2s }] } }
    as: sent
    checks: $part.rule
    should: true
  - device: { expect: done }
    when: $(sent.type == 'silence')
---
name: auth
title: AUTH leaves out a $part.name that would not fit
subject: device
mqtt: 5
needs: auth
matrix:
  part:
    reason-string: { rule: MQTT-3.15.2-2, text: the token is about to expire, user: null }
    user-property: { rule: MQTT-3.15.2-3, text: null, user: [[token, about to expire]] }
steps:
  - device: { connect: { properties: { auth_method: echo } } }
  - broker: { accept: { properties: { auth_method: echo, maximum_packet_size: 16 } } }
  - device: { expect: ok }
  - device: { auth: { properties: { auth_method: echo, reason_string: $part.text, user: $part.user } } }
    invalid: true
  - broker: { expect: { any_of: [{ auth: { length: { max: 14 } } }, close, { silence: 2s }] } }
    as: sent
    checks: $part.rule
    should: true
  - device: { expect: error }
    when: $(sent.type == 'silence')
