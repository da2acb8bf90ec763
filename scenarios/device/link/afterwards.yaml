# What a connection leaves half done must not reach into the next, and what the application has set must.
name: half-done
title: An ordinary session follows one that was reset $left.name
subject: device
snapshot: false
matrix:
  left:
    after-a-first-byte: { bytes: "32" }
    inside-a-length: { bytes: "32 ff" }
    inside-a-pingresp: { bytes: d0 }
    awaiting-suback: { awaited: suback }
    awaiting-unsuback: { awaited: unsuback }
    awaiting-puback: { awaited: puback, qos: 1 }
    awaiting-pubrec: { awaited: pubrec, qos: 2 }
    awaiting-pubcomp: { awaited: pubcomp, qos: 2 }
    awaiting-pubrel: { incoming: true }
    inside-a-picture: { picture: true }
steps:
  - device: online
  - when: $(left.bytes != null)
    steps:
      - broker: { withhold: pingresp }
      - broker: { send: { hex: $left.bytes } }
      - wait: 50ms
  - when: $(left.awaited != null)
    steps:
      - broker: { withhold: $left.awaited }
      - device: { subscribe: { filter: $ns/config } }
        when: $(left.awaited == 'suback')
      - device: { unsubscribe: { filter: $device.topic } }
        when: $(left.awaited == 'unsuback')
      - device: { publish: { topic: $ns/old, qos: $left.qos } }
        when: $(left.qos != null)
      - broker: { expect: { any_of: [subscribe, unsubscribe, publish] } }
      - broker: { expect: pubrel }
        when: $(left.awaited == 'pubcomp')
  - when: $(left.incoming != null)
    steps:
      - broker: { withhold: pubrel }
      - broker: { send: { publish: { topic: $device.topic, payload: old, qos: 2, id: 7 } } }
      - broker: { expect: pubrec }
      # It is handed over now or at its PUBREL, which never comes.
      - broker: { publish: { topic: $device.topic, payload: marker } }
      - device: { expect: message }
        as: first
      - device: { expect: message }
        when: $(first.payload == 'old')
  - when: $(left.picture != null)
    steps:
      - broker: stall
      - device: { publish: { topic: $ns/old, payload: { pattern: 150000 } } }
      - wait: 150ms
  - broker: reset
  - device: { expect: lost }
  - broker: resume
  - device: online
    as: again
    checks: advice starts-afresh
  - when: $(again.type == 'connect')
    steps:
      - let: { qos: "$(if(has('qos2'), 2, if(has('qos1'), 1, 0)))" }
      - broker: { publish: { topic: $device.topic, payload: new, qos: $qos, id: "$(if(qos > 0, 7, null))" } }
      - device: { expect: { message: { payload: new } } }
        checks: advice starts-afresh
      - device: { publish: { topic: $ns/new, payload: new } }
      - broker: { await: { publish: { topic: $ns/new, payload: new } } }
        checks: advice starts-afresh
---
name: inside-connack
title: An ordinary session follows one that was reset inside its CONNACK
subject: device
steps:
  - device: connect
  - broker: { expect: connect }
  - broker: { send: { connack: { unsent: 1 } } }
  - wait: 50ms
  - broker: reset
  - device: { expect: done }
  - device: online
    checks: advice starts-afresh
---
name: same-connect
title: The $part.name is in every CONNECT, not only the first
subject: device
matrix:
  part:
    will: { fields: { will: { topic: $ns/status, payload: { pad: offline, to: 70 }, qos: 1, retain: true } } }
    login: { fields: { user: { pad: camera, to: 70 }, password: { pad: lens-cap, to: 70 } } }
snapshot: false
steps:
  - for: { connection: 1..3 }
    steps:
      - device: { connect: $part.fields }
      - broker: { expect: { connect: $part.fields } }
        checks: section 3.1.3
      - broker: { send: connack }
      - device: { expect: ok }
      - broker: reset
      - device: { expect: lost }
---
name: released-later
title: A QoS 2 id that is released on the next connection is free again
subject: device
needs: [session, qos2]
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { online: $lasting }
  - broker: { serve: false }
  - broker: { send: { publish: { topic: $device.topic, payload: old, qos: 2, id: 7 } } }
  - broker: { expect: pubrec }
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - device: { expect: ok }
  - broker: { send: { pubrel: { id: 7 } } }
  - broker: { expect: pubcomp }
  - device: { expect: { message: { payload: old } } }
  - broker: { publish: { topic: $device.topic, payload: new, qos: 2, id: 7 } }
  - device: { expect: { message: { payload: new } } }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-12 }
---
name: limits
title: The limits of the last connection's CONNACK do not bind the next
subject: device
mqtt: 5
needs: qos1
steps:
  - device: connect
  - broker: { accept: { properties: { maximum_qos: 0, retain_available: 0, maximum_packet_size: 64 } } }
  - device: { expect: ok }
  - broker: reset
  - device: { expect: lost }
  - device: online
  # To decline it would be the fault, so that must not skip the case.
  - device: { publish: { topic: $ns/motion, payload: { pad: "", to: 64 }, qos: 1, retain: true } }
    invalid: true
  - broker: { expect: { publish: { qos: 1, retain: true } } }
    checks: advice starts-afresh
