# The rig's stimulus makes the application publish, and its acknowledgement never comes.
name: qos1
title: The application's unacknowledged QoS 1 message is sent again after a $how
subject: device
mode: release
tags: [release, smoke, dup-retry]
needs: [session, publishes_qos1]
matrix: { how: [reset, close] }
snapshot: false
steps:
  - device: online
    when: $(not has('sleeps'))
  - broker: { withhold: puback }
  # A device that sleeps may wait for each acknowledgement, so there the first message of a wake is the one.
  - when: $(has('sleeps'))
    steps:
      - device: connect
      - broker: accept
  - device: publish
  - broker: { await: { publish: { topic: "$(if(has('sleeps'), '#', device.event_topic))", qos: 1 } } }
    as: first
  - broker: $how
  - broker: resume
  - broker: { expect: connect }
    as: second
    within: 2m
    checks: advice reconnects
  - skip: The application starts a clean session when it reconnects.
    when: $second.clean
  - broker: { send: { connack: { session_present: true } } }
  - broker: { await: { publish: { id: $first.id, topic: $first.topic, payload: $first.payload } } }
    as: again
    checks: MQTT-4.4.0-1
  - assert: { again.dup: true }
    checks: MQTT-3.3.1-1
---
name: qos2
title: The application's unanswered PUBREL is sent again after a reset
subject: device
mode: release
tags: [release, dup-retry]
needs: [session, publishes_qos2]
snapshot: false
steps:
  - device: online
    when: $(not has('sleeps'))
  - broker: { withhold: pubcomp }
  - when: $(has('sleeps'))
    steps:
      - device: connect
      - broker: accept
  - device: publish
  - broker: { await: { publish: { topic: "$(if(has('sleeps'), '#', device.event_topic))", qos: 2 } } }
    as: first
  - broker: { await: { pubrel: { id: $first.id } } }
  - broker: reset
  - broker: resume
  - broker: { expect: connect }
    as: second
    within: 2m
    checks: advice reconnects
  - skip: The application starts a clean session when it reconnects.
    when: $second.clean
  - broker: { send: { connack: { session_present: true } } }
  - broker: { await: { pubrel: { id: $first.id } } }
    checks: MQTT-4.4.0-1
