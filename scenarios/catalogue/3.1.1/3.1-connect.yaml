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
    binds: [broker]
    summary: A broker does not serve a CONNECT with another protocol name as MQTT 3.1.1.
  - id: MQTT-3.1.2-2
    section: "3.1.2.2"
    level: must
    binds: [broker]
    summary: A broker answers a protocol level that it lacks with CONNACK 1, then closes.
  - id: MQTT-3.1.2-3
    section: "3.1.2.3"
    level: must
    binds: [broker, device]
    summary: Bit 0 of the connect flags is 0; a broker closes if it is set.
  - id: MQTT-3.1.2-4
    section: "3.1.2.4"
    level: must
    binds: [broker, device]
    summary: With clean session 0 the stored session is resumed or a new one begun, and both ends keep it after the connection.
  - id: MQTT-3.1.2-5
    section: "3.1.2.4"
    level: must
    binds: [broker]
    summary: A broker queues matching QoS 1 and 2 messages for a persistent session while its client is away.
  - id: MQTT-3.1.2-6
    section: "3.1.2.4"
    level: must
    binds: [broker, device]
    summary: With clean session 1 both ends drop the old session, and nothing of the new one outlives the connection.
  - id: MQTT-3.1.2-7
    section: "3.1.2.4"
    level: must
    binds: [broker]
    summary: Retained messages survive the end of the session that published them.
  - id: MQTT-3.1.2-8
    section: "3.1.2.5"
    level: must
    binds: [broker]
    summary: A broker stores the will, and publishes it when the connection ends without DISCONNECT.
  - id: MQTT-3.1.2-9
    section: "3.1.2.5"
    level: must
    binds: [broker, device]
    summary: With the will flag set, CONNECT holds a will topic and message, and the will's QoS and retain bits count.
  - id: MQTT-3.1.2-10
    section: "3.1.2.5"
    level: must
    binds: [broker]
    summary: A broker forgets the will once it is published or DISCONNECT arrives.
  - id: MQTT-3.1.2-11
    section: "3.1.2.5"
    level: must
    binds: [broker, device]
    summary: Without the will flag, the will's QoS and retain bits are 0 and its fields are absent.
  - id: MQTT-3.1.2-12
    section: "3.1.2.5"
    level: must
    binds: [broker]
    summary: No will is published for a connection that set none.
  - id: MQTT-3.1.2-13
    section: "3.1.2.6"
    level: must
    binds: [broker, device]
    summary: Without the will flag, the will QoS is 0.
  - id: MQTT-3.1.2-14
    section: "3.1.2.6"
    level: must
    binds: [broker, device]
    summary: The will QoS is never 3.
  - id: MQTT-3.1.2-15
    section: "3.1.2.7"
    level: must
    binds: [broker, device]
    summary: Without the will flag, will retain is 0.
  - id: MQTT-3.1.2-16
    section: "3.1.2.7"
    level: must
    binds: [broker]
    summary: A will with retain 0 is not retained.
  - id: MQTT-3.1.2-17
    section: "3.1.2.7"
    level: must
    binds: [broker]
    summary: A will with retain 1 is retained.
  - id: MQTT-3.1.2-18
    section: "3.1.2.8"
    level: must
    binds: [broker, device]
    summary: Without the user name flag, CONNECT holds no user name.
  - id: MQTT-3.1.2-19
    section: "3.1.2.8"
    level: must
    binds: [broker, device]
    summary: With the user name flag, CONNECT holds a user name.
  - id: MQTT-3.1.2-20
    section: "3.1.2.9"
    level: must
    binds: [broker, device]
    summary: Without the password flag, CONNECT holds no password.
  - id: MQTT-3.1.2-21
    section: "3.1.2.9"
    level: must
    binds: [broker, device]
    summary: With the password flag, CONNECT holds a password.
  - id: MQTT-3.1.2-22
    section: "3.1.2.9"
    level: must
    binds: [broker, device]
    summary: The password flag is set only together with the user name flag.
  - id: MQTT-3.1.2-23
    section: "3.1.2.10"
    level: must
    binds: [device]
    summary: A client is never silent for longer than its keep-alive, and sends PINGREQ if it has nothing else.
  - id: MQTT-3.1.2-24
    section: "3.1.2.10"
    level: must
    binds: [broker]
    summary: A broker drops a client that is silent for 1.5 times a non-zero keep-alive, as on a network failure.
  - id: MQTT-3.1.3-1
    section: "3.1.3"
    level: must
    binds: [broker, device]
    summary: The CONNECT payload runs client id, will topic, will message, user name, password.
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
    summary: A broker that accepts an empty client id treats each such client as having an id of its own.
  - id: MQTT-3.1.3-7
    section: "3.1.3.1"
    level: must
    binds: [broker, device]
    summary: An empty client id goes with clean session 1.
  - id: MQTT-3.1.3-8
    section: "3.1.3.1"
    level: must
    binds: [broker]
    summary: A broker answers an empty client id and clean session 0 with CONNACK 2, then closes.
  - id: MQTT-3.1.3-9
    section: "3.1.3.1"
    level: must
    binds: [broker]
    summary: A broker that refuses a client id sends CONNACK 2, then closes.
  - id: MQTT-3.1.3-10
    section: "3.1.3.2"
    level: must
    binds: [broker, device]
    summary: The will topic is a valid MQTT string.
  - id: MQTT-3.1.3-11
    section: "3.1.3.4"
    level: must
    binds: [broker, device]
    summary: The user name is a valid MQTT string.
  - id: MQTT-3.1.4-1
    section: "3.1.4"
    level: must
    binds: [broker]
    summary: A broker closes on a CONNECT that breaks the format, and sends no CONNACK.
  - id: MQTT-3.1.4-2
    section: "3.1.4"
    level: must
    binds: [broker]
    summary: A new connection with a client id in use closes the older one.
  - id: MQTT-3.1.4-3
    section: "3.1.4"
    level: must
    binds: [broker]
    summary: A broker applies the clean session flag when it accepts a connection.
  - id: MQTT-3.1.4-4
    section: "3.1.4"
    level: must
    binds: [broker]
    summary: A broker answers an acceptable CONNECT with CONNACK 0.
  - id: MQTT-3.1.4-5
    section: "3.1.4"
    level: must
    binds: [broker]
    summary: A broker acts on nothing that follows a CONNECT which it refuses.
