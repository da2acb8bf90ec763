title: WebSocket
starts: "6"
statements:
  - id: MQTT-6.0.0-1
    section: "6"
    level: must
    binds: [broker, device]
    summary: Packets travel in binary frames, and a receiver closes on any other data frame.
  - id: MQTT-6.0.0-2
    section: "6"
    level: must
    binds: [broker, device]
    summary: A receiver copes with packets that share a frame or span several.
  - id: MQTT-6.0.0-3
    section: "6"
    level: must
    binds: [device]
    summary: A client offers the subprotocol `mqtt`.
  - id: MQTT-6.0.0-4
    section: "6"
    level: must
    binds: [broker]
    summary: A broker selects the subprotocol `mqtt`.
