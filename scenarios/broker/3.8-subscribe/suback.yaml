name: answered
title: A SUBSCRIBE for QoS $qos is answered, with its id and one code
subject: broker
tags: [smoke]
matrix: { qos: [0, 1, 2] }
steps:
  - cam: connect
  - cam: { send: { subscribe: { id: 0x1234, filter: $ns/a, qos: $qos } } }
  - cam: { expect: suback }
    as: suback
    measure: suback
    checks: MQTT-3.8.4-1
  - assert: { suback.id: 0x1234 }
    checks: MQTT-3.8.4-2
  - assert: { suback.codes: { length: 1 } }
    checks: { 3.1.1: MQTT-3.8.4-5, 5: MQTT-3.8.4-6 }
---
name: each
title: Each of several SUBSCRIBEs in one write is answered, a repeated filter too
subject: broker
snapshot: false
steps:
  - cam: connect
  - cam:
      send:
        - subscribe: { id: 1, filter: $ns/a }
        - subscribe: { id: 2, filter: $ns/b }
        - subscribe: { id: 3, filter: $ns/a }
  - cam: { expect: { all_of: [suback, suback, suback] } }
    checks: MQTT-3.8.4-1
---
name: truthful
title: The code for a QoS $qos request is the QoS that was really granted
subject: broker
matrix: { qos: [0, 1, 2] }
steps:
  - cam: connect
  - cam: { subscribe: { filter: $ns/a, qos: $qos } }
    answer: { code: { max: 2 } }
    as: suback
  - panel: connect
  - panel: { publish: { topic: $ns/a, qos: $broker.maximum_qos } }
  - cam: receive
    as: message
  - assert: { message.qos: "$(min(suback.code, broker.maximum_qos))" }
    checks: { 3.1.1: MQTT-3.8.4-5, 5: MQTT-3.8.4-7 }
---
name: order
title: The codes for filters at QoS $first, $second and $third come in that order
subject: broker
matrix: { first: [0, 1, 2], second: [0, 1, 2], third: [0, 1, 2] }
when: $(first != second and second != third and first != third)
steps:
  - cam: connect
  - cam: { subscribe: { filter: $ns/trial, qos: 2 } }
  - cam:
      subscribe:
        filters: [{ filter: $ns/c, qos: $first }, { filter: $ns/a, qos: $second }, { filter: $ns/b, qos: $third }]
    answer: { codes: { length: 3 } }
    as: suback
    checks: { 3.1.1: MQTT-3.8.4-5, 5: MQTT-3.8.4-6 }
  - assert: { suback.codes: [$first, $second, $third] }
    checks: MQTT-3.9.3-1
---
name: many
title: A SUBSCRIBE with $count filters gets as many codes
subject: broker
# Around the count at which the length of the SUBACK takes a second byte.
matrix: { count: [124, 125, 126, 256] }
let: { entry: { join: [{ hex: 00 0e }, $ns/a, { hex: "00" }] } }
steps:
  - skip: Its filters are spelt out in bytes, with no room for a topic prefix.
    when: $(ns != ns.name)
  - cam: connect
  - cam: { send: { subscribe: { filter: $ns/a, trailing: { text: $entry, times: $(count - 1) } } } }
  - cam: { expect: { any_of: [suback, close] } }
    as: suback
  - skip: The broker takes no SUBSCRIBE with that many filters.
    when: $(suback.type == 'close')
  - assert: { suback.codes: { length: $count } }
    checks: { 3.1.1: MQTT-3.8.4-5, 5: MQTT-3.8.4-6 }
---
name: denied
title: A filter that is denied fails in its own place, and the others work
subject: broker
needs: denied_topic
reference: { deny: [denied] }
steps:
  - cam: connect
  - cam: { subscribe: { filters: [$rig.denied_topic, $ns/a, $ns/b] } }
    answer: { codes: { length: 3 } }
    as: suback
    checks: { 3.1.1: MQTT-3.8.4-5, 5: MQTT-3.8.4-6 }
  - skip: The broker grants the filter, and presumably withholds its messages.
    when: $(max(suback.codes.0, suback.codes.1, suback.codes.2) < 0x80)
  - assert: { suback.codes: [{ min: 0x80 }, 0, 0] }
    checks: MQTT-3.9.3-1
  - cam: { publish: { topic: $ns/b, payload: works } }
  - cam: { receive: { payload: works } }
    checks: { 3.1.1: MQTT-3.8.4-4, 5: MQTT-3.8.4-5 }
---
name: wildcards-or-refusal
title: The filter $filter either works or is refused
subject: broker
mqtt: 3.1.1
matrix: { filter: [+, "#"] }
reference: { wildcards: false }
steps:
  - cam: connect
  - cam: { subscribe: $ns/plain }
  - cam: { send: { subscribe: { filter: $ns/a/$filter } } }
  - cam: { expect: { any_of: [suback, close] } }
    as: answer
    checks: MQTT-3.8.3-2
  - when: $(answer.type == 'suback' and answer.code == 0)
    steps:
      - cam: { publish: { topic: $ns/a/b, payload: matched } }
      - cam: { receive: { payload: matched } }
        checks: MQTT-3.8.3-2
---
name: no-room
title: SUBACK has no $property.name that takes it past the client's Maximum Packet Size
subject: broker
mqtt: 5
reference: { deny: [denied] }
matrix:
  property:
    reason-string: { without: { reason_string: null }, rule: MQTT-3.9.2-1 }
    user-property: { without: { user: null }, rule: MQTT-3.9.2-2 }
steps:
  - cam: open
  - cam: { send: { connect: { properties: { maximum_packet_size: 24 } } } }
  - cam: { expect: { any_of: [connack, close] } }
    as: answer
  - skip: The broker takes no client with so small a limit.
    when: $(answer.type == 'close' or answer.code != 0)
  # A refusal is the likeliest to be explained.
  - let: { filter: "$(if(has('denied_topic'), rig.denied_topic, ns))" }
  - cam: { send: { subscribe: { filter: $filter, properties: { user: [[note, { text: x, times: 30 }]] } } } }
  - cam: { expect: { any_of: [{ suback: { length: { max: 22 } } }, { suback: { properties: $property.without } }] } }
    checks: $property.rule
