title: Shared subscriptions
starts: "4.8"
statements:
  - id: MQTT-4.8.2-1
    section: "4.8.2"
    level: must
    binds: [broker, device]
    summary: A shared filter begins with `$share/` and a share name that is not empty.
  - id: MQTT-4.8.2-2
    section: "4.8.2"
    level: must
    binds: [broker, device]
    summary: The share name holds no wildcard, and is followed by `/` and a filter.
  - id: MQTT-4.8.2-3
    section: "4.8.2"
    level: must
    binds: [broker]
    summary: Each member of a shared subscription is served at the QoS granted to it.
  - id: MQTT-4.8.2-4
    section: "4.8.2"
    level: must
    binds: [broker]
    summary: An interrupted QoS 2 delivery is finished with the same member when it returns.
  - id: MQTT-4.8.2-5
    section: "4.8.2"
    level: must
    binds: [broker]
    summary: An interrupted QoS 2 delivery goes to no other member, even if the first one's session ends.
  - id: MQTT-4.8.2-6
    section: "4.8.2"
    level: must
    binds: [broker]
    summary: A message that one member refuses is dropped, not offered to another.
