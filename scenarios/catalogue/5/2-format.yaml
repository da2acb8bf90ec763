title: Packet format
starts: "2"
statements:
  - id: MQTT-2.1.3-1
    section: "2.1.3"
    level: must
    binds: [broker, device]
    summary: Reserved flags in the fixed header have their prescribed values.
  - id: MQTT-2.2.1-2
    section: "2.2.1"
    level: must
    binds: [broker, device]
    summary: A QoS 0 PUBLISH has no packet id.
  - id: MQTT-2.2.1-3
    section: "2.2.1"
    level: must
    binds: [broker, device]
    summary: A client gives each new SUBSCRIBE, UNSUBSCRIBE and PUBLISH above QoS 0 an id that is neither 0 nor in flight.
  - id: MQTT-2.2.1-4
    section: "2.2.1"
    level: must
    binds: [broker]
    summary: A broker gives each new PUBLISH above QoS 0 an id that is neither 0 nor in flight.
  - id: MQTT-2.2.1-5
    section: "2.2.1"
    level: must
    binds: [broker, device]
    summary: PUBACK, PUBREC, PUBREL and PUBCOMP repeat the id of their PUBLISH.
  - id: MQTT-2.2.1-6
    section: "2.2.1"
    level: must
    binds: [broker]
    summary: SUBACK and UNSUBACK repeat the id of their request.
  - id: MQTT-2.2.2-1
    section: "2.2.2.1"
    level: must
    binds: [broker, device]
    summary: A packet without properties says so with a property length of 0.
