title: Quality of service, retry and order
starts: "4.3"
statements:
  - id: MQTT-4.3.1-1
    section: "4.3.1"
    level: must
    binds: [broker, device]
    summary: A QoS 0 message goes out as a PUBLISH with QoS 0 and DUP 0.
  - id: MQTT-4.3.2-1
    section: "4.3.2"
    level: must
    binds: [broker, device]
    summary: A QoS 1 sender uses a free id and DUP 0, and holds the message until PUBACK.
  - id: MQTT-4.3.2-2
    section: "4.3.2"
    level: must
    binds: [broker, device]
    summary: A QoS 1 receiver sends PUBACK with the same id, and afterwards takes that id for a new message.
  - id: MQTT-4.3.3-1
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: A QoS 2 sender uses a free id and DUP 0, answers PUBREC with PUBREL, holds each until acknowledged, and never resends a released PUBLISH.
  - id: MQTT-4.3.3-2
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: A QoS 2 receiver sends PUBREC, passes on no duplicate before PUBREL, answers PUBREL with PUBCOMP, and then takes the id for a new message.
  - id: MQTT-4.4.0-1
    section: "4.4"
    level: must
    binds: [broker, device]
    summary: On resuming a session, both ends resend unacknowledged PUBLISH and PUBREL packets under their first ids.
  - id: MQTT-4.5.0-1
    section: "4.5"
    level: must
    binds: [broker]
    summary: A broker adds a message that it accepts to every session with a matching subscription.
  - id: MQTT-4.5.0-2
    section: "4.5"
    level: must
    binds: [device]
    summary: A client acknowledges every PUBLISH as its QoS demands, wanted or not.
  - id: MQTT-4.6.0-1
    section: "4.6"
    level: must
    binds: [broker, device]
    summary: PUBLISH packets are resent in the order in which they were first sent.
  - id: MQTT-4.6.0-2
    section: "4.6"
    level: must
    binds: [device]
    summary: A client sends PUBACKs in the order in which the messages came.
  - id: MQTT-4.6.0-3
    section: "4.6"
    level: must
    binds: [device]
    summary: A client sends PUBRECs in the order in which the messages came.
  - id: MQTT-4.6.0-4
    section: "4.6"
    level: must
    binds: [broker, device]
    summary: PUBRELs are sent in the order in which the PUBRECs came.
  - id: MQTT-4.6.0-5
    section: "4.6"
    level: must
    binds: [broker]
    summary: Unless configured otherwise, a broker keeps the order of messages on every topic.
  - id: MQTT-4.6.0-6
    section: "4.6"
    level: must
    binds: [broker]
    summary: A broker forwards one client's messages of one topic and QoS in order, and keeps a client's ordering rules while delivering them.
