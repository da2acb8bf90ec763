title: Flow control
starts: "4.9"
statements:
  - id: MQTT-4.9.0-1
    section: "4.9"
    level: must
    binds: [broker, device]
    summary: A sender starts with a quota of at least 1 and at most the peer's Receive Maximum.
  - id: MQTT-4.9.0-2
    section: "4.9"
    level: must
    binds: [broker, device]
    summary: A sender whose quota is used up sends no PUBLISH above QoS 0.
  - id: MQTT-4.9.0-3
    section: "4.9"
    level: must
    binds: [broker, device]
    summary: A sender whose quota is used up still handles and answers all other packets.
