title: CONNECT
starts: "3.1"
statements:
  - id: MQTT-3.1.0-1
    section: "3.1"
    level: must
    binds: [broker, device]
    summary: A client opens every connection with CONNECT.
  - id: MQTT-3.1.0-2
    section: "3.1"
    level: must
    binds: [broker, device]
    summary: CONNECT is sent once per connection; a broker closes on a second one.
  - id: MQTT-3.1.2-1
    section: "3.1.2.1"
    level: must
    binds: [broker, device]
    summary: The protocol name is `MQTT`; a broker that refuses another closes, at most after CONNACK 0x84.
  - id: MQTT-3.1.2-2
    section: "3.1.2.2"
    level: must
    binds: [broker]
    summary: A broker that refuses a protocol version closes, at most after CONNACK 0x84.
  - id: MQTT-3.1.2-3
    section: "3.1.2.3"
    level: must
    binds: [broker, device]
    summary: Bit 0 of the connect flags is 0, and a broker checks that.
  - id: MQTT-3.1.2-4
    section: "3.1.2.4"
    level: must
    binds: [broker, device]
    summary: With clean start 1 both ends drop the old session and begin a new one.
  - id: MQTT-3.1.2-5
    section: "3.1.2.4"
    level: must
    binds: [broker]
    summary: With clean start 0 a broker resumes the client's stored session.
  - id: MQTT-3.1.2-6
    section: "3.1.2.4"
    level: must
    binds: [broker]
    summary: With clean start 0 and no stored session, a broker begins a new one.
  - id: MQTT-3.1.2-7
    section: "3.1.2.5"
    level: must
    binds: [broker]
    summary: A broker stores the will with the session.
  - id: MQTT-3.1.2-8
    section: "3.1.2.5"
    level: must
    binds: [broker]
    summary: The will is published once the connection is gone and its delay or the session has ended, unless a normal DISCONNECT or a timely reconnect cancels it.
  - id: MQTT-3.1.2-9
    section: "3.1.2.5"
    level: must
    binds: [broker, device]
    summary: With the will flag set, CONNECT holds will properties, topic and payload.
  - id: MQTT-3.1.2-10
    section: "3.1.2.5"
    level: must
    binds: [broker]
    summary: A broker forgets the will once it is published or DISCONNECT 0x00 arrives.
  - id: MQTT-3.1.2-11
    section: "3.1.2.6"
    level: must
    binds: [broker, device]
    summary: Without the will flag, the will QoS is 0.
  - id: MQTT-3.1.2-12
    section: "3.1.2.6"
    level: must
    binds: [broker, device]
    summary: The will QoS is 0, 1 or 2.
  - id: MQTT-3.1.2-13
    section: "3.1.2.7"
    level: must
    binds: [broker, device]
    summary: Without the will flag, will retain is 0.
  - id: MQTT-3.1.2-14
    section: "3.1.2.7"
    level: must
    binds: [broker]
    summary: A will with retain 0 is not retained.
  - id: MQTT-3.1.2-15
    section: "3.1.2.7"
    level: must
    binds: [broker]
    summary: A will with retain 1 is retained.
  - id: MQTT-3.1.2-16
    section: "3.1.2.8"
    level: must
    binds: [broker, device]
    summary: Without the user name flag, CONNECT holds no user name.
  - id: MQTT-3.1.2-17
    section: "3.1.2.8"
    level: must
    binds: [broker, device]
    summary: With the user name flag, CONNECT holds a user name.
  - id: MQTT-3.1.2-18
    section: "3.1.2.9"
    level: must
    binds: [broker, device]
    summary: Without the password flag, CONNECT holds no password.
  - id: MQTT-3.1.2-19
    section: "3.1.2.9"
    level: must
    binds: [broker, device]
    summary: With the password flag, CONNECT holds a password.
  - id: MQTT-3.1.2-20
    section: "3.1.2.10"
    level: must
    binds: [device]
    summary: A client is never silent for longer than a non-zero keep-alive, and sends PINGREQ if it has nothing else.
  - id: MQTT-3.1.2-21
    section: "3.1.2.10"
    level: must
    binds: [device]
    summary: A client keeps to the Server Keep Alive in place of its own.
  - id: MQTT-3.1.2-22
    section: "3.1.2.10"
    level: must
    binds: [broker]
    summary: A broker drops a client that is silent for 1.5 times a non-zero keep-alive, as on a network failure.
  - id: MQTT-3.1.2-23
    section: "3.1.2.11.2"
    level: must
    binds: [broker, device]
    summary: With a session expiry above 0, both ends keep the session after the connection.
  - id: MQTT-3.1.2-24
    section: "3.1.2.11.4"
    level: must
    binds: [broker]
    summary: A broker sends no packet larger than the client's Maximum Packet Size.
  - id: MQTT-3.1.2-25
    section: "3.1.2.11.4"
    level: must
    binds: [broker]
    summary: A broker drops a message that is too large for the client, and goes on as if it were delivered.
  - id: MQTT-3.1.2-26
    section: "3.1.2.11.5"
    level: must
    binds: [broker]
    summary: A broker uses no topic alias above the client's Topic Alias Maximum.
  - id: MQTT-3.1.2-27
    section: "3.1.2.11.5"
    level: must
    binds: [broker]
    summary: A broker uses no topic alias towards a client that allows none.
  - id: MQTT-3.1.2-28
    section: "3.1.2.11.6"
    level: must
    binds: [broker]
    summary: A broker gives Response Information only when asked for it.
  - id: MQTT-3.1.2-29
    section: "3.1.2.11.7"
    level: must
    binds: [broker]
    summary: With Request Problem Information 0, a broker puts reason strings and user properties only in PUBLISH, CONNACK and DISCONNECT.
  - id: MQTT-3.1.2-30
    section: "3.1.2.11.9"
    level: must
    binds: [device]
    summary: A client that names an authentication method sends only AUTH or DISCONNECT until CONNACK.
  - id: MQTT-3.1.3-1
    section: "3.1.3"
    level: must
    binds: [broker, device]
    summary: The CONNECT payload runs client id, will properties, will topic, will payload, user name, password.
  - id: MQTT-3.1.3-2
    section: "3.1.3.1"
    level: must
    binds: [broker, device]
    summary: Session state is filed under the client id.
  - id: MQTT-3.1.3-3
    section: "3.1.3.1"
    level: must
    binds: [broker, device]
    summary: The CONNECT payload always begins with a client id.
  - id: MQTT-3.1.3-4
    section: "3.1.3.1"
    level: must
    binds: [broker, device]
    summary: The client id is a valid MQTT string.
  - id: MQTT-3.1.3-5
    section: "3.1.3.1"
    level: must
    binds: [broker]
    summary: A broker accepts every client id of 1 to 23 ASCII letters and digits.
  - id: MQTT-3.1.3-6
    section: "3.1.3.1"
    level: must
    binds: [broker]
    summary: A broker that accepts an empty client id gives that client an id of its own.
  - id: MQTT-3.1.3-7
    section: "3.1.3.1"
    level: must
    binds: [broker]
    summary: A broker returns the id that it assigned in CONNACK, and treats it as the client's.
  - id: MQTT-3.1.3-8
    section: "3.1.3.1"
    level: must
    binds: [broker]
    summary: A broker that refuses a client id closes, at most after CONNACK 0x85.
  - id: MQTT-3.1.3-9
    section: "3.1.3.2.2"
    level: must
    binds: [broker]
    summary: The will is not published if the session is resumed within the will delay.
  - id: MQTT-3.1.3-10
    section: "3.1.3.2.8"
    level: must
    binds: [broker]
    summary: The will is published with its user properties in their order.
  - id: MQTT-3.1.3-11
    section: "3.1.3.3"
    level: must
    binds: [broker, device]
    summary: The will topic is a valid MQTT string.
  - id: MQTT-3.1.3-12
    section: "3.1.3.5"
    level: must
    binds: [broker, device]
    summary: The user name is a valid MQTT string.
  - id: MQTT-3.1.4-1
    section: "3.1.4"
    level: must
    binds: [broker]
    summary: A broker closes on a CONNECT that breaks the format.
  - id: MQTT-3.1.4-2
    section: "3.1.4"
    level: must
    binds: [broker]
    summary: A broker closes when a CONNECT fails its login or other checks.
  - id: MQTT-3.1.4-3
    section: "3.1.4"
    level: must
    binds: [broker]
    summary: A new connection with a client id in use closes the older one, which is sent DISCONNECT 0x8E.
  - id: MQTT-3.1.4-4
    section: "3.1.4"
    level: must
    binds: [broker]
    summary: A broker applies the clean start flag when it accepts a connection.
  - id: MQTT-3.1.4-5
    section: "3.1.4"
    level: must
    binds: [broker]
    summary: A broker answers an acceptable CONNECT with CONNACK 0x00.
  - id: MQTT-3.1.4-6
    section: "3.1.4"
    level: must
    binds: [broker]
    summary: A broker acts on nothing but AUTH after a CONNECT which it refuses.
