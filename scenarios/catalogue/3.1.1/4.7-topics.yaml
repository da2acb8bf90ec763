title: Topic names and filters
starts: "4.7"
statements:
  - id: MQTT-4.7.1-1
    section: "4.7.1"
    level: must
    binds: [broker, device]
    summary: Wildcards appear in filters only, never in a topic name.
  - id: MQTT-4.7.1-2
    section: "4.7.1.2"
    level: must
    binds: [broker, device]
    summary: In a filter, `#` is a whole level and the last one.
  - id: MQTT-4.7.1-3
    section: "4.7.1.3"
    level: must
    binds: [broker, device]
    summary: In a filter, `+` is a whole level.
  - id: MQTT-4.7.2-1
    section: "4.7.2"
    level: must
    binds: [broker]
    summary: A filter that begins with a wildcard matches no topic that begins with `$`.
  - id: MQTT-4.7.3-1
    section: "4.7.3"
    level: must
    binds: [broker, device]
    summary: Topic names and filters are never empty.
  - id: MQTT-4.7.3-2
    section: "4.7.3"
    level: must
    binds: [broker, device]
    summary: Topic names and filters hold no U+0000.
  - id: MQTT-4.7.3-3
    section: "4.7.3"
    level: must
    binds: [broker, device]
    summary: Topic names and filters take at most 65,535 bytes.
    unseen:
      broker: A longer topic cannot be written in the two-byte length, so a broker can neither be sent one nor send one.
      device: A longer topic cannot be written in the two-byte length; a client that tries sends a malformed packet.
  - id: MQTT-4.7.3-4
    section: "4.7.3"
    level: must
    binds: [broker]
    summary: A broker matches topics as they are, without normalising or replacing characters.
