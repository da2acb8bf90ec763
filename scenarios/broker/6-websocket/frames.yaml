name: subprotocol
title: The broker selects the subprotocol mqtt, and answers in binary frames
subject: broker
needs: websocket
steps:
  - cam: { open: websocket }
    as: link
  - assert: { link.subprotocol: mqtt }
    checks: MQTT-6.0.0-4
  - cam: connect
    checks: section 6
  - cam: ping
---
name: text
title: A $packet.name in a text frame closes the connection
subject: broker
needs: websocket
# These packets are valid UTF-8 too, so the WebSocket layer has no cause of its own to close.
matrix:
  packet:
    publish: { packet: { publish: { topic: $ns/a, payload: text } } }
    empty-publish: { packet: { publish: { topic: $ns/a } } }
steps:
  - cam: { open: websocket }
  - cam: connect
  - cam: { send: $packet.packet }
  - cam: ping
  - cam: { send_text: $packet.packet }
  - cam: { expect: close }
    checks: MQTT-6.0.0-1
---
name: split
title: Packets are read across frames of $size bytes
subject: broker
needs: websocket
matrix: { size: [1, 2, 7] }
steps:
  - cam: { open: websocket }
  - cam: { send: connect }
    split: $size
    gap: 2ms
  - cam: { expect: { connack: { code: 0 } } }
    checks: MQTT-6.0.0-2
  - cam: { subscribe: $ns/a }
  - cam: { send: [{ publish: { topic: $ns/a, payload: one } }, { publish: { topic: $ns/a, payload: two } }] }
    split: $size
    gap: 2ms
  - cam: { receive: [{ payload: one }, { payload: two }] }
    checks: MQTT-6.0.0-2
---
name: merged
title: Several packets are read from one frame
subject: broker
needs: websocket
snapshot: false
steps:
  - cam: { open: websocket }
  - cam: connect
  - cam:
      send:
        - subscribe: { id: 1, filter: $ns/a }
        - publish: { topic: $ns/a, payload: one }
        - publish: { topic: $ns/a, payload: two }
        - pingreq
  - cam: { expect: { all_of: [suback, { publish: { payload: one } }, { publish: { payload: two } }, pingresp] } }
    checks: MQTT-6.0.0-2
---
# A frame's own length takes one more form at 126 bytes and another at 65,536.
name: size
title: A packet of $size bytes crosses to and from a WebSocket client
subject: broker
needs: websocket
matrix: { size: [125, 126, 65535, 65536] }
let:
  header: $(if(size > 16386, 4, 2) + 2 + ns.length + 2 + level - 4)
  picture: { pattern: $(size - header) }
steps:
  - cam: { open: websocket }
  - cam: connect
  - cam: { subscribe: $ns/a }
  - panel: connect
  - panel: { subscribe: $ns/a }
  - cam: { publish: { topic: $ns/a, payload: $picture } }
  - panel: { receive: { payload: $picture } }
    checks: section 6
  - cam: { receive: { payload: $picture } }
    checks: section 6
---
name: will
title: The will is published when a WebSocket connection ends by $how
subject: broker
needs: websocket
tags: [will]
matrix: { how: [reset, close] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam: { open: websocket }
  - cam: { connect: { will: { topic: $ns/status, payload: offline } } }
  - cam: reset
    when: $(how == 'reset')
  - cam: close
    when: $(how == 'close')
  - panel: { receive: { payload: offline } }
    checks: MQTT-3.1.2-8
