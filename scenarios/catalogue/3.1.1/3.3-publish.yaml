title: PUBLISH
starts: "3.3"
statements:
  - id: MQTT-3.3.1-1
    section: "3.3.1.1"
    level: must
    binds: [broker, device]
    summary: A PUBLISH that is sent again has DUP 1.
  - id: MQTT-3.3.1-2
    section: "3.3.1.1"
    level: must
    binds: [broker, device]
    summary: A QoS 0 PUBLISH has DUP 0.
  - id: MQTT-3.3.1-3
    section: "3.3.1.1"
    level: must
    binds: [broker]
    summary: A broker sets DUP for its own resends only, and does not pass on the publisher's.
  - id: MQTT-3.3.1-4
    section: "3.3.1.2"
    level: must
    binds: [broker, device]
    halves: [broker, device]
    summary: No PUBLISH has QoS 3, and a receiver closes on one that does.
  - id: MQTT-3.3.1-5
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: A broker stores a retained message with its QoS for later subscribers.
  - id: MQTT-3.3.1-6
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: A new subscription is sent the latest retained message of each topic that it matches.
  - id: MQTT-3.3.1-7
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: A retained QoS 0 message displaces the topic's earlier retained message.
  - id: MQTT-3.3.1-8
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: A stored message sent for a new subscription has retain 1.
  - id: MQTT-3.3.1-9
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: A message forwarded to an existing subscription has retain 0.
  - id: MQTT-3.3.1-10
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: An empty retained message is forwarded as usual and clears the topic's retained message.
  - id: MQTT-3.3.1-11
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: An empty retained message is not itself stored.
  - id: MQTT-3.3.1-12
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: A message with retain 0 is not stored and leaves the retained message alone.
  - id: MQTT-3.3.2-1
    section: "3.3.2.1"
    level: must
    binds: [broker, device]
    summary: A PUBLISH begins with a topic name that is a valid MQTT string.
  - id: MQTT-3.3.2-2
    section: "3.3.2.1"
    level: must
    binds: [broker, device]
    summary: The topic name of a PUBLISH holds no wildcard.
  - id: MQTT-3.3.2-3
    section: "3.3.2.1"
    level: must
    binds: [broker]
    summary: What a broker sends for a subscription has a topic that matches its filter.
  - id: MQTT-3.3.4-1
    section: "3.3.4"
    level: must
    binds: [broker, device]
    summary: A PUBLISH is answered by nothing at QoS 0, PUBACK at QoS 1 and PUBREC at QoS 2.
  - id: MQTT-3.3.5-1
    section: "3.3.5"
    level: must
    binds: [broker]
    summary: With overlapping subscriptions, a message is delivered at the highest QoS among them.
  - id: MQTT-3.3.5-2
    section: "3.3.5"
    level: must
    binds: [broker]
    summary: A broker that forbids a PUBLISH either acknowledges it as usual or closes.
