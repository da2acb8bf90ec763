title: Session state and transport
starts: "4.1"
statements:
  - id: MQTT-4.1.0-1
    section: "4.1.1"
    level: must
    binds: [broker, device]
    summary: Neither end drops the session's state while the connection is open.
  - id: MQTT-4.1.0-2
    section: "4.1.1"
    level: must
    binds: [broker]
    summary: A broker drops a session once its connection has been closed for the expiry interval.
  - id: MQTT-4.2.0-1
    section: "4.2"
    level: must
    binds: [broker, device]
    summary: Each end offers a transport that carries bytes both ways, in order and without loss.
    unseen:
      broker: Every case presupposes such a transport; a broker without one is unreachable, not failed.
      device: Every case presupposes such a transport; a device without one is unreachable, not failed.
