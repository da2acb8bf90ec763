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
    summary: The filters in UNSUBSCRIBE are valid MQTT strings, one straight after another.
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
    summary: A broker answers UNSUBSCRIBE with an UNSUBACK of the same id.
  - id: MQTT-3.10.4-5
    section: "3.10.4"
    level: must
    binds: [broker]
    summary: UNSUBACK is sent even when nothing was removed.
  - id: MQTT-3.10.4-6
    section: "3.10.4"
    level: must
    binds: [broker]
    summary: Several filters in one UNSUBSCRIBE act as separate requests with one UNSUBACK.
