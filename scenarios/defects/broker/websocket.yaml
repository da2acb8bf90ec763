subject: broker
defects:
  text-frame-accepted:
    fails: MQTT-6.0.0-1
    websocket: accepts_text

  frame-taken-for-packet:
    fails: MQTT-6.0.0-2
    websocket: needs_aligned_frames

  wrong-subprotocol:
    fails: MQTT-6.0.0-4
    websocket: wrong_subprotocol
