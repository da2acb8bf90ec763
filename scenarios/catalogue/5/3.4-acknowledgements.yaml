title: PUBACK, PUBREC, PUBREL and PUBCOMP
starts: "3.4"
statements:
  - id: MQTT-3.4.2-1
    section: "3.4.2.1"
    level: must
    binds: [broker, device]
    summary: PUBACK uses only the reason codes defined for it.
  - id: MQTT-3.4.2-2
    section: "3.4.2.2.2"
    level: must
    binds: [broker, device]
    summary: PUBACK leaves out a reason string that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.4.2-3
    section: "3.4.2.2.3"
    level: must
    binds: [broker, device]
    summary: PUBACK leaves out user properties that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.5.2-1
    section: "3.5.2.1"
    level: must
    binds: [broker, device]
    summary: PUBREC uses only the reason codes defined for it.
  - id: MQTT-3.5.2-2
    section: "3.5.2.2.2"
    level: must
    binds: [broker, device]
    summary: PUBREC leaves out a reason string that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.5.2-3
    section: "3.5.2.2.3"
    level: must
    binds: [broker, device]
    summary: PUBREC leaves out user properties that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.6.1-1
    section: "3.6.1"
    level: must
    binds: [broker, device]
    halves: [broker]
    summary: PUBREL has the header flags 0010; a broker closes on any others.
  - id: MQTT-3.6.2-1
    section: "3.6.2.1"
    level: must
    binds: [broker, device]
    summary: PUBREL uses only the reason codes defined for it.
  - id: MQTT-3.6.2-2
    section: "3.6.2.2.2"
    level: must
    binds: [broker, device]
    summary: PUBREL leaves out a reason string that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.6.2-3
    section: "3.6.2.2.3"
    level: must
    binds: [broker, device]
    summary: PUBREL leaves out user properties that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.7.2-1
    section: "3.7.2.1"
    level: must
    binds: [broker, device]
    summary: PUBCOMP uses only the reason codes defined for it.
  - id: MQTT-3.7.2-2
    section: "3.7.2.2.2"
    level: must
    binds: [broker, device]
    summary: PUBCOMP leaves out a reason string that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.7.2-3
    section: "3.7.2.2.3"
    level: must
    binds: [broker, device]
    summary: PUBCOMP leaves out user properties that would take it past the receiver's Maximum Packet Size.
