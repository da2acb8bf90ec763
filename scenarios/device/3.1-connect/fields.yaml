name: first-packet
title: The device opens with a CONNECT that names the protocol and itself
subject: device
mode: [agent, release]
tags: [smoke]
steps:
  - device: connect
  - broker: { expect: connect }
    as: sent
    checks: MQTT-3.1.0-1
  - assert: { sent.protocol: MQTT }
    checks: { 3.1.1: section 3.1.2.1, 5: MQTT-3.1.2-1 }
  - assert: { sent.level: $level }
    checks: section 3.1.2.2
  - assert: { sent.client_id: { present: true } }
    checks: MQTT-3.1.3-3
---
name: slow-connack
title: The device does not repeat its CONNECT while the CONNACK is on its way
subject: device
mode: [agent, release]
steps:
  - device: connect
  - broker: { expect: connect }
  - broker: { collect: { connect: {}, for: 1200ms } }
    as: repeats
  - assert: { repeats.length: 0 }
    checks: MQTT-3.1.0-2
---
name: keepalive
title: A keep-alive of $seconds s is sent as two bytes, the high one first
subject: device
matrix: { seconds: [255, 256, 65535] }
needs: keepalive
steps:
  - device: { connect: { keepalive: $seconds } }
  - broker: accept
    as: sent
    checks: advice connects-as-asked
  - assert: { sent.keepalive: $seconds }
    checks: section 3.1.2.10
---
name: client-id
title: A client id of $id.name is sent as it was given
subject: device
matrix:
  id:
    one-letter: { text: c }
    23-letters: { text: { pad: $ns, to: 23 } }
steps:
  - device: { connect: { client_id: $id.text } }
  - broker: accept
    as: sent
  - assert: { sent.client_id: $id.text }
    checks: section 3.1.3.1
---
name: binary
title: A $field.name may hold any bytes
subject: device
needs: binary
matrix:
  field:
    will-payload: { fields: { will: { topic: $ns/status, payload: { hex: "00 ff c0 80 0a 00" } } } }
    password: { fields: { user: camera, password: { hex: "00 ff c0 80 0a 00" } } }
steps:
  - device: { connect: $field.fields }
  - broker: { expect: { connect: $field.fields } }
    checks: section 3.1.3
---
name: properties
title: The properties of the connection and of the will each go in their own list
subject: device
mqtt: 5
needs: properties
let:
  asked:
    properties:
      session_expiry: 4294967295
      receive_maximum: 10
      maximum_packet_size: 70000
      topic_alias_maximum: 2
      request_response_info: 1
      request_problem_info: 0
      user: [[site, yard], [site, gate]]
    will:
      topic: $ns/status
      payload: offline
      properties:
        will_delay: 70000
        payload_format: 1
        message_expiry: 60
        content_type: text/plain
        response_topic: $ns/answer
        correlation_data: { hex: "00 ff" }
        user: [[cause, power]]
steps:
  - device: { connect: $asked }
  - broker: accept
    as: sent
  - assert: { sent.properties: $asked.properties }
    checks: section 3.1.2.11
  - assert: { sent.will: $asked.will }
    checks: MQTT-3.1.2-9
---
name: empty-client-id
title: An empty client id keeps its two length bytes, and goes with a clean start
subject: device
steps:
  - device: { connect: { client_id: "", clean: true } }
  # A client may make up an id of its own.
  - broker: { expect: connect }
    as: sent
  - assert: { sent.client_id: { present: true } }
    checks: MQTT-3.1.3-3
  - assert: { sent.clean: true }
    checks: { 3.1.1: MQTT-3.1.3-7, 5: section 3.1.2.4 }
  - broker: { send: { connack: { properties: { assigned_client_id: "$(if(sent.client_id.length == 0, ns, null))" } } } }
  - device: { expect: ok }
    checks: section 3.1.3.1
