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
    summary: A new QoS 1 message gets an id that is not in flight.
  - id: MQTT-4.3.2-2
    section: "4.3.2"
    level: must
    binds: [broker, device]
    summary: A QoS 1 message first goes out with QoS 1 and DUP 0.
  - id: MQTT-4.3.2-3
    section: "4.3.2"
    level: must
    binds: [broker, device]
    summary: A QoS 1 sender holds the message until its PUBACK.
  - id: MQTT-4.3.2-4
    section: "4.3.2"
    level: must
    binds: [broker, device]
    summary: A QoS 1 receiver takes the message over and sends PUBACK with the same id.
  - id: MQTT-4.3.2-5
    section: "4.3.2"
    level: must
    binds: [broker, device]
    summary: After its PUBACK, a receiver takes the same id for a new message, whatever DUP says.
  - id: MQTT-4.3.3-1
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: A new QoS 2 message gets an id that is not in flight.
  - id: MQTT-4.3.3-2
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: A QoS 2 message first goes out with QoS 2 and DUP 0.
  - id: MQTT-4.3.3-3
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: A QoS 2 sender holds the message until its PUBREC.
  - id: MQTT-4.3.3-4
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: A sender answers a successful PUBREC with a PUBREL of the same id.
  - id: MQTT-4.3.3-5
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: A sender holds the PUBREL until its PUBCOMP.
  - id: MQTT-4.3.3-6
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: A PUBLISH is never resent after its PUBREL.
  - id: MQTT-4.3.3-7
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: A QoS 2 message that has been sent no longer expires.
  - id: MQTT-4.3.3-8
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: A QoS 2 receiver takes the message over and sends PUBREC with the same id.
  - id: MQTT-4.3.3-9
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: After a refusing PUBREC, a receiver takes the same id for a new message.
    unseen:
      device: Neither a broker nor a command can make a client refuse a message.
  - id: MQTT-4.3.3-10
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: Until PUBREL, a receiver answers each repeat of a PUBLISH with PUBREC and passes on no duplicate.
  - id: MQTT-4.3.3-11
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: A receiver answers PUBREL with a PUBCOMP of the same id.
  - id: MQTT-4.3.3-12
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: After its PUBCOMP, a receiver takes the same id for a new message.
  - id: MQTT-4.3.3-13
    section: "4.3.3"
    level: must
    binds: [broker, device]
    summary: A receiver finishes the QoS 2 exchange even if the message has expired.
  - id: MQTT-4.4.0-1
    section: "4.4"
    level: must
    binds: [broker, device]
    summary: Unacknowledged PUBLISH and PUBREL packets are resent under their first ids when a session resumes, and at no other time.
  - id: MQTT-4.4.0-2
    section: "4.4"
    level: must
    binds: [broker, device]
    summary: A PUBLISH refused by PUBACK or PUBREC counts as acknowledged and is not resent.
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
    summary: On an ordered topic, a broker forwards one client's messages of one QoS in the order in which they came.
  - id: MQTT-4.6.0-6
    section: "4.6"
    level: must
    binds: [broker]
    summary: Unless configured otherwise, every topic is ordered for non-shared subscriptions.
