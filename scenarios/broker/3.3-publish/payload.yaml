name: whole
title: A payload of $size bytes arrives whole at QoS $qos
subject: broker
matrix: { size: [0, 1, 2048, 65535, 65536], qos: [0, 1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/picture, qos: $qos } }
  - cam: connect
  - cam: { publish: { topic: $ns/picture, payload: { pattern: $size }, qos: $qos } }
  - panel: { receive: { payload: { pattern: $size } } }
    checks: section 3.3.3
---
# Above 2,097,151 bytes the remaining length takes its fourth byte.
name: picture
title: A picture of 2 MiB arrives whole, and so does the message behind it
subject: broker
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/picture, qos: 1 } }
  - cam: connect
  - cam: { publish: { topic: $ns/picture, payload: { pattern: 2097152 }, qos: 1 } }
  - cam: { publish: { topic: $ns/picture, payload: next, qos: 1 } }
  - panel: { receive: [{ payload: { pattern: 2097152 } }, { payload: next }] }
    checks: section 3.3.3
---
name: stalled-reader
title: A subscriber that stops reading holds up no other, and then gets its pictures whole
subject: broker
steps:
  - slow: connect
  - slow: { subscribe: { filter: $ns/picture, qos: 1 } }
  - slow: stall
  - panel: connect
  - panel: { subscribe: { filter: $ns/picture, qos: 1 } }
  - cam: connect
  - for: { seed: 1..3 }
    steps:
      - cam: { publish: { topic: $ns/picture, payload: { pattern: 200000, seed: $seed }, qos: 1 } }
      - panel: { receive: { payload: { pattern: 200000, seed: $seed } } }
        checks: advice a slow subscriber delays only itself
  - slow: resume
  - for: { seed: 1..3 }
    steps:
      - slow: { receive: { payload: { pattern: 200000, seed: $seed } } }
        checks: section 3.3.3
---
name: stored
title: A picture that was $how.name arrives whole
subject: broker
matrix: { how: { retained: { retain: true }, queued: { retain: false } } }
let: { session: { clean: false, properties: { session_expiry: 60 } } }
steps:
  - when: $(not how.retain)
    steps:
      - panel: { connect: $session }
      - panel: { subscribe: { filter: $ns/picture, qos: 1 } }
      - panel: disconnect
  - cam: connect
  - cam: { publish: { topic: $ns/picture, payload: { pattern: 100000 }, qos: 1, retain: $how.retain } }
  - panel: { connect: $session }
  - panel: { subscribe: $ns/picture }
    when: $how.retain
  - panel: { receive: { payload: { pattern: 100000 } } }
    checks: section 3.3.3
