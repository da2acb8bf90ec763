title: Enhanced authentication
starts: "4.12"
statements:
  - id: MQTT-4.12.0-1
    section: "4.12"
    level: must
    binds: [broker]
    summary: A broker closes on an authentication method that it lacks, at most after CONNACK 0x8C or 0x87.
  - id: MQTT-4.12.0-2
    section: "4.12"
    level: must
    binds: [broker]
    summary: A broker asks for more authentication data with AUTH 0x18.
  - id: MQTT-4.12.0-3
    section: "4.12"
    level: must
    binds: [broker, device]
    summary: A client answers the broker's AUTH with AUTH 0x18.
  - id: MQTT-4.12.0-4
    section: "4.12"
    level: must
    binds: [broker]
    summary: A broker that rejects the authentication closes, at most after a refusing CONNACK.
  - id: MQTT-4.12.0-5
    section: "4.12"
    level: must
    binds: [broker, device]
    summary: Every AUTH and the accepting CONNACK name the authentication method of the CONNECT.
  - id: MQTT-4.12.0-6
    section: "4.12"
    level: must
    binds: [broker]
    summary: If CONNECT names no authentication method, a broker sends no AUTH and names none in CONNACK.
  - id: MQTT-4.12.0-7
    section: "4.12"
    level: must
    binds: [broker, device]
    summary: A client that named no authentication method sends no AUTH.
  - id: MQTT-4.12.1-1
    section: "4.12.1"
    level: must
    binds: [broker, device]
    summary: A client re-authenticates with the method that it connected with.
  - id: MQTT-4.12.1-2
    section: "4.12.1"
    level: must
    binds: [broker, device]
    summary: A failed re-authentication closes the connection.
