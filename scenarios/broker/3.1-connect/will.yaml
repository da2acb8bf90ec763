# Each way in which a connection can end, and whether its will is then published.
name: reset
title: The will is published at QoS $qos when the connection is reset
subject: broker
tags: [core, will, smoke]
matrix: { qos: [0, 1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/status, qos: $qos } }
  - cam: { connect: { will: { topic: $ns/status, payload: offline, qos: $qos } } }
  - panel: { receive: nothing }
    checks: section 3.1.2.5
  - cam: reset
  - panel: { receive: { topic: $ns/status, payload: offline } }
    as: will
    measure: will
    checks: { 3.1.1: MQTT-3.1.2-8, 5: [MQTT-3.1.2-7, MQTT-3.1.2-8] }
  - assert: { will.qos: $qos }
    checks: { 3.1.1: MQTT-3.1.2-9, 5: section 3.1.2.6 }
---
name: fin
title: The will is published at QoS $qos when the client closes without DISCONNECT
subject: broker
tags: [core, will]
matrix: { qos: [0, 1, 2] }
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/status, qos: $qos } }
  - cam: { connect: { will: { topic: $ns/status, payload: offline, qos: $qos } } }
  - cam: close
  - panel: { receive: { topic: $ns/status, payload: offline } }
    checks: MQTT-3.1.2-8
---
name: keepalive
title: The will is published when the keep-alive runs out
subject: broker
tags: [core, will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { keepalive: 1, will: { topic: $ns/status, payload: offline } } }
    as: connack
  - skip: The broker imposes a keep-alive of its own.
    when: $(connack.properties.server_keepalive != null)
  - cam: { expect: close }
    within: 1500ms
  - panel: { receive: { topic: $ns/status, payload: offline } }
    checks: { 3.1.1: [MQTT-3.1.2-8, MQTT-3.1.2-24], 5: [MQTT-3.1.2-8, MQTT-3.1.2-22] }
---
name: protocol-error
title: The will is published when the broker closes on a protocol error ($error.name)
subject: broker
tags: [core, will]
matrix:
  error:
    qos-3: { packet: { publish: { topic: $ns/a, qos: 3 } } }
    reserved-type: { packet: reserved }
    second-connect: { packet: connect }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: offline } } }
  - cam: ping
  - cam: { send: $error.packet }
  - cam: { expect: close }
  - panel: { receive: { topic: $ns/status, payload: offline } }
    checks: MQTT-3.1.2-8
---
name: takeover
title: The will is published when another connection takes the client id
subject: broker
tags: [core, will]
matrix: { clean: [true, false] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam:
      connect:
        clean: false
        properties: { session_expiry: 60 }
        will: { topic: $ns/status, payload: offline }
  - twin: { connect: { client_id: $(ns)cam, clean: $clean } }
  - cam: { expect: close }
  # 5.0 lets a resumed session cancel a will only within its delay, and here there is none.
  - panel: { receive: { topic: $ns/status, payload: offline } }
    checks: MQTT-3.1.2-8
---
name: disconnect
title: No will is published after DISCONNECT
subject: broker
tags: [core, will, smoke]
matrix: { clean: [true, false] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { clean: $clean, will: { topic: $ns/status, payload: offline } } }
  - cam: disconnect
  - panel: { receive: nothing }
    checks: [MQTT-3.1.2-10, MQTT-3.14.4-3]
---
name: once
title: A will that was published does not return with the session
subject: broker
tags: [core, will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam:
      connect:
        clean: false
        properties: { session_expiry: 60 }
        will: { topic: $ns/status, payload: offline }
  - cam: reset
  - panel: { receive: { payload: offline } }
  - cam: { connect: { clean: false } }
  - cam: reset
  - panel: { receive: nothing }
    checks: { 3.1.1: [MQTT-3.1.2-10, MQTT-3.1.2-12], 5: MQTT-3.1.2-10 }
---
name: discarded
title: A will that DISCONNECT discarded does not return with the session
subject: broker
tags: [will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam:
      connect:
        clean: false
        properties: { session_expiry: 60 }
        will: { topic: $ns/status, payload: offline }
  - cam: disconnect
  - cam: { connect: { clean: false } }
  - cam: reset
  - panel: { receive: nothing }
    checks: MQTT-3.1.2-10
---
name: replaced
title: A resumed session has the will of its latest connection
subject: broker
tags: [will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam:
      connect:
        clean: false
        properties: { session_expiry: 60 }
        will: { topic: $ns/status, payload: old }
  - cam: disconnect
  - cam: { connect: { clean: false, will: { topic: $ns/status, payload: new } } }
  - cam: reset
  - panel: { receive: { payload: new } }
    checks: { 3.1.1: MQTT-3.1.2-8, 5: MQTT-3.1.2-7 }
---
name: mid-packet
title: A connection that ends inside a packet ($cut.name) releases the will and nothing else
subject: broker
tags: [will]
matrix:
  how: [reset, close]
  cut:
    disconnect: { packet: { hex: e0 } }
    length: { packet: { hex: 30 80 } }
    payload: { packet: { publish: { topic: $ns/status, payload: half, length: 100 } } }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { connect: { will: { topic: $ns/status, payload: offline } } }
  - cam: { send: $cut.packet }
  # A reset may overtake what the broker has not yet read.
  - wait: 100ms
  - cam: reset
    when: $(how == 'reset')
  - cam: close
    when: $(how == 'close')
  - panel: { receive: { payload: offline } }
    checks: MQTT-3.1.2-8
  - panel: { receive: nothing }
    checks: section 3.1.2.5
---
name: refused
title: The will of a refused CONNECT is not published
subject: broker
tags: [will]
needs: login
reference: { users: { cam: secret } }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: open
  - cam: { send: { connect: { user: $broker.user, password: $(ns)wrong, will: { topic: $ns/status, payload: offline } } } }
  - cam: { expect: close }
  - panel: { receive: nothing }
    checks: section 3.1.2.5
