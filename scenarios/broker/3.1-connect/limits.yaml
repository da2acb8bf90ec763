# What a 5.0 client asks of the broker in its CONNECT properties.
name: packet-size
title: A client's Maximum Packet Size of $limit lets through $limit bytes at QoS $qos, and not one more
subject: broker
mqtt: 5
matrix: { limit: [100, 129, 131, 16386], qos: [0, 1, 2] }
let:
  # The fixed header, the topic with its length, the id and the property length.
  overhead: $(if(limit > 129, 3, 2) + 2 + ns.length + 2 + if(qos > 0, 2, 0) + 1)
  fits: { pattern: $(limit - overhead) }
  too_large: { pattern: $(limit - overhead + 1) }
steps:
  - cam: { connect: { properties: { maximum_packet_size: $limit } } }
  - cam: { subscribe: { filter: $ns/a, qos: $qos } }
  - panel: connect
  - panel: { publish: { topic: $ns/a, qos: $qos, payload: $too_large } }
  - cam: { receive: { nothing: { from: panel, topic: $ns/a, qos: $qos } } }
    checks: MQTT-3.1.2-24
  - panel: { publish: { topic: $ns/a, qos: $qos, payload: $fits } }
  - cam: { receive: { payload: $fits } }
    checks: section 3.1.2.11.4
---
name: packet-size-stored
title: A $source message that is too large for the client is left out
subject: broker
mqtt: 5
matrix: { source: [retained, queued] }
steps:
  - when: $(source == 'queued')
    steps:
      - cam: { connect: { properties: { session_expiry: 60 } } }
      - cam: { subscribe: { filter: $ns/a, qos: 1 } }
      - cam: disconnect
  - panel: connect
  - panel: { publish: { topic: $ns/a, qos: 1, retain: $(source == 'retained'), payload: { pattern: 200 } } }
  - cam: { connect: { clean: false, properties: { maximum_packet_size: 100 } } }
  - cam: { subscribe: { filter: $ns/a, qos: 1 } }
    when: $(source == 'retained')
  - cam: { receive: nothing }
    checks: MQTT-3.1.2-24
---
name: discarded
title: A QoS $qos message that is too large counts as delivered
subject: broker
mqtt: 5
matrix: { qos: [1, 2] }
steps:
  - cam: { connect: { properties: { maximum_packet_size: 100, receive_maximum: 1, session_expiry: 60 } } }
  - cam: { subscribe: { filter: $ns/a, qos: $qos } }
  - panel: connect
  - panel: { publish: { topic: $ns/a, qos: $qos, payload: { pattern: 200 } } }
  - panel: { publish: { topic: $ns/a, qos: $qos, payload: small } }
  # With room for one message in flight, this one comes only if the first gave its place back.
  - cam: { receive: { payload: small } }
    checks: MQTT-3.1.2-25
  - cam: disconnect
  - cam: { connect: { clean: false } }
  - cam: { receive: nothing }
    checks: MQTT-3.1.2-25
---
name: own-limit
title: One client's Maximum Packet Size does not keep a message from another
subject: broker
mqtt: 5
steps:
  - small: { connect: { properties: { maximum_packet_size: 100 } } }
  - small: { subscribe: $ns/a }
  - large: connect
  - large: { subscribe: $ns/a }
  - small: { publish: { topic: $ns/a, payload: { pattern: 200 } } }
  - large: { receive: { payload: { pattern: 200 } } }
    checks: section 3.1.2.11.4
---
name: no-aliases
title: A client whose Topic Alias Maximum is $maximum.name is sent no alias
subject: broker
mqtt: 5
matrix: { maximum: { absent: { value: null }, zero: { value: 0 } } }
steps:
  - cam: { connect: { properties: { topic_alias_maximum: $maximum.value } } }
  - cam: { subscribe: $ns/a }
  - panel: connect
  - for: { turn: 1..3 }
    steps:
      - panel: { publish: { topic: $ns/a, payload: m$turn } }
      - cam: { receive: { payload: m$turn } }
        as: message
      - assert: { message.properties.topic_alias: null }
        checks: MQTT-3.1.2-27
---
name: alias-maximum
title: A client that takes $maximum topic aliases is sent none above that
subject: broker
mqtt: 5
matrix: { maximum: [1, 2, 5] }
steps:
  - cam: { connect: { properties: { topic_alias_maximum: $maximum } } }
  - cam: { subscribe: $ns/+ }
  - panel: connect
  - for: { topic: [a, b, c, d, e, f, a, f] }
    steps:
      - panel: { publish: { topic: $ns/$topic, payload: $topic } }
      - cam: { receive: { payload: $topic } }
        as: message
      - assert: { message.properties.topic_alias: { any_of: [null, { max: $maximum }] } }
        checks: MQTT-3.1.2-26
---
name: response-info
title: With Request Response Information $asked.name, CONNACK has none
subject: broker
mqtt: 5
matrix: { asked: { absent: { value: null }, zero: { value: 0 } } }
steps:
  - cam: { connect: { properties: { request_response_info: $asked.value } } }
    as: connack
  - assert: { connack.properties.response_info: null }
    checks: MQTT-3.1.2-28
---
name: problem-info
title: With Request Problem Information 0, no acknowledgement explains itself
subject: broker
needs: qos2
mqtt: 5
let:
  bare: { properties: { reason_string: null, user: null } }
  note: { user: [[from, cam]] }
steps:
  - cam: { connect: { properties: { request_problem_info: 0 } } }
  # Requests that come to nothing, which is where a broker likes to explain.
  - cam: { send: { publish: { topic: $ns/nobody, qos: 1, properties: $note } } }
  - cam: { expect: puback }
    as: puback
  - cam: { send: { pubrel: { id: 999, properties: $note } } }
  - cam: { expect: pubcomp }
    as: pubcomp
  - cam: { send: { unsubscribe: { filter: $ns/never, properties: $note } } }
  - cam: { expect: unsuback }
    as: unsuback
  - cam: { subscribe: { filter: $ns/a, properties: $note } }
    as: suback
  - assert: { puback: $bare, pubcomp: $bare, unsuback: $bare, suback: $bare }
    checks: MQTT-3.1.2-29
  - cam: { publish: { topic: $ns/a, properties: $note } }
  - cam: { receive: { properties: $note } }
    checks: section 3.1.2.11.7
