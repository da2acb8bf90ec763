title: CONNACK
starts: "3.2"
statements:
  - id: MQTT-3.2.0-1
    section: "3.2"
    level: must
    binds: [broker]
    summary: A broker's first packet is CONNACK.
  - id: MQTT-3.2.2-1
    section: "3.2.2.2"
    level: must
    binds: [broker]
    summary: Accepting clean session 1, a broker reports no session present.
  - id: MQTT-3.2.2-2
    section: "3.2.2.2"
    level: must
    binds: [broker]
    summary: Accepting clean session 0 with a stored session, a broker reports it present.
  - id: MQTT-3.2.2-3
    section: "3.2.2.2"
    level: must
    binds: [broker]
    summary: Accepting clean session 0 with no stored session, a broker reports none present.
  - id: MQTT-3.2.2-4
    section: "3.2.2.2"
    level: must
    binds: [broker]
    summary: A refusing CONNACK reports no session present.
  - id: MQTT-3.2.2-5
    section: "3.2.2.3"
    level: must
    binds: [broker]
    summary: A broker closes after a refusing CONNACK.
  - id: MQTT-3.2.2-6
    section: "3.2.2.3"
    level: must
    binds: [broker]
    summary: When no defined return code fits, a broker closes without CONNACK.
