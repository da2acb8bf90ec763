title: Conformance
starts: "7"
statements:
  - id: MQTT-7.0.0-1
    section: "7"
    level: must
    binds: [broker]
    summary: A broker that also connects to other brokers conforms as a client too.
    unseen:
      broker: It concerns a bridge's outgoing connections, which a client of the broker does not see.
  - id: MQTT-7.0.0-2
    section: "7"
    level: must
    binds: [broker, device]
    summary: An implementation works with others without any extension to the standard.
    unseen:
      broker: It is a claim about every possible peer, which no single exchange shows.
      device: It is a claim about every possible peer, which no single exchange shows.
  - id: MQTT-7.1.1-1
    section: "7.1.1"
    level: must
    binds: [broker]
    summary: A broker offers a transport that carries bytes both ways, in order and without loss.
    unseen:
      broker: Every case presupposes such a transport; a broker without one is unreachable, not failed.
  - id: MQTT-7.1.2-1
    section: "7.1.2"
    level: must
    binds: [device]
    summary: A client offers a transport that carries bytes both ways, in order and without loss.
    unseen:
      device: Every case presupposes such a transport; a device without one is unreachable, not failed.
