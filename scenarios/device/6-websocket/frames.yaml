name: subprotocol
title: The device offers the subprotocol mqtt
subject: device
mode: [agent, release]
needs: websocket
steps:
  - broker: websocket
  - device: connect
  - broker: { expect: { connection: { handshake: true } } }
    as: link
  - assert: { link.subprotocol: mqtt }
    checks: MQTT-6.0.0-3
  - broker: accept
---
name: secure
title: The device speaks MQTT over WebSocket inside TLS
subject: device
mode: [agent, release]
needs: [websocket, tls]
steps:
  - broker: tls
  - broker: websocket
  - device: connect
  - broker: { expect: { connection: { handshake: true } } }
    checks: section 6
  - broker: accept
  - broker: { expect: { open: 100ms } }
    checks: section 6
---
# The packet is valid UTF-8 too, so the WebSocket layer has no cause of its own to close.
name: text
title: A PUBLISH in a text frame closes the connection
subject: device
mode: [agent, release]
needs: [websocket, qos1]
steps:
  - broker: websocket
  - device: online
  - skip: Its topic would make the packet invalid as text.
    when: $(device.topic.length > 100)
  - broker: { publish: { topic: $device.topic, payload: text, qos: 1, id: 0x0101 } }
  - broker: { send_text: { publish: { topic: $device.topic, payload: text, qos: 1, id: 0x0102 } } }
  - broker: { expect: close }
    checks: MQTT-6.0.0-1
---
name: split
title: A packet is read across frames of $size bytes
subject: device
mode: [agent, release]
needs: [websocket, qos1]
matrix: { size: [1, 7] }
steps:
  - broker: websocket
  - device: online
  - broker: { send: { publish: { topic: $device.topic, payload: spread, qos: 1, id: 0x0102 } } }
    split: $size
    gap: 2ms
  - broker: { expect: { puback: { id: 0x0102 } } }
    checks: MQTT-6.0.0-2
  - device: { expect: { message: { payload: spread } } }
    when: $(has('agent'))
    checks: MQTT-6.0.0-2
---
name: merged
title: Several packets are read from one frame
subject: device
mode: [agent, release]
needs: [websocket, qos1]
steps:
  - broker: websocket
  - device: online
  - broker:
      send:
        - publish: { topic: $device.topic, payload: one, qos: 1, id: 1 }
        - publish: { topic: $device.topic, payload: two, qos: 1, id: 2 }
  - broker: { expect: { all_of: [{ puback: { id: 1 } }, { puback: { id: 2 } }] } }
    checks: MQTT-6.0.0-2
---
# A frame's own length takes one more form at 126 bytes and another at 65,536.
name: size
title: A message of $size bytes crosses whole, each way
subject: device
needs: websocket
matrix: { size: [200, 66000] }
steps:
  - broker: websocket
  - device: online
  - device: { publish: { topic: $ns/picture, payload: { pattern: $size } } }
  - broker: { expect: { publish: { payload: { pattern: $size } } } }
    checks: section 6
  - broker: { publish: { topic: $device.topic, payload: { pattern: $size } } }
  - device: { expect: { message: { payload: { pattern: $size } } } }
    checks: section 6
