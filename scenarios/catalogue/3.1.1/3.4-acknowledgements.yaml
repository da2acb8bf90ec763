title: PUBACK, PUBREC, PUBREL and PUBCOMP
starts: "3.4"
statements:
  - id: MQTT-3.6.1-1
    section: "3.6.1"
    level: must
    binds: [broker, device]
    halves: [broker]
    summary: PUBREL has the header flags 0010; a broker closes on any others.
