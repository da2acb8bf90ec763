# The client has one keep-alive to speak in. The half that a broker adds is not its to use.
name: idle
title: An idle device speaks within each keep-alive
subject: device
mode: [agent, release]
tags: [smoke]
needs: keepalive
snapshot: false
steps:
  - device: { online: { keepalive: $device.keepalive } }
    as: cam
  - broker: { expect: { any_of: [pingreq, publish, disconnect] } }
    as: first
    within: $(cam.keepalive)s
    checks: { 3.1.1: MQTT-3.1.2-23, 5: MQTT-3.1.2-20 }
  - skip: The device ends an idle connection by DISCONNECT.
    when: $(first.type == 'disconnect')
  # Not just one more packet: two that are sent together would show no timer at work.
  - broker: { expect: { traffic: $(cam.keepalive * 750)ms } }
    since: first
    within: $(cam.keepalive)s
    grace: 750ms
    measure: gap
    checks: { 3.1.1: MQTT-3.1.2-23, 5: MQTT-3.1.2-20 }
---
name: receiving-only
title: Messages that come in do not put off the device's own PINGREQ
subject: device
mode: [agent, release]
needs: keepalive
snapshot: false
steps:
  - device: { online: { keepalive: $device.least_keepalive } }
    as: cam
  - broker: { send: { publish: { topic: $device.topic } } }
    as: start
  - for: { quarter: 1..8 }
    steps:
      - wait: $(cam.keepalive * 250)ms
      - broker: { send: { publish: { topic: $device.topic } } }
  - broker: { expect: { traffic: $(cam.keepalive * 750)ms } }
    since: start
    within: $(cam.keepalive)s
    checks: { 3.1.1: MQTT-3.1.2-23, 5: MQTT-3.1.2-20 }
---
name: publishing-only
title: A client that only publishes at QoS 0 keeps its connection, though the broker has nothing to say
subject: device
needs: keepalive
snapshot: false
steps:
  - device: { online: { keepalive: $device.least_keepalive } }
    as: cam
  - for: { frame: 1..6 }
    steps:
      - wait: $(min(cam.keepalive, device.least_keepalive) * 300)ms
      - device: { publish: { topic: $ns/frame, payload: "$(frame)th" } }
      - broker: { expect: publish }
        checks: section 3.1.2.10
---
name: no-pingresp
title: The device should close when its PINGREQ is not answered
subject: device
mode: [agent, release]
tags: [smoke]
needs: keepalive
snapshot: false
steps:
  - device: { online: { keepalive: $device.least_keepalive } }
    as: cam
  - broker: { withhold: pingresp }
  - broker: { expect: { any_of: [pingreq, disconnect, { silence: $(cam.keepalive * 2)s }] } }
    as: ping
  - skip: The device needs no PINGREQ, as it sends often or leaves.
    when: $(ping.type != 'pingreq')
  # Shipped firmware goes on publishing, and may take each acknowledgement for a sign of life.
  - broker: { withhold: [puback, pubrec, pubcomp] }
  - broker: { expect: close }
    within: $(max(cam.keepalive * 2 + 2, 5, device.timeout))s
    measure: pingresp_timeout
    checks: section 3.1.2.10
    should: true
---
name: server-keepalive
title: A short Server Keep Alive replaces the client's own $own s
subject: device
mqtt: 5
mode: [agent, release]
matrix: { own: [0, 600] }
snapshot: false
steps:
  - let: { short: "$(max(1, device.least_keepalive))" }
  - device: { connect: { keepalive: $own } }
  - broker: { accept: { properties: { server_keepalive: $short } } }
  - for: { turn: 1..3 }
    steps:
      - broker: { expect: { any_of: [pingreq, publish, subscribe, disconnect] } }
        as: sent
        within: $(short)s
        checks: [MQTT-3.1.2-21, MQTT-3.2.2-21]
      - skip: The device ends an idle connection by DISCONNECT.
        when: $(sent.type == 'disconnect')
---
# The client is still free to ping.
name: zero
title: With a keep-alive of 0, a link that is idle for 1.5 s stays open
subject: device
snapshot: false
steps:
  - skip: The ordinary session does not use a keep-alive of 0.
    when: $(device.usual_keepalive != 0)
  - device: { online: { keepalive: 0 } }
  - broker: { expect: { open: 1500ms } }
    checks: advice stays-connected
---
name: zero-long
title: With a keep-alive of 0, an idle link outlasts the usual timeouts of up to 60 s
subject: device
tags: [long]
snapshot: false
steps:
  - skip: The ordinary session does not use a keep-alive of 0.
    when: $(device.usual_keepalive != 0)
  - device: { online: { keepalive: 0 } }
  - broker: { expect: { open: 95s } }
    checks: advice stays-connected
