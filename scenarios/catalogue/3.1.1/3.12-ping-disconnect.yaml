title: PINGREQ, PINGRESP and DISCONNECT
starts: "3.12"
statements:
  - id: MQTT-3.12.4-1
    section: "3.12.4"
    level: must
    binds: [broker]
    summary: A broker answers PINGREQ with PINGRESP.
  - id: MQTT-3.14.1-1
    section: "3.14.1"
    level: must
    binds: [broker, device]
    summary: DISCONNECT has the header flags 0000; a broker checks them and drops the client otherwise.
  - id: MQTT-3.14.4-1
    section: "3.14.4"
    level: must
    binds: [device]
    summary: A client closes the connection after its DISCONNECT.
  - id: MQTT-3.14.4-2
    section: "3.14.4"
    level: must
    binds: [device]
    summary: A client sends nothing after its DISCONNECT.
  - id: MQTT-3.14.4-3
    section: "3.14.4"
    level: must
    binds: [broker]
    summary: On DISCONNECT a broker drops the will unpublished.
