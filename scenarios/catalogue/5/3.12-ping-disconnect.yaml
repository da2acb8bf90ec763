title: PINGREQ, PINGRESP and DISCONNECT
starts: "3.12"
statements:
  - id: MQTT-3.12.4-1
    section: "3.12.4"
    level: must
    binds: [broker]
    summary: A broker answers PINGREQ with PINGRESP.
  - id: MQTT-3.14.0-1
    section: "3.14"
    level: must
    binds: [broker]
    summary: A broker sends DISCONNECT only after an accepting CONNACK.
  - id: MQTT-3.14.1-1
    section: "3.14.1"
    level: must
    binds: [broker, device]
    summary: A receiver answers a DISCONNECT that has reserved flags set with DISCONNECT 0x81.
  - id: MQTT-3.14.2-1
    section: "3.14.2.1"
    level: must
    binds: [broker, device]
    summary: DISCONNECT uses only the reason codes defined for it.
  - id: MQTT-3.14.2-2
    section: "3.14.2.2.2"
    level: must
    binds: [broker]
    summary: A broker's DISCONNECT has no Session Expiry Interval.
  - id: MQTT-3.14.2-3
    section: "3.14.2.2.3"
    level: must
    binds: [broker, device]
    summary: DISCONNECT leaves out a reason string that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.14.2-4
    section: "3.14.2.2.4"
    level: must
    binds: [broker, device]
    summary: DISCONNECT leaves out user properties that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.14.4-1
    section: "3.14.4"
    level: must
    binds: [broker, device]
    summary: The sender of DISCONNECT sends nothing after it.
  - id: MQTT-3.14.4-2
    section: "3.14.4"
    level: must
    binds: [broker, device]
    summary: The sender of DISCONNECT then closes the connection.
  - id: MQTT-3.14.4-3
    section: "3.14.4"
    level: must
    binds: [broker]
    summary: On DISCONNECT 0x00 a broker drops the will unpublished.
