title: Errors
starts: "4.13"
statements:
  - id: MQTT-4.13.1-1
    section: "4.13.1"
    level: must
    binds: [broker]
    summary: A broker closes the connection on a malformed packet or a protocol error.
  - id: MQTT-4.13.2-1
    section: "4.13.2"
    level: must
    binds: [broker, device]
    summary: An error with a CONNACK or DISCONNECT code of 0x80 or above closes the connection, whether or not that packet is sent.
