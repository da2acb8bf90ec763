name: forwarded
title: A message that is $route keeps its $property.name
subject: broker
mqtt: 5
matrix:
  property:
    payload-format: { sent: { payload_format: 1 }, rule: MQTT-3.3.2-4 }
    response-topic: { sent: { response_topic: $ns/answers/é 1 }, rule: MQTT-3.3.2-15 }
    correlation-data: { sent: { correlation_data: { hex: 00 ff 00 c0 } }, rule: MQTT-3.3.2-16 }
    content-type: { sent: { content_type: "Text/Plain; charset=UTF-8 " }, rule: MQTT-3.3.2-20 }
    empty-content-type: { sent: { content_type: "" }, rule: MQTT-3.3.2-20 }
    user-property: { sent: { user: [[Site, " Yard "]] }, rule: MQTT-3.3.2-17 }
    empty-user-property: { sent: { user: [["", ""]] }, rule: MQTT-3.3.2-17 }
  route: [live, queued, retained]
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - panel: { connect: $session }
  - panel: { subscribe: { filter: $ns/motion, qos: 1 } }
    when: $(route != 'retained')
  - panel: disconnect
    when: $(route == 'queued')
  - cam: connect
  - cam:
      publish: { topic: $ns/motion, payload: "1", qos: 1, retain: $(route == 'retained'), properties: $property.sent }
  - panel: { connect: $session }
    when: $(route == 'queued')
  - panel: { subscribe: $ns/motion }
    when: $(route == 'retained')
  - panel: { receive: { payload: "1" } }
    as: message
  - assert: { message.properties: $property.sent }
    checks: $property.rule
---
name: all-subscribers
title: Every subscriber gets all the properties of a QoS $qos message, whatever its own QoS
subject: broker
mqtt: 5
matrix: { qos: [0, 1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/motion, qos: 0 } }
  - phone: connect
  - phone: { subscribe: { filter: $ns/motion, qos: $qos } }
  - cam: connect
  - cam:
      publish:
        topic: $ns/motion
        payload: "1"
        qos: $qos
        properties:
          payload_format: 1
          response_topic: $ns/answer
          correlation_data: request 7
          content_type: text/plain
          user: [[site, yard]]
  - panel: { receive: { payload: "1" } }
    as: first
  - phone: { receive: { payload: "1" } }
    as: second
  - for: { got: [$first.properties, $second.properties] }
    steps:
      - assert: { got.payload_format: 1 }
        checks: MQTT-3.3.2-4
      - assert: { got.response_topic: $ns/answer }
        checks: MQTT-3.3.2-15
      - assert: { got.correlation_data: request 7 }
        checks: MQTT-3.3.2-16
      - assert: { got.user: { contains: [site, yard] } }
        checks: MQTT-3.3.2-17
      - assert: { got.content_type: text/plain }
        checks: MQTT-3.3.2-20
---
name: user-order
title: User properties keep their order, with repeated names and repeated pairs
subject: broker
mqtt: 5
let: { pairs: [[z, "1"], [a, "2"], [z, "0"], [m, "3"], [a, "2"]] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/motion }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", properties: { user: $pairs } } }
  - panel: { receive: { payload: "1" } }
    as: message
  - assert: { message.properties.user: { length: 5 } }
    checks: MQTT-3.3.2-17
  - assert: { message.properties.user: $pairs }
    when: $(message.properties.user.length == 5)
    checks: MQTT-3.3.2-18
---
name: none-inherited
title: A message without properties gets none from the one before it
subject: broker
mqtt: 5
steps:
  - panel: connect
  - panel: { subscribe: $ns/motion }
  - cam: connect
  - cam:
      publish:
        topic: $ns/motion
        payload: "1"
        properties: { payload_format: 1, message_expiry: 60, response_topic: $ns/answer, correlation_data: x, content_type: a/b }
  - cam: { publish: { topic: $ns/motion, payload: "2" } }
  - panel: { receive: { payload: "1" } }
  - panel: { receive: { payload: "2" } }
    as: plain
  - assert: { plain.properties.payload_format: { any_of: [null, 0] } }
    checks: MQTT-3.3.2-4
  - assert: { plain.properties.response_topic: null }
    checks: MQTT-3.3.2-15
  - assert: { plain.properties.correlation_data: null }
    checks: MQTT-3.3.2-16
  - assert: { plain.properties.content_type: null }
    checks: MQTT-3.3.2-20
---
name: response-wildcard
title: A response topic with a $wildcard.name closes the connection
subject: broker
mqtt: 5
matrix: { wildcard: { plus: { topic: $ns/+/answer }, hash: { topic: $ns/# } } }
steps:
  - cam: connect
  - cam:
      reject:
        twin: { publish: { topic: $ns/motion, payload: "1", properties: { response_topic: $ns/answer } } }
        with: { properties: { response_topic: $wildcard.topic } }
    checks: MQTT-3.3.2-14
---
name: subscription-id
title: A client's PUBLISH with a subscription identifier closes the connection
subject: broker
mqtt: 5
steps:
  - cam: connect
  - cam: { reject: { twin: { publish: { topic: $ns/motion, payload: "1" } }, with: { properties: { subscription_id: 1 } } } }
    checks: MQTT-3.3.4-6
---
# The broker need not look at the payload. If it does, it has two ways to say no.
name: not-utf8
title: A payload that is not the UTF-8 that it claims to be is taken, or refused with 0x99
subject: broker
mqtt: 5
needs: qos1
steps:
  - cam: connect
  - cam: { send: { publish: { topic: $ns/motion, payload: { hex: c0 80 }, qos: 1, properties: { payload_format: 1 } } } }
  - cam: { expect: { any_of: [{ puback: { code: { any_of: [0, 0x10, 0x99] } } }, { disconnect: { code: 0x99 } }, close] } }
    checks: section 3.3.2.3.2
    should: true
