title: Data representation
starts: "1"
statements:
  - id: MQTT-1.5.4-1
    section: "1.5.4"
    level: must
    binds: [broker, device]
    summary: Strings are well-formed UTF-8 without surrogates.
  - id: MQTT-1.5.4-2
    section: "1.5.4"
    level: must
    binds: [broker, device]
    summary: Strings hold no U+0000.
  - id: MQTT-1.5.4-3
    section: "1.5.4"
    level: must
    binds: [broker, device]
    summary: A receiver keeps a byte order mark in a string as the character U+FEFF.
  - id: MQTT-1.5.5-1
    section: "1.5.5"
    level: must
    binds: [broker, device]
    summary: A variable byte integer takes no more bytes than its value needs.
  - id: MQTT-1.5.7-1
    section: "1.5.7"
    level: must
    binds: [broker, device]
    summary: Name and value of a string pair are both valid MQTT strings.
