name: silent
title: A client that is silent for 1.5 keep-alives is closed
subject: broker
steps:
  - panel: connect
  - cam: { connect: { keepalive: 1 } }
    as: connack
  - skip: The broker imposes a keep-alive of its own.
    when: $(connack.properties.server_keepalive != null)
  - cam: { expect: close }
    within: 1500ms
    measure: keepalive
    checks: { 3.1.1: MQTT-3.1.2-24, 5: [MQTT-3.1.2-22, MQTT-3.2.2-22] }
  - panel: ping
---
name: half-packet
title: Half a packet does not switch the keep-alive off
subject: broker
steps:
  - panel: connect
  - cam: { connect: { keepalive: 1 } }
    as: connack
  - skip: The broker imposes a keep-alive of its own.
    when: $(connack.properties.server_keepalive != null)
  - cam: { send: { publish: { topic: $ns/a, payload: half, length: 100 } } }
  - cam: { expect: close }
    within: 1500ms
    checks: { 3.1.1: MQTT-3.1.2-24, 5: MQTT-3.1.2-22 }
  - panel: ping
---
name: resumed
title: A resumed session has the keep-alive of its new connection
subject: broker
steps:
  - cam: { connect: { clean: false, keepalive: 600, properties: { session_expiry: 60 } } }
  - cam: ping
  - cam: disconnect
  - cam: { connect: { clean: false, keepalive: 1 } }
    as: connack
  - skip: The broker imposes a keep-alive of its own.
    when: $(connack.properties.server_keepalive != null)
  - cam: { expect: close }
    within: 1500ms
    checks: { 3.1.1: MQTT-3.1.2-24, 5: [MQTT-3.1.2-22, MQTT-3.2.2-22] }
---
# 3.1.1 lets a broker drop a client that it thinks inactive at any time, so here and below it only warns.
name: not-early
title: A client that is silent for less than keep-alive $keepalive allows stays connected
subject: broker
matrix: { keepalive: [0, 3, 256] }
steps:
  - cam: { connect: { keepalive: $keepalive } }
    as: connack
  - skip: The broker imposes a keep-alive of its own.
    when: $(connack.properties.server_keepalive != null)
  - cam: { expect: { open: 3200ms } }
    checks: { 3.1.1: advice keepalive-honoured, 5: MQTT-3.2.2-22 }
---
name: restarted
title: Each $sign.name restarts the keep-alive
subject: broker
matrix:
  sign:
    pingreq: { packet: pingreq }
    publish: { packet: { publish: { topic: $ns/a, payload: alive } } }
    unsubscribe: { packet: { unsubscribe: { filter: $ns/a } } }
steps:
  - cam: { connect: { keepalive: 2 } }
    as: connack
  - skip: The broker imposes a keep-alive of its own.
    when: $(connack.properties.server_keepalive != null)
  - for: { second: 1..2 }
    steps:
      - wait: 1s
      - cam: { send: $sign.packet }
  - cam: { expect: { open: 1700ms } }
    checks: { 3.1.1: advice keepalive-honoured, 5: section 3.1.2.10 }
---
name: imposed
title: A broker goes by the Server Keep Alive that it announces
subject: broker
mqtt: 5
needs: server_keepalive
reference: { server_keepalive: 1 }
steps:
  - cam: { connect: { keepalive: 65535 } }
    as: connack
  - let: { seconds: $connack.properties.server_keepalive }
  - skip: The broker's keep-alive is too long to wait for.
    when: $(seconds == null or seconds == 0 or seconds > 2)
  - cam: ping
  - cam: { expect: close }
    within: $(seconds * 1500)ms
    checks: MQTT-3.1.2-22
