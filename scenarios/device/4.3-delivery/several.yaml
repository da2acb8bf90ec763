# A client with one slot for an id, a message or a filter passes every case that has only one open.
name: open-ids
title: Of several open QoS 2 messages, each is handed over once though it is repeated
subject: device
needs: qos2
snapshot: false
let:
  # Alike in the low byte, in the high byte, and in a small hash.
  ids: [1, 257, 2, 65, 0x8001]
steps:
  - device: online
    as: cam
  - skip: The device takes fewer than five messages at once.
    when: $(cam.properties.receive_maximum != null and cam.properties.receive_maximum < 5)
  - broker: { withhold: pubrel }
  - for: { id: $ids }
    steps:
      - broker: { send: { publish: { topic: $device.topic, payload: m$id, qos: 2, id: $id } } }
      - broker: { expect: { pubrec: { id: $id } } }
        checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-8 }
  # So each but the first is repeated after another's PUBREL.
  - for: { id: $ids }
    steps:
      - broker:
          send:
            - publish: { topic: $device.topic, payload: m$id, qos: 2, id: $id, dup: true }
            - pubrel: { id: $id }
      - broker: { expect: { pubcomp: { id: $id } } }
        checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-11 }
  - for: { id: $ids }
    steps:
      - device: { expect: { message: { payload: m$id } } }
        checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-10 }
  - device: { expect: nothing }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-10 }
---
name: open-id-without-dup
title: An open QoS 2 id that is repeated with DUP 0 is handed over once
subject: device
needs: qos2
snapshot: false
steps:
  - device: online
  - broker: { withhold: pubrel }
  - broker: { send: { publish: { topic: $device.topic, payload: snap, qos: 2, id: 7 } } }
  - broker: { expect: pubrec }
  - broker: { send: [{ publish: { topic: $device.topic, payload: snap, qos: 2, id: 7 } }, { pubrel: { id: 7 } }] }
  # A resend must have DUP, so the client may also close.
  - broker: { expect: { any_of: [pubcomp, close] } }
    as: answer
  - skip: The client closes on a repeat without DUP.
    when: $(answer.type != 'pubcomp')
  - device: { expect: { message: { payload: snap } } }
  - device: { expect: nothing }
    checks: { 3.1.1: MQTT-4.3.3-2, 5: MQTT-4.3.3-10 }
---
name: burst-in
title: Each of a burst of 40 messages at QoS $qos reaches the application, in order
subject: device
matrix: { qos: [0, 1] }
snapshot: false
steps:
  - device: online
    as: cam
  - skip: The device takes fewer than 40 messages at once.
    when: $(qos == 1 and cam.properties.receive_maximum != null and cam.properties.receive_maximum < 40)
  - for: { n: 1..40 }
    steps:
      - broker: { send: { publish: { topic: $device.topic, payload: m$n, qos: $qos } } }
  # A message at QoS 0 may be lost, so there a client only ought to keep up.
  - for: { n: 1..40 }
    steps:
      - device: { expect: { message: { payload: m$n } } }
        checks: "$(if(qos == 0, 'advice keeps-up', 'section 4.5'))"
---
name: open-messages
title: Twelve unacknowledged messages at QoS $qos are all resent
subject: device
needs: [inflight, session]
matrix: { qos: [1, 2] }
snapshot: false
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - device: { connect: $lasting }
  - broker: accept
  - device: { expect: ok }
  - for: { n: 1..12 }
    steps:
      - device: { publish: { topic: $ns/motion, payload: m$n, qos: $qos } }
      - broker: { expect: { any_of: [publish, { silence: 3s }] } }
        as: sent
      - skip: The client holds a message until some before it are acknowledged.
        when: $(sent.type != 'publish' or sent.dup)
  - broker: reset
  - device: { expect: lost }
  - device: { connect: $lasting }
  - broker: { accept: { session_present: true } }
  - broker: serve
  - for: { n: 1..12 }
    steps:
      - broker: { await: { publish: { payload: m$n } } }
        checks: MQTT-4.4.0-1
