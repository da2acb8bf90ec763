title: Errors
starts: "4.8"
statements:
  - id: MQTT-4.8.0-1
    section: "4.8"
    level: must
    binds: [broker, device]
    summary: A receiver closes the connection on which a protocol violation arrives.
  - id: MQTT-4.8.0-2
    section: "4.8"
    level: must
    binds: [broker, device]
    summary: A receiver closes the connection when a passing fault of its own keeps it from handling a packet.
    unseen:
      broker: A fault inside the broker, such as a full buffer, can be neither caused at will nor recognised from outside.
