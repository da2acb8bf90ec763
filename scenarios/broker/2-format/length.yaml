# The remaining length takes one more byte at 128, at 16,384 and at 2,097,152.
name: publish
title: A QoS $qos PUBLISH with a remaining length of $length is read and written
subject: broker
matrix: { length: [127, 128, 255, 256, 16383, 16384, 65535, 65536, 2097151, 2097152], qos: [0, 1] }
when: $(qos == 0 or length < 65535)
let:
  # The topic with its length, the id, and under 5.0 the property length.
  picture: { pattern: "$(length - 2 - ns.length - 2 - if(qos > 0, 2, 0) - (level - 4))" }
  rule: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
steps:
  - cam: connect
  - cam: { subscribe: { filter: $ns/a, qos: $qos } }
  - cam: { publish: { topic: $ns/a, qos: $qos, payload: $picture } }
  - cam: { receive: { payload: $picture } }
    checks: $rule
  - cam: ping
    checks: $rule
---
name: subscribe
title: A SUBSCRIBE and an UNSUBSCRIBE with a remaining length of $length are read
subject: broker
matrix: { length: [127, 128, 16383, 16384] }
let:
  # The id, the filter's length, and under 5.0 the property length. SUBSCRIBE adds its options.
  room: $(length - 4 - (level - 4))
  rule: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
steps:
  - cam: connect
  - cam: { subscribe: { filter: { pad: $ns/, to: $(room - 1) } } }
    answer: { code: { present: true } }
    checks: $rule
  # The control, and a subscription to end: a broker that leaves either UNSUBSCRIBE unanswered has read it.
  - cam: { subscribe: $ns/short }
  - cam: { unsubscribe: $ns/short }
  - cam: { subscribe: { filter: { pad: $ns/, to: $room } } }
    answer: { code: { present: true } }
  - cam: { unsubscribe: { filter: { pad: $ns/, to: $room } } }
    answer: { id: { present: true } }
    checks: $rule
  - cam: ping
    checks: $rule
---
name: connect
title: A CONNECT with a remaining length of $length is read
subject: broker
needs: anonymous
matrix: { length: [127, 128, 16383, 16384] }
let:
  # The header, the client id, the will's topic, their lengths, and under 5.0 two property lengths.
  room: $(length - 10 - (ns.length + 3) - (ns.length + 2) - 6 - 2 * (level - 4))
steps:
  - cam: { connect: { user: null, password: null, will: { topic: $ns/a, payload: { pattern: $room } } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
  - cam: ping
---
name: properties
title: A property length of $length is read and written
subject: broker
mqtt: 5
matrix: { length: [127, 128, 16383, 16384] }
let: { message: { topic: $ns/a, payload: after, properties: { correlation_data: { pattern: $(length - 3) } } } }
steps:
  - cam: connect
  - cam: { subscribe: $ns/a }
  - cam: { publish: $message }
  - cam: { receive: $message }
    checks: section 2.2.2.1
---
name: five-bytes
title: A remaining length of more than four bytes ($packet.name) closes the connection
subject: broker
matrix:
  packet:
    connect: { twin: connect, with: { length_bytes: 5 } }
    publish: { twin: { publish: { topic: $ns/a } }, with: { length_bytes: 5 } }
    pingreq: { twin: pingreq, with: { length_bytes: 5 } }
    too-large: { twin: pingreq, bad: { hex: 30 80 80 80 80 01 } }
    endless: { twin: pingreq, bad: { hex: 30 ff ff ff ff ff ff ff ff } }
steps:
  - cam: connect
    when: $(packet.name != 'connect')
  - cam: { reject: $packet }
    checks: { 3.1.1: section 2.2.3, 5: section 1.5.5 }
---
# The rule binds the sender, and the standard does not call such a packet malformed.
name: padded
title: A $packet.name whose remaining length is padded to $bytes bytes closes the connection
subject: broker
mqtt: 5
matrix:
  packet: { connect: connect, publish: { publish: { topic: $ns/a } }, pingreq: pingreq }
  bytes: [2, 4]
steps:
  - cam: connect
    when: $(packet.name != 'connect')
  - cam: { reject: { twin: $packet, with: { length_bytes: $bytes }, violation: false } }
    checks: section 1.5.5
    should: true
---
# The remaining length is right each time, so the broker has no more bytes to wait for.
name: truncated
title: A $packet.name that lacks its last $cut bytes closes the connection
subject: broker
matrix:
  packet:
    publish: { twin: { publish: { topic: $ns/a, qos: 1 } }, size: 18, rule: section 3.3.2 }
    subscribe: { twin: { subscribe: { filter: $ns/a } }, size: 19, rule: section 3.8 }
    unsubscribe: { twin: { unsubscribe: { filter: $ns/a } }, size: 18, rule: section 3.10 }
  cut: 1..20
when: $(cut <= packet.size + level - 4)
steps:
  - cam: connect
  - cam: { reject: { twin: $packet.twin, with: { truncate: $cut } } }
    checks: $packet.rule
---
name: trailing
title: A $packet.name with bytes after its last field ($extra.name) closes the connection
subject: broker
matrix:
  packet:
    subscribe: { twin: { subscribe: { filter: $ns/a } }, rule: section 3.8.3 }
    unsubscribe: { twin: { unsubscribe: { filter: $ns/a } }, rule: section 3.10.3 }
    pingreq: { twin: pingreq, rule: section 3.12 }
  extra: { zero: { hex: "00" }, pingreq: { hex: c0 00 } }
steps:
  - cam: connect
  - cam: { reject: { twin: $packet.twin, with: { trailing: $extra } } }
    checks: $packet.rule
