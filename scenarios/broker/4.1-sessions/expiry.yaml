# Looking at a session resumes it, so a timer cannot be polled. Instead a spare session is looked at
# once the usual 8 s of grace have passed, if the first was still there.
name: expires
title: A session is dropped once the expiry set in $source.name has passed
subject: broker
mqtt: 5
snapshot: false
matrix:
  source:
    connect: { at_start: 1, at_end: null }
    disconnect: { at_start: 600, at_end: 1 }
steps:
  - for: { id: [first, spare] }
    steps:
      - cam: { connect: { client_id: $(ns)$id, properties: { session_expiry: $source.at_start } } }
      - cam: { subscribe: $ns/a }
      - cam: { disconnect: { properties: { session_expiry: $source.at_end } } }
  - wait: 3s
  - cam: { connect: { client_id: $(ns)first, clean: false } }
    as: later
  - when: $later.session_present
    steps:
      - wait: 6s
      - cam: { connect: { client_id: $(ns)spare, clean: false } }
        as: later
  - assert: { later.session_present: false }
    checks: MQTT-4.1.0-2
  - cam: { publish: { topic: $ns/a, payload: stale } }
  - cam: { receive: nothing }
    checks: MQTT-4.1.0-2
---
name: lasts
title: A session with an expiry of $seconds s is there after 2 s
subject: broker
mqtt: 5
# Each of the large values reads as 0 or less if it is cut to 16 bits, signed, or scaled in 32 bits.
matrix: { seconds: [10, 65536, 536870912, 2147483648, 4294967294, 4294967295] }
steps:
  - cam: { connect: { properties: { session_expiry: $seconds } } }
    as: first
  - let: { granted: $first.properties.session_expiry }
  - skip: The broker grants no expiry that long.
    when: $(granted != null and granted < 10)
  - cam: disconnect
  - wait: 2s
  - cam: { connect: { clean: false } }
    as: later
  - assert: { later.session_present: true }
    checks: MQTT-3.1.2-23
---
name: zero
title: With an expiry that is $expiry.name, a session ends with its connection (clean start $clean)
subject: broker
mqtt: 5
matrix:
  expiry: { absent: { seconds: null }, zero: { seconds: 0 } }
  clean: [true, false]
steps:
  - cam: { connect: { clean: $clean, properties: { session_expiry: $expiry.seconds } } }
    as: first
  - skip: The broker chose an expiry of its own.
    when: $(first.properties.session_expiry != null and first.properties.session_expiry > 0)
  - cam: { subscribe: $ns/a }
  - cam: disconnect
  - cam: { connect: { clean: false } }
    as: later
  - assert: { later.session_present: false }
    checks: MQTT-4.1.0-2
---
name: clean-start-kept
title: A session that began with a clean start is kept like any other
subject: broker
mqtt: 5
steps:
  - cam: { connect: { clean: true, properties: { session_expiry: 60 } } }
  - cam: { subscribe: $ns/a }
  - cam: disconnect
  - cam: { connect: { clean: false } }
  - cam: { publish: { topic: $ns/a, payload: kept } }
  - cam: { receive: { payload: kept } }
    checks: MQTT-3.1.2-23
---
name: from-the-end
title: The expiry counts from the end of the connection
subject: broker
mqtt: 5
steps:
  - cam: { connect: { properties: { session_expiry: 3 } } }
  - wait: 4s
  - cam: disconnect
  - cam: { connect: { clean: false } }
    as: later
  - assert: { later.session_present: true }
    checks: MQTT-3.1.2-23
---
name: stopped
title: Resuming a session stops its expiry
subject: broker
mqtt: 5
steps:
  - cam: { connect: { properties: { session_expiry: 2 } } }
  - cam: { subscribe: $ns/a }
  - cam: disconnect
  - cam: { connect: { clean: false, properties: { session_expiry: 2 } } }
    answer: { code: 0, session_present: true }
  - wait: 4s
  - cam: { publish: { topic: $ns/a, payload: still } }
  - cam: { receive: { payload: still } }
    checks: MQTT-4.1.0-1
---
name: latest
title: The expiry is that of the latest CONNECT
subject: broker
mqtt: 5
steps:
  - cam: { connect: { properties: { session_expiry: 600 } } }
  - cam: disconnect
  - cam: { connect: { clean: false } }
    answer: { code: 0, session_present: true }
  - cam: disconnect
  - cam: { connect: { clean: false } }
    as: later
  - assert: { later.session_present: false }
    checks: MQTT-4.1.0-2
---
name: ended
title: DISCONNECT with an expiry of 0 ends the session
subject: broker
mqtt: 5
steps:
  - cam: { connect: { properties: { session_expiry: 600 } } }
  - cam: { disconnect: { properties: { session_expiry: 0 } } }
  - cam: { connect: { clean: false } }
    as: later
  - assert: { later.session_present: false }
    checks: MQTT-4.1.0-2
---
name: extended
title: DISCONNECT can lengthen the expiry
subject: broker
mqtt: 5
steps:
  - cam: { connect: { properties: { session_expiry: 1 } } }
  - cam: { disconnect: { properties: { session_expiry: 60 } } }
  - wait: 3s
  - cam: { connect: { clean: false } }
    as: later
  - assert: { later.session_present: true }
    checks: section 3.14.2.2.2
---
name: not-from-zero
title: DISCONNECT cannot give an expiry to a session that had none
subject: broker
mqtt: 5
steps:
  - cam: connect
  - cam: ping
  - cam: { send: { disconnect: { properties: { session_expiry: 60 } } } }
  - cam: { expect: close }
    as: end
  - cam: { connect: { clean: false } }
    as: later
  - assert: { later.session_present: false }
    checks: section 3.14.2.2.2
  - assert: { end.code: 0x82 }
    checks: section 3.14.2.2.2
    should: true
