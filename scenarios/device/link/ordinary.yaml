# Every run plays this first, to learn what the client needs. If it does not work, this is the one case to say so.
title: The client connects, subscribes, takes a message, pings and connects again
subject: device
snapshot: false
steps:
  - device: online
    as: cam
  # A client that takes 0 for "at once" pings without pause, and lives on only while each answer is instant.
  - when: $(cam.keepalive == 0)
    steps:
      - broker: { delay: 100ms }
      - broker: { expect: { open: 150ms } }
      - broker: resume
  - broker: { publish: { topic: $device.topic, payload: hello } }
  - device: { expect: { message: { payload: hello } } }
  - when: $(has('ping'))
    steps:
      - device: ping
      - broker: { expect: pingreq }
  - broker: reset
  - device: { expect: lost }
  - device: online
    checks: advice reconnects