---
name: left-over
title: The messages that three connections each left unacknowledged are all resent, in order
subject: device
needs: session
snapshot: false
let:
  lasting: { clean: false, properties: { session_expiry: 300 } }
steps:
  - for: { connection: 1..4 }
    steps:
      - device: { connect: $lasting }
      - broker: { accept: { session_present: $(connection > 1) } }
      - device: { expect: ok }
      - for: { n: 1..3 }
        steps:
          - when: $(n < connection)
            steps:
              - broker: { expect: publish }
                as: again
                within: 2s
                checks: MQTT-4.4.0-1
              - assert: { again.payload: m$n }
                checks: MQTT-4.6.0-1
      - when: $(connection < 4)
        steps:
          - device: { publish: { topic: $ns/motion, payload: m$connection, qos: 1 } }
          - broker: { expect: { any_of: [publish, { silence: 3s }] } }
            as: sent
          - skip: The client holds a message until those before it are acknowledged.
            when: $(sent.type != 'publish' or sent.dup)
          - broker: reset
          - device: { expect: lost }
---
name: answers-overtake
title: A later request is answered before an earlier one of another kind
subject: device
needs: inflight
snapshot: false
steps:
  - device: online
  - broker: { withhold: puback }
  - device: { publish: { topic: $ns/motion, qos: 1 } }
  - broker: { expect: publish }
  - device: { subscribe: { filter: $ns/config } }
  - broker: { expect: subscribe }
  - device: { expect: ok }
    checks: advice matches-answer-to-request
---
name: filters
title: The first and the last of twelve subscriptions both deliver
subject: device
snapshot: false
steps:
  - device: online
  - for: { n: 1..12 }
    steps:
      - device: { subscribe: { filter: $ns/zone/$n } }
      - broker: { expect: subscribe }
      - device: { expect: ok }
  - for: { n: [1, 12] }
    steps:
      - broker: { publish: { topic: $ns/zone/$n } }
      - device: { expect: { message: { topic: $ns/zone/$n } } }
        checks: section 4.5
---
name: callback
title: The application answers each of three messages at QoS $incoming from inside its callback, at QoS $outgoing
subject: device
needs: callback
matrix: { incoming: [0, 1, 2], outgoing: [0, 1, 2] }
when: $(incoming == outgoing or incoming + outgoing == 1)
snapshot: false
steps:
  - device: online
    as: cam
  - skip: The device takes fewer than three messages at once.
    when: $(cam.properties.receive_maximum == 1 or cam.properties.receive_maximum == 2)
  - device: { on_message: { topic: $ns/answer, payload: done, qos: $outgoing } }
  # In one write, so that the later ones wait in the client while its first callback runs.
  - broker:
      send:
        - publish: { topic: $device.topic, payload: one, qos: $incoming }
        - publish: { topic: $device.topic, payload: two, qos: $incoming }
        - publish: { topic: $device.topic, payload: three, qos: $incoming }
  - for: { payload: [one, two, three] }
    steps:
      - device: { expect: { message: { topic: $device.topic, payload: $payload } } }
        checks: advice callback-may-publish
      - broker: { expect: { publish: { topic: $ns/answer, payload: done, qos: $outgoing } } }
        checks: advice callback-may-publish
  - for: { n: 1..3 }
    when: $(incoming > 0)
    steps:
      - broker: { expect: { any_of: [puback, pubcomp] } }
        checks: MQTT-4.5.0-2
  # Every callback has returned, and without an error.
  - device: { subscribe: { filter: $ns/config } }
  - broker: { expect: subscribe }
    checks: advice callback-may-publish
  - device: { expect: { any_of: [lost, ok] } }
    as: told
  - assert: { told.type: ok }
    checks: advice callback-may-publish
