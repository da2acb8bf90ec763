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
    binds: [broker, device]
    summary: SUBSCRIBE holds at least one filter with its options.
  - id: MQTT-3.8.3-3
    section: "3.8.3.1"
    level: must
    binds: [broker]
    summary: A No Local subscription is not sent what its own client published.
  - id: MQTT-3.8.3-4
    section: "3.8.3.1"
    level: must
    binds: [broker, device]
    summary: No Local is not set on a shared subscription.
  - id: MQTT-3.8.3-5
    section: "3.8.3.1"
    level: must
    binds: [broker, device]
    summary: Bits 7 and 6 of the subscription options are 0; a broker takes anything else as malformed.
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
    summary: Subscribing to the same non-shared filter again replaces the subscription.
  - id: MQTT-3.8.4-4
    section: "3.8.4"
    level: must
    binds: [broker]
    summary: Replacing a subscription loses no message, and with retain handling 0 resends the retained ones.
  - id: MQTT-3.8.4-5
    section: "3.8.4"
    level: must
    binds: [broker]
    summary: Several filters in one SUBSCRIBE act as separate requests with one SUBACK.
  - id: MQTT-3.8.4-6
    section: "3.8.4"
    level: must
    binds: [broker]
    summary: SUBACK has one reason code per filter.
  - id: MQTT-3.8.4-7
    section: "3.8.4"
    level: must
    binds: [broker]
    summary: Each code in SUBACK gives the granted QoS or a failure.
  - id: MQTT-3.8.4-8
    section: "3.8.4"
    level: must
    binds: [broker]
    summary: A message is delivered at the lower of its published QoS and the granted QoS.
  - id: MQTT-3.9.2-1
    section: "3.9.2.1.2"
    level: must
    binds: [broker]
    summary: SUBACK leaves out a reason string that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.9.2-2
    section: "3.9.2.1.3"
    level: must
    binds: [broker]
    summary: SUBACK leaves out user properties that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.9.3-1
    section: "3.9.3"
    level: must
    binds: [broker]
    summary: SUBACK's codes are in the order of the filters.
  - id: MQTT-3.9.3-2
    section: "3.9.3"
    level: must
    binds: [broker]
    summary: SUBACK uses only the reason codes defined for it.
