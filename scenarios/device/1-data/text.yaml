# The word has characters of two, three and four bytes, so counting characters gives a wrong length.
name: connect
title: A $field.name beyond ASCII, given as $form.name, is sent as UTF-8 with its length in bytes
subject: device
matrix:
  field:
    client-id: { rule: MQTT-3.1.3-4, fields: { client_id: $(ns)é門📷 } }
    will-topic:
      rule: { 3.1.1: MQTT-3.1.3-10, 5: MQTT-3.1.3-11 }
      fields: { will: { topic: $ns/é門📷, payload: offline } }
    will-payload: { rule: section 3.1.3, fields: { will: { topic: $ns/status, payload: é門📷 } } }
    user: { rule: { 3.1.1: MQTT-3.1.3-11, 5: MQTT-3.1.3-12 }, fields: { user: é門📷, password: lens-cap } }
    password: { rule: section 3.1.3, fields: { user: camera, password: é門📷 } }
  form: { text: { text: true }, bytes: { text: false } }
steps:
  - device:
      connect:
        client_id: $(if(field.name == 'client-id', field.fields.client_id, ns))
        will: $field.fields.will
        user: $field.fields.user
        password: $field.fields.password
        text: $form.text
  - broker: { expect: { connect: $field.fields } }
    checks: $field.rule
  - broker: { send: connack }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/marker } }
  - broker: { expect: { next: { publish: { topic: $ns/marker } } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
---
name: publish
title: A $field.name beyond ASCII, given as $form.name, is published as UTF-8 with its length in bytes
subject: device
tags: [smoke]
matrix:
  field:
    topic: { rule: MQTT-3.3.2-1, topic: $ns/é門📷, payload: seen }
    payload: { rule: { 3.1.1: section 2.2.3, 5: section 2.1.4 }, topic: $ns/motion, payload: é門📷 }
  form: { text: { text: true }, bytes: { text: false } }
steps:
  - device: online
  - device: { publish: { topic: $field.topic, payload: $field.payload, text: $form.text } }
  - broker: { expect: { publish: { topic: $field.topic, payload: $field.payload } } }
    checks: $field.rule
  - device: { publish: { topic: $ns/marker } }
  - broker: { expect: { next: { publish: { topic: $ns/marker } } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
---
name: subscribe
title: A filter beyond ASCII, given as $form.name, is subscribed to as UTF-8, and its messages arrive
subject: device
matrix:
  form: { text: { text: true }, bytes: { text: false } }
steps:
  - device: online
  - device: { subscribe: { filter: $ns/é門📷, text: $form.text } }
  - broker: { expect: { subscribe: { filter: $ns/é門📷 } } }
    checks: MQTT-3.8.3-1
  - device: { publish: { topic: $ns/marker } }
  - broker: { expect: { next: { publish: { topic: $ns/marker } } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
  - broker: { publish: { topic: $ns/é門📷, payload: é門📷 } }
  - device: { expect: { message: { topic: $ns/é門📷, payload: é門📷 } } }
    checks: { 3.1.1: section 1.5.3, 5: section 1.5.4 }
---
name: unsubscribe
title: A filter beyond ASCII, given as $form.name, is unsubscribed from as UTF-8
subject: device
needs: unsubscribe
matrix:
  form: { text: { text: true }, bytes: { text: false } }
steps:
  - device: online
  - device: { subscribe: { filter: $ns/é門📷 } }
  - broker: { expect: subscribe }
  - device: { expect: ok }
  - device: { unsubscribe: { filter: $ns/é門📷, text: $form.text } }
  - broker: { expect: { unsubscribe: { filter: $ns/é門📷 } } }
    checks: MQTT-3.10.3-1
  - device: { publish: { topic: $ns/marker } }
  - broker: { expect: { next: { publish: { topic: $ns/marker } } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
---
name: properties
title: A $field.name beyond ASCII, given as $form.name, is sent as UTF-8
subject: device
mqtt: 5
needs: properties
matrix:
  field:
    response-topic: { rule: MQTT-3.3.2-13, properties: { response_topic: $ns/é門📷 } }
    content-type: { rule: MQTT-3.3.2-19, properties: { content_type: text/é門📷 } }
    user-property: { rule: MQTT-1.5.7-1, properties: { user: [[é門📷, 📷門é]] } }
  form: { text: { text: true }, bytes: { text: false } }
steps:
  - device: online
  - device: { publish: { topic: $ns/motion, payload: seen, properties: $field.properties, text: $form.text } }
  - broker: { expect: { publish: { properties: $field.properties, payload: seen } } }
    checks: $field.rule
---
name: byte-order-mark
title: A byte order mark at the $place.name of a topic reaches the application
subject: device
matrix:
  place:
    start: { topic: { join: [{ hex: ef bb bf }, $ns/command] } }
    middle: { topic: { join: [$ns/, { hex: ef bb bf }, command] } }
steps:
  - device: online
  - device: { subscribe: { filter: $place.topic } }
  - device: { expect: ok }
  - broker: { publish: { topic: $place.topic, payload: snap } }
  - device: { expect: { message: { topic: $place.topic } } }
    checks: { 3.1.1: MQTT-1.5.3-3, 5: MQTT-1.5.4-3 }
