# The contract of the camera application (docs/camera.md), as an example of a product's own scenarios:
#   mqtt-hil run scenarios/contracts/camera.yaml --rig fixtures/rigs/camera-release.yaml
# Its topics begin with its client id.
name: status
title: The camera announces itself, and leaves a will that takes that back
subject: device
mode: release
let:
  status: $device.connect.client_id/status
masks:
  - { topic: +/status, json: [boot, uptime_ms, heap] }
steps:
  - device: start
  - broker: accept
    as: hello
  - assert: { hello.will: { topic: $status, qos: 1, retain: true, payload: { json: { state: offline } } } }
    checks: promise will
  - broker:
      await:
        publish:
          topic: $status
          qos: 1
          retain: true
          payload: { json: { state: online, firmware: { matches: '^\d+\.\d+\.\d+' }, heap: { min: 1024 } } }
    checks: promise status
---
name: command
title: The command "$sent.word" is answered
subject: device
mode: release
matrix:
  sent:
    known: { word: ping, answer: { command: ping, ok: true } }
    unknown: { word: dance, answer: { command: unknown, ok: false } }
masks:
  - { topic: +/status, json: [boot, uptime_ms, heap] }
steps:
  - device: online
  - broker: { publish: { topic: $device.connect.client_id/command, payload: $sent.word, qos: 1 } }
  - broker: { await: { publish: { topic: $device.connect.client_id/answer, payload: { json: $sent.answer } } } }
    within: 2s
    measure: answer
    checks: promise answers
---
name: picture
title: The command "snap" brings a JPEG
subject: device
mode: release
snapshot: false
steps:
  - device: online
  - broker: { publish: { topic: $device.connect.client_id/command, payload: snap, qos: 1 } }
  - broker: { await: { publish: { topic: $device.connect.client_id/picture, payload: { jpeg: true } } } }
    within: 10s
    measure: picture
    checks: promise picture
---
name: rate
title: Five motion events are five messages, in order, and no more
subject: device
mode: release
needs: console
snapshot: false
steps:
  - device: online
  - for: { n: 1..5 }
    steps:
      - device: { console: motion }
  - broker: { collect: { publish: { topic: $device.connect.client_id/motion, dup: false }, for: 4s } }
    as: events
  - assert:
      events.length: 5
      events.4.payload: { json: { event: 5, score: { min: 0, max: 100 } } }
    checks: promise one-message-for-each-event
---
name: keeps-working
title: The camera goes on taking frames, with its broker and without
subject: device
mode: release
needs: console
snapshot: false
steps:
  - device: online
    as: connected
  - for: { n: 1..3 }
    steps:
      - device: { expect: { console: 'frame \d+ online' } }
        since: connected
        checks: promise works-while-connected
  - broker: refuse
  - broker: reset
    as: lost
  - for: { n: 1..3 }
    steps:
      - device: { expect: { console: 'frame \d+ offline' } }
        since: lost
        checks: promise works-while-offline
  - device: { console: motion }
  - broker: resume
  - broker: { accept: { session_present: true } }
    within: 40s
  - broker: { await: { publish: { topic: $device.connect.client_id/motion } } }
    checks: promise keeps-events-for-later
---
name: power-cut
title: A panel is told when the camera loses its power, and when it is back
subject: device
mode: release
tap: true
needs: power
snapshot: false
let:
  status: $device.connect.client_id/status
steps:
  - device: online
  - panel: connect
  - panel: { subscribe: $status }
  - panel: { await: { publish: { payload: { json: { state: online } } } } }
  - run: power_off
  - panel: { await: { publish: { payload: { json: { state: offline } } } } }
    within: $(device.keepalive * 1500)ms
    grace: 8s
    measure: will
    checks: promise will
  - run: power_on
  - panel: { await: { publish: { payload: { json: { state: online } } } } }
    within: 1m
    checks: promise status
---
name: soak
title: Three hundred reconnects cost no memory
subject: device
mode: release
tags: [long]
snapshot: false
steps:
  - device: start
  - for: { n: 1..300 }
    steps:
      - broker: { accept: { session_present: $(n > 1) } }
        within: 10s
        checks: promise reconnects
      - broker: { await: { publish: { topic: $device.connect.client_id/status, dup: false } } }
        as: status
      # The first few connections fill caches.
      - let: { settled: $status.payload.json.heap }
        when: $(n <= 10)
      - broker: { expect: { open: 20ms } }
      - broker: reset
  - record: { heap_settled_bytes: $settled, heap_last_bytes: $status.payload.json.heap }
  - assert: $(status.payload.json.heap * 100 >= settled * 98)
    checks: promise no-leak
