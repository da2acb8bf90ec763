# The transport is a stream: where one write ends says nothing about where a packet ends.
name: split-connect
title: A CONNECT that is cut after byte $offset is read
subject: broker
matrix: { offset: 1..16 }
steps:
  - cam: open
  # The will makes the remaining length take two bytes.
  - cam: { send: { connect: { will: { topic: $ns/status, payload: { pattern: 130 } } } } }
    split: [$offset]
    gap: 30ms
  - cam: { expect: { connack: { code: 0 } } }
    checks: section 4.2
  - cam: ping
    checks: section 4.2
---
name: split-publish
title: A PUBLISH that is cut after byte $offset is read
subject: broker
needs: qos1
# In the three bytes of the length, the topic's length, the topic, the id, and the payload.
matrix: { offset: [1, 2, 3, 4, 5, 6, 13, 20, 21, 22, 23, 24, 16400] }
let: { picture: { pattern: 16384 } }
steps:
  - skip: The broker takes no packet that large.
    when: $(min(broker.maximum_packet_size, 20000) < 20000)
  - cam: connect
  - cam: { subscribe: $ns/a }
  - cam: { send: { publish: { id: 0x1234, topic: $ns/a, qos: 1, payload: $picture } } }
    split: [$offset]
    gap: 30ms
  - cam: { expect: { all_of: [{ puback: { id: 0x1234 } }, { publish: { payload: $picture } }] } }
    checks: section 4.2
snapshot: false
---
name: byte-by-byte
title: A $packet.name that arrives a byte at a time is read
subject: broker
needs: $packet.needs
matrix:
  packet:
    publish: { sent: { publish: { topic: $ns/a, qos: 1, properties: { user: [[a, b]] } } }, answer: puback, needs: qos1 }
    pubrel:
      sent: [{ publish: { id: 9, topic: $ns/a, qos: 2 } }, { pubrel: { id: 9 } }]
      answer: pubcomp
      needs: qos2
    subscribe: { sent: { subscribe: { filters: [$ns/a, $ns/b] } }, answer: suback }
    unsubscribe: { sent: { unsubscribe: { filters: [$ns/a, $ns/b] } }, answer: unsuback }
    pingreq: { sent: pingreq, answer: pingresp }
steps:
  - cam: connect
  - cam: { subscribe: $ns/b }
  - cam: { send: $packet.sent }
    split: 1
    gap: 5ms
  - cam: { expect: $packet.answer }
    checks: section 4.2
  - cam: ping
    checks: section 4.2
---
name: merged
title: Packets are read from writes that hold several, cut every $size bytes
subject: broker
matrix: { size: [7, 31, 1000] }
snapshot: false
steps:
  - cam: connect
  - cam: { subscribe: $ns/a }
  - cam:
      send:
        - publish: { topic: $ns/a, payload: one }
        - subscribe: { id: 11, filter: $ns/b }
        - pingreq
        - publish: { topic: $ns/a, payload: "" }
        - unsubscribe: { id: 12, filter: $ns/b }
        - publish: { topic: $ns/a, payload: three }
    split: $size
  - cam:
      expect:
        all_of:
          - publish: { payload: one }
          - suback: { id: 11 }
          - pingresp
          - publish: { payload: "" }
          - unsuback: { id: 12 }
          - publish: { payload: three }
    checks: section 4.2
---
name: last-words
title: A PUBLISH in the same write as DISCONNECT is delivered
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: $ns/a }
  - cam: connect
  - cam: { send: [{ publish: { topic: $ns/a, payload: bye } }, disconnect] }
  - cam: close
  - panel: { receive: { payload: bye } }
    checks: advice last-words-delivered
---
name: interleaved
title: Half a packet from one client holds up no other
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: $ns/a }
  - cam: connect
  # A QoS 0 PUBLISH of `ok`, without its last byte.
  - cam: { send: { publish: { topic: $ns/a, payload: o, length: $(ns.length + 6 + level - 4) } } }
  - panel: { publish: { topic: $ns/a, payload: first } }
  - panel: { receive: { payload: first } }
    checks: section 4.2
  - cam: { send: { hex: 6b } }
  - panel: { receive: { payload: ok } }
    checks: section 4.2
