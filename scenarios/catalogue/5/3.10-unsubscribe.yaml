title: UNSUBSCRIBE and UNSUBACK
starts: "3.10"
statements:
  - id: MQTT-3.10.1-1
    section: "3.10.1"
    level: must
    binds: [broker, device]
    summary: UNSUBSCRIBE has the header flags 0010; a broker closes on any others.
  - id: MQTT-3.10.3-1
    section: "3.10.3"
    level: must
    binds: [broker, device]
    summary: Each filter in UNSUBSCRIBE is a valid MQTT string.
  - id: MQTT-3.10.3-2
    section: "3.10.3"
    level: must
    binds: [broker, device]
    summary: UNSUBSCRIBE holds at least one filter.
  - id: MQTT-3.10.4-1
    section: "3.10.4"
    level: must
    binds: [broker]
    summary: UNSUBSCRIBE removes only the subscription whose filter is the very same text.
  - id: MQTT-3.10.4-2
    section: "3.10.4"
    level: must
    binds: [broker]
    summary: A removed subscription collects no further messages.
  - id: MQTT-3.10.4-3
    section: "3.10.4"
    level: must
    binds: [broker]
    summary: QoS 1 and 2 deliveries under way are finished after their subscription is removed.
  - id: MQTT-3.10.4-4
    section: "3.10.4"
    level: must
    binds: [broker]
    summary: A broker answers UNSUBSCRIBE with UNSUBACK.
  - id: MQTT-3.10.4-5
    section: "3.10.4"
    level: must
    binds: [broker]
    summary: UNSUBACK has the id of its request, and is sent even when nothing was removed.
  - id: MQTT-3.10.4-6
    section: "3.10.4"
    level: must
    binds: [broker]
    summary: Several filters in one UNSUBSCRIBE act as separate requests with one UNSUBACK.
  - id: MQTT-3.11.2-1
    section: "3.11.2.1.2"
    level: must
    binds: [broker]
    summary: UNSUBACK leaves out a reason string that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.11.2-2
    section: "3.11.2.1.3"
    level: must
    binds: [broker]
    summary: UNSUBACK leaves out user properties that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.11.3-1
    section: "3.11.3"
    level: must
    binds: [broker]
    summary: UNSUBACK's codes are in the order of the filters.
  - id: MQTT-3.11.3-2
    section: "3.11.3"
    level: must
    binds: [broker]
    summary: UNSUBACK has one of the reason codes defined for it for each filter.
