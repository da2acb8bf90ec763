# The start of a connection: CONNECT first and once, under the right name and level.
name: accepted
title: A plain CONNECT with keep-alive $keepalive is accepted
subject: broker
tags: [smoke]
matrix: { keepalive: [0, 60, 255, 256, 65535] }
steps:
  - cam: open
  - cam: { send: { connect: { keepalive: $keepalive } } }
  - cam: { expect: { next: connack } }
    as: connack
    measure: connack
    checks: MQTT-3.2.0-1
  - assert: { connack.code: 0 }
    checks: { 3.1.1: MQTT-3.1.4-4, 5: MQTT-3.1.4-5 }
  - cam: ping
---
name: not-first
title: A connection that begins with $first.name is closed
subject: broker
matrix:
  first:
    connack: { packet: connack }
    publish: { packet: { publish: { topic: $ns/a, payload: early } } }
    publish-qos1: { packet: { publish: { topic: $ns/a, payload: early, qos: 1 } } }
    puback: { packet: { puback: { id: 1 } } }
    pubrec: { packet: { pubrec: { id: 1 } } }
    pubrel: { packet: { pubrel: { id: 1 } } }
    pubcomp: { packet: { pubcomp: { id: 1 } } }
    subscribe: { packet: { subscribe: { filter: $ns/a } } }
    suback: { packet: { suback: { id: 1, code: 0 } } }
    unsubscribe: { packet: { unsubscribe: { filter: $ns/a } } }
    unsuback: { packet: { unsuback: { id: 1, code: 0 } } }
    pingreq: { packet: pingreq }
    pingresp: { packet: pingresp }
    disconnect: { packet: disconnect }
    type-0: { packet: { hex: 00 00 } }
    type-15: { packet: { hex: f0 00 } }
steps:
  - panel: connect
  - panel: { subscribe: $ns/a }
  - cam: { reject: { twin: connect, bad: $first.packet } }
    checks: MQTT-3.1.0-1
  - panel: { receive: nothing }
    checks: MQTT-3.1.0-1
---
name: second
title: A second CONNECT ($again.name) closes the connection
subject: broker
matrix:
  again:
    same: { fields: {} }
    other-id: { fields: { client_id: $(ns)other } }
    resuming: { fields: { clean: false } }
    with-will: { fields: { will: { topic: $ns/status, payload: offline } } }
steps:
  - cam: connect
  - cam: ping
  - cam: { send: { connect: $again.fields } }
  - cam: { expect: close }
    checks: MQTT-3.1.0-2
---
name: protocol-name
title: A CONNECT with another protocol name ($protocol.name) is not served
subject: broker
matrix:
  protocol:
    lower-case: { value: mqtt }
    mixed-case: { value: MQTt }
    short: { value: MQT }
    long: { value: MQTTT }
    empty: { value: "" }
    legacy: { 5: { value: MQIsdp } }
    nul-ended: { value: { hex: 4d 51 54 54 00 } }
    bom: { value: "\uFEFFMQTT" }
steps:
  - cam: { reject: { twin: connect, with: { protocol: $protocol.value } } }
    checks: MQTT-3.1.2-1
---
# Levels 3 and 5 are left out, as a broker may speak them. So is 0x84, by which some know a bridge.
name: protocol-level
title: Protocol level $asked is refused
subject: broker
matrix: { asked: [0, 1, 2, 6, 7, 64, 127, 128, 255] }
steps:
  - cam: { reject: { twin: connect, with: { level: $asked }, violation: false } }
    as: end
    checks: MQTT-3.1.2-2
  - assert: { end.code: 1 }
    when: $(level == 4)
    checks: MQTT-3.1.2-2
---
name: pipelined
title: Packets that follow CONNECT without waiting are served, after the CONNACK
subject: broker
steps:
  - cam: open
  - cam:
      send:
        - connect
        - subscribe: { id: 1, filter: $ns/a }
        - publish: { topic: $ns/a, payload: early }
        - pingreq
  - cam: { expect: { next: { connack: { code: 0 } } } }
    checks: MQTT-3.2.0-1
  - cam: { expect: { all_of: [{ suback: { id: 1 } }, { publish: { payload: early } }, pingresp] } }
    checks: section 3.1.4
snapshot: false
---
name: after-refusal
title: Packets that follow a refused CONNECT ($refusal.name) have no effect
subject: broker
reference: { users: { cam: secret } }
matrix:
  refusal:
    level: { fields: { level: 6 } }
    truncated: { fields: { truncate: 1 } }
    password: { fields: { user: $broker.user, password: $(ns)wrong } }
steps:
  - skip: The broker takes any login.
    when: $(refusal.name == 'password' and not has('login'))
  - panel: connect
  - panel: { subscribe: $ns/a }
  - cam: open
  - cam: { send: [{ connect: $refusal.fields }, { publish: { topic: $ns/a, payload: smuggled } }] }
  - cam: { expect: close }
  - panel: { receive: nothing }
    checks: { 3.1.1: MQTT-3.1.4-5, 5: MQTT-3.1.4-6 }
---
name: no-second-try
title: A good CONNECT right behind a refused one is not accepted
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: $ns/a }
  - cam: open
  - cam: { send: [{ connect: { level: 6 } }, connect, { publish: { topic: $ns/a, payload: smuggled } }] }
  - cam: { expect: close }
  - panel: { receive: nothing }
    checks: { 3.1.1: MQTT-3.1.4-5, 5: MQTT-3.1.4-6 }
---
# The standard asks only for "a reasonable time", which is taken here to be 90 s.
name: never
title: A connection on which no CONNECT comes is closed
subject: broker
tags: [long]
steps:
  - panel: connect
  - cam: open
  - cam: { expect: close }
    within: 90s
    checks: section 3.1.4
    should: true
  - panel: ping
