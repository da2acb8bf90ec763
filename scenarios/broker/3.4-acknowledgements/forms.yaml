name: long
title: Acknowledgements with $form.name complete their exchanges
subject: broker
mqtt: 5
matrix:
  form:
    a-code: { fields: { code: 0 } }
    no-properties: { fields: { code: 0, properties: {} } }
    properties: { fields: { code: 0, properties: { reason_string: fine, user: [[a, b], [a, c]] } } }
let: { code: $form.fields.code, properties: $form.fields.properties }
steps:
  # With a quota of one, the next message shows that the last exchange is over.
  - panel: { connect: { properties: { receive_maximum: 1 } } }
  - panel: { subscribe: { filter: $ns/motion, qos: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns/motion, payload: "1", qos: 1 } }
  - panel: { expect: { publish: { payload: "1" } } }
    as: first
  - panel: { send: { puback: { id: $first.id, code: $code, properties: $properties } } }
  - cam: { send: { publish: { topic: $ns/motion, payload: "2", qos: 2, id: 7 } } }
  - cam: { expect: pubrec }
  - cam: { send: { pubrel: { id: 7, code: $code, properties: $properties } } }
  - cam: { expect: { pubcomp: { id: 7 } } }
    checks: section 3.6.2
  - panel: { expect: { publish: { payload: "2" } } }
    as: second
    checks: section 3.4.2
  - panel: { send: { pubrec: { id: $second.id, code: $code, properties: $properties } } }
  - panel: { expect: { pubrel: { id: $second.id } } }
    checks: section 3.5.2
  - panel: { send: { pubcomp: { id: $second.id, code: $code, properties: $properties } } }
  - cam: { publish: { topic: $ns/motion, payload: "3", qos: 1 } }
  - panel: { receive: { payload: "3" } }
    checks: section 3.7.2
