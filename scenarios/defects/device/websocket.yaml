subject: device
defects:
  text-frame-taken:
    fails: MQTT-6.0.0-1
    websocket: accepts_text

  frame-read-as-one-packet:
    fails: MQTT-6.0.0-2
    websocket: needs_aligned_frames

  subprotocol-not-offered:
    fails: MQTT-6.0.0-3
    websocket: wrong_subprotocol
