title: AUTH
starts: "3.15"
statements:
  - id: MQTT-3.15.1-1
    section: "3.15.1"
    level: must
    binds: [broker, device]
    halves: [broker, device]
    summary: AUTH has the header flags 0000, and a receiver closes on any others.
  - id: MQTT-3.15.2-1
    section: "3.15.2.1"
    level: must
    binds: [broker, device]
    summary: AUTH uses only the reason codes defined for it.
  - id: MQTT-3.15.2-2
    section: "3.15.2.2.4"
    level: must
    binds: [broker, device]
    summary: AUTH leaves out a reason string that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.15.2-3
    section: "3.15.2.2.5"
    level: must
    binds: [broker, device]
    summary: AUTH leaves out user properties that would take it past the receiver's Maximum Packet Size.
