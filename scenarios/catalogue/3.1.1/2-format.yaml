title: Packet format
starts: "2"
statements:
  - id: MQTT-2.2.2-1
    section: "2.2.2"
    level: must
    binds: [broker, device]
    summary: Reserved flags in the fixed header have their prescribed values.
  - id: MQTT-2.2.2-2
    section: "2.2.2"
    level: must
    binds: [broker, device]
    summary: A receiver closes the connection on wrong fixed-header flags.
  - id: MQTT-2.3.1-1
    section: "2.3.1"
    level: must
    binds: [broker, device]
    summary: SUBSCRIBE, UNSUBSCRIBE and PUBLISH above QoS 0 carry a packet id other than 0.
  - id: MQTT-2.3.1-2
    section: "2.3.1"
    level: must
    binds: [device]
    summary: A client gives each new packet an id that is not in flight.
  - id: MQTT-2.3.1-3
    section: "2.3.1"
    level: must
    binds: [device]
    summary: A client resends a packet under its first id, and frees the id only on the final acknowledgement.
  - id: MQTT-2.3.1-4
    section: "2.3.1"
    level: must
    binds: [broker]
    summary: A broker picks, keeps and frees the ids of its PUBLISH packets as a client does.
  - id: MQTT-2.3.1-5
    section: "2.3.1"
    level: must
    binds: [broker, device]
    summary: A QoS 0 PUBLISH has no packet id.
  - id: MQTT-2.3.1-6
    section: "2.3.1"
    level: must
    binds: [broker, device]
    summary: PUBACK, PUBREC and PUBREL repeat the id of their PUBLISH.
  - id: MQTT-2.3.1-7
    section: "2.3.1"
    level: must
    binds: [broker]
    summary: SUBACK and UNSUBACK repeat the id of their request.
