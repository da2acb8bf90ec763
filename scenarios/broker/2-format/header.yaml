# The first byte. The flags of acknowledgements, DISCONNECT and AUTH are tested with those packets.
name: flags
title: A $packet.name with header flags $flags closes the connection
subject: broker
matrix:
  packet:
    connect: { twin: connect, flags: 0 }
    subscribe: { twin: { subscribe: { filter: $ns/a } }, flags: 2, rule: MQTT-3.8.1-1 }
    unsubscribe: { twin: { unsubscribe: { filter: $ns/a } }, flags: 2, rule: MQTT-3.10.1-1 }
    pingreq: { twin: pingreq, flags: 0 }
  flags: 0..15
when: $(flags != packet.flags)
steps:
  - cam: connect
    when: $(packet.name != 'connect')
  - cam: { reject: { twin: $packet.twin, with: { flags: $flags } } }
    checks: [{ 3.1.1: MQTT-2.2.2-2, 5: MQTT-2.1.3-1 }, $packet.rule]
---
name: reserved-type
title: The reserved packet type $packet.name closes the connection
subject: broker
matrix:
  packet:
    "0": { hex: 00 00 }
    0-with-flags: { hex: 02 00 }
    0-with-body: { hex: 00 02 00 01 }
    "15": { 3.1.1: { hex: f0 00 } }
    15-with-flags: { 3.1.1: { hex: ff 00 } }
    15-with-body: { 3.1.1: { hex: f0 02 18 00 } }
steps:
  - cam: connect
  - cam: { reject: { twin: pingreq, bad: $packet } }
    checks: { 3.1.1: section 2.2.1, 5: section 2.1.2 }
---
name: wrong-direction
title: A $packet.name from a client closes the connection
subject: broker
matrix:
  packet:
    connack: connack
    suback: { suback: { id: 1, code: 0 } }
    unsuback: { unsuback: { id: 1, code: 0 } }
    pingresp: pingresp
steps:
  - cam: connect
  - cam: { reject: { twin: pingreq, bad: $packet } }
    checks: { 3.1.1: section 2.2.1, 5: section 2.1.2 }
