title: Data representation
starts: "1"
statements:
  - id: MQTT-1.5.3-1
    section: "1.5.3"
    level: must
    binds: [broker, device]
    halves: [broker, device]
    summary: Strings are well-formed UTF-8 without surrogates, and a receiver closes on any that is not.
  - id: MQTT-1.5.3-2
    section: "1.5.3"
    level: must
    binds: [broker, device]
    halves: [broker, device]
    summary: Strings hold no U+0000, and a receiver closes on any that does.
  - id: MQTT-1.5.3-3
    section: "1.5.3"
    level: must
    binds: [broker, device]
    summary: A receiver keeps a byte order mark in a string as the character U+FEFF.
