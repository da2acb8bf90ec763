title: CONNACK
starts: "3.2"
statements:
  - id: MQTT-3.2.0-1
    section: "3.2"
    level: must
    binds: [broker]
    summary: A broker sends nothing but AUTH before an accepting CONNACK.
  - id: MQTT-3.2.0-2
    section: "3.2"
    level: must
    binds: [broker]
    summary: A broker sends at most one CONNACK per connection.
  - id: MQTT-3.2.2-1
    section: "3.2.2.1"
    level: must
    binds: [broker]
    summary: Bits 7 to 1 of the CONNACK flags are 0.
  - id: MQTT-3.2.2-2
    section: "3.2.2.1.1"
    level: must
    binds: [broker]
    summary: Accepting clean start 1, a broker reports no session present.
  - id: MQTT-3.2.2-3
    section: "3.2.2.1.1"
    level: must
    binds: [broker]
    summary: Accepting clean start 0, a broker reports a session present exactly when it has one stored.
  - id: MQTT-3.2.2-4
    section: "3.2.2.1.1"
    level: must
    binds: [device]
    summary: A client without session state closes when told that a session is present.
  - id: MQTT-3.2.2-5
    section: "3.2.2.1.1"
    level: must
    binds: [device]
    summary: A client told that no session is present drops its own state, or the connection.
  - id: MQTT-3.2.2-6
    section: "3.2.2.1.1"
    level: must
    binds: [broker]
    summary: A refusing CONNACK reports no session present.
  - id: MQTT-3.2.2-7
    section: "3.2.2.2"
    level: must
    binds: [broker]
    summary: A broker closes after a refusing CONNACK.
  - id: MQTT-3.2.2-8
    section: "3.2.2.2"
    level: must
    binds: [broker]
    summary: CONNACK uses only the reason codes defined for it.
  - id: MQTT-3.2.2-9
    section: "3.2.2.3.4"
    level: must
    binds: [broker]
    summary: A broker that lacks QoS 1 or 2 announces its Maximum QoS.
  - id: MQTT-3.2.2-10
    section: "3.2.2.3.4"
    level: must
    binds: [broker]
    summary: A broker accepts subscriptions that ask for any QoS, even above its Maximum QoS.
  - id: MQTT-3.2.2-11
    section: "3.2.2.3.4"
    level: must
    binds: [broker, device]
    summary: A client publishes at no QoS above the broker's Maximum QoS.
  - id: MQTT-3.2.2-12
    section: "3.2.2.3.4"
    level: must
    binds: [broker]
    summary: A broker refuses and closes a connection whose will QoS it lacks.
  - id: MQTT-3.2.2-13
    section: "3.2.2.3.5"
    level: must
    binds: [broker]
    summary: A broker without retained messages refuses and closes a connection with a retained will.
  - id: MQTT-3.2.2-14
    section: "3.2.2.3.5"
    level: must
    binds: [broker, device]
    summary: A client sets no retain flag after Retain Available 0.
  - id: MQTT-3.2.2-15
    section: "3.2.2.3.6"
    level: must
    binds: [broker, device]
    summary: A client sends no packet larger than the broker's Maximum Packet Size.
  - id: MQTT-3.2.2-16
    section: "3.2.2.3.7"
    level: must
    binds: [broker]
    summary: A client with an empty id is sent an Assigned Client Identifier that no other session has.
  - id: MQTT-3.2.2-17
    section: "3.2.2.3.8"
    level: must
    binds: [broker, device]
    summary: A client uses no topic alias above the broker's Topic Alias Maximum.
  - id: MQTT-3.2.2-18
    section: "3.2.2.3.8"
    level: must
    binds: [broker, device]
    summary: A client uses no topic alias towards a broker that allows none.
  - id: MQTT-3.2.2-19
    section: "3.2.2.3.9"
    level: must
    binds: [broker]
    summary: CONNACK leaves out a reason string that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.2.2-20
    section: "3.2.2.3.10"
    level: must
    binds: [broker]
    summary: CONNACK leaves out user properties that would take it past the receiver's Maximum Packet Size.
  - id: MQTT-3.2.2-21
    section: "3.2.2.3.14"
    level: must
    binds: [device]
    summary: A Server Keep Alive in CONNACK replaces the client's own value.
  - id: MQTT-3.2.2-22
    section: "3.2.2.3.14"
    level: must
    binds: [broker]
    summary: A broker that sends no Server Keep Alive goes by the client's value.
