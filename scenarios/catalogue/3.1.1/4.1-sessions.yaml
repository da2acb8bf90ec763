title: Session state
starts: "4.1"
statements:
  - id: MQTT-4.1.0-1
    section: "4.1"
    level: must
    binds: [broker, device]
    summary: Both ends keep the session's state for as long as the session lasts.
  - id: MQTT-4.1.0-2
    section: "4.1"
    level: must
    binds: [broker, device]
    summary: A session does not end while its connection is open.
