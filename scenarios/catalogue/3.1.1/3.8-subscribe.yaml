title: SUBSCRIBE and SUBACK
starts: "3.8"
statements:
  - id: MQTT-3.8.1-1
    section: "3.8.1"
    level: must
    binds: [broker, device]
    summary: SUBSCRIBE has the header flags 0010; a broker closes on any others.
  - id: MQTT-3.8.3-1
    section: "3.8.3"
    level: must
    binds: [broker, device]
    summary: Each filter in SUBSCRIBE is a valid MQTT string.
  - id: MQTT-3.8.3-2
    section: "3.8.3"
    level: must
    binds: [broker]
    summary: A broker without wildcard support refuses filters that use wildcards.
  - id: MQTT-3.8.3-3
    section: "3.8.3"
    level: must
    binds: [broker, device]
    summary: SUBSCRIBE holds at least one filter with its QoS.
  - id: MQTT-3.8.3-4
    section: "3.8.3"
    level: must
    binds: [broker, device]
    summary: The requested QoS byte is 0, 1 or 2; a broker closes on any other value.
  - id: MQTT-3.8.4-1
    section: "3.8.4"
    level: must
    binds: [broker]
    summary: A broker answers SUBSCRIBE with SUBACK.
  - id: MQTT-3.8.4-2
    section: "3.8.4"
    level: must
    binds: [broker]
    summary: SUBACK has the id of its SUBSCRIBE.
  - id: MQTT-3.8.4-3
    section: "3.8.4"
    level: must
    binds: [broker]
    summary: Subscribing to the same filter again replaces the subscription and resends retained messages, with no gap in delivery.
  - id: MQTT-3.8.4-4
    section: "3.8.4"
    level: must
    binds: [broker]
    summary: Several filters in one SUBSCRIBE act as separate requests with one SUBACK.
  - id: MQTT-3.8.4-5
    section: "3.8.4"
    level: must
    binds: [broker]
    summary: SUBACK has one code per filter, giving the granted QoS or failure.
  - id: MQTT-3.8.4-6
    section: "3.8.4"
    level: must
    binds: [broker]
    summary: A message is delivered at the lower of its published QoS and the granted QoS.
  - id: MQTT-3.9.3-1
    section: "3.9.3"
    level: must
    binds: [broker]
    summary: SUBACK's codes are in the order of the filters.
  - id: MQTT-3.9.3-2
    section: "3.9.3"
    level: must
    binds: [broker]
    summary: SUBACK uses only the codes 0, 1, 2 and 0x80.
