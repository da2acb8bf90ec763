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
    summary: No PUBLISH has QoS 3.
  - id: MQTT-3.3.1-5
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: A broker stores a retained message in place of the topic's earlier one.
  - id: MQTT-3.3.1-6
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: An empty retained message is forwarded as usual and clears the topic's retained message.
  - id: MQTT-3.3.1-7
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: An empty retained message is not itself stored.
  - id: MQTT-3.3.1-8
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: A message with retain 0 is not stored and leaves the retained message alone.
  - id: MQTT-3.3.1-9
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: With retain handling 0, every subscribe brings the matching retained messages.
  - id: MQTT-3.3.1-10
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: With retain handling 1, retained messages come only if the subscription is new.
  - id: MQTT-3.3.1-11
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: With retain handling 2, subscribing brings no retained messages.
  - id: MQTT-3.3.1-12
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: Without Retain As Published, a forwarded message has retain 0.
  - id: MQTT-3.3.1-13
    section: "3.3.1.3"
    level: must
    binds: [broker]
    summary: With Retain As Published, a forwarded message keeps its retain flag.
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
  - id: MQTT-3.3.2-4
    section: "3.3.2.3.2"
    level: must
    binds: [broker]
    summary: A broker forwards the Payload Format Indicator unchanged.
  - id: MQTT-3.3.2-5
    section: "3.3.2.3.3"
    level: must
    binds: [broker]
    summary: A broker drops a message that expires before its delivery has begun.
  - id: MQTT-3.3.2-6
    section: "3.3.2.3.3"
    level: must
    binds: [broker]
    summary: A broker forwards the Message Expiry Interval less the time that the message waited.
  - id: MQTT-3.3.2-7
    section: "3.3.2.3.4"
    level: must
    binds: [broker, device]
    summary: A receiver forgets topic aliases when their connection ends.
  - id: MQTT-3.3.2-8
    section: "3.3.2.3.4"
    level: must
    binds: [broker, device]
    summary: No PUBLISH has the topic alias 0.
  - id: MQTT-3.3.2-9
    section: "3.3.2.3.4"
    level: must
    binds: [broker, device]
    summary: A client's topic aliases stay within the maximum given in CONNACK.
  - id: MQTT-3.3.2-10
    section: "3.3.2.3.4"
    level: must
    binds: [device]
    summary: A client accepts every topic alias from 1 to the maximum that it announced.
  - id: MQTT-3.3.2-11
    section: "3.3.2.3.4"
    level: must
    binds: [broker]
    summary: A broker's topic aliases stay within the maximum given in CONNECT.
  - id: MQTT-3.3.2-12
    section: "3.3.2.3.4"
    level: must
    binds: [broker]
    summary: A broker accepts every topic alias from 1 to the maximum that it announced.
  - id: MQTT-3.3.2-13
    section: "3.3.2.3.5"
    level: must
    binds: [broker, device]
    summary: The Response Topic is a valid MQTT string.
  - id: MQTT-3.3.2-14
    section: "3.3.2.3.5"
    level: must
    binds: [broker, device]
    summary: The Response Topic holds no wildcard.
  - id: MQTT-3.3.2-15
    section: "3.3.2.3.5"
    level: must
    binds: [broker]
    summary: A broker forwards the Response Topic unchanged.
  - id: MQTT-3.3.2-16
    section: "3.3.2.3.6"
    level: must
    binds: [broker]
    summary: A broker forwards the Correlation Data unchanged.
  - id: MQTT-3.3.2-17
    section: "3.3.2.3.7"
    level: must
    binds: [broker]
    summary: A broker forwards every user property unchanged.
  - id: MQTT-3.3.2-18
    section: "3.3.2.3.7"
    level: must
    binds: [broker]
    summary: A broker forwards user properties in their order.
  - id: MQTT-3.3.2-19
    section: "3.3.2.3.9"
    level: must
    binds: [broker, device]
    summary: The Content Type is a valid MQTT string.
  - id: MQTT-3.3.2-20
    section: "3.3.2.3.9"
    level: must
    binds: [broker]
    summary: A broker forwards the Content Type unchanged.
  - id: MQTT-3.3.4-1
    section: "3.3.4"
    level: must
    binds: [broker, device]
    summary: A PUBLISH is answered by nothing at QoS 0, PUBACK at QoS 1 and PUBREC at QoS 2.
  - id: MQTT-3.3.4-2
    section: "3.3.4"
    level: must
    binds: [broker]
    summary: With overlapping subscriptions, a message is delivered at the highest QoS among them.
  - id: MQTT-3.3.4-3
    section: "3.3.4"
    level: must
    binds: [broker]
    summary: A delivered message carries the identifiers of the subscriptions that caused it.
  - id: MQTT-3.3.4-4
    section: "3.3.4"
    level: must
    binds: [broker]
    summary: One copy sent for several subscriptions carries all their identifiers.
  - id: MQTT-3.3.4-5
    section: "3.3.4"
    level: must
    binds: [broker]
    summary: Where each subscription gets its own copy, each copy carries that subscription's identifier.
  - id: MQTT-3.3.4-6
    section: "3.3.4"
    level: must
    binds: [broker, device]
    summary: A client's PUBLISH has no Subscription Identifier.
  - id: MQTT-3.3.4-7
    section: "3.3.4"
    level: must
    binds: [broker, device]
    summary: A client has no more QoS 1 and 2 messages in flight than the broker's Receive Maximum.
  - id: MQTT-3.3.4-8
    section: "3.3.4"
    level: must
    binds: [device]
    summary: A client at the broker's Receive Maximum holds back nothing but PUBLISH.
  - id: MQTT-3.3.4-9
    section: "3.3.4"
    level: must
    binds: [broker]
    summary: A broker has no more QoS 1 and 2 messages in flight than the client's Receive Maximum.
  - id: MQTT-3.3.4-10
    section: "3.3.4"
    level: must
    binds: [broker]
    summary: A broker at the client's Receive Maximum holds back nothing but PUBLISH.
