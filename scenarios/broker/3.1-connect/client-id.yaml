name: characters
title: A client id of 23 bytes that ends in $part.name is accepted
subject: broker
matrix:
  part:
    digits: { value: 0123456789x }
    a-k: { value: abcdefghijk }
    l-v: { value: lmnopqrstuv }
    w-G: { value: wxyzABCDEFG }
    H-R: { value: HIJKLMNOPQR }
    S-Z: { value: STUVWXYZxxx }
steps:
  - cam: { connect: { client_id: $(ns)$part.value } }
    checks: MQTT-3.1.3-5
  - cam: ping
---
name: length
title: A client id of $length letters and digits is accepted
subject: broker
matrix: { length: [12, 13, 22, 23] }
steps:
  - cam: { connect: { client_id: { pad: $ns.name, to: $length } } }
    checks: MQTT-3.1.3-5
  - cam: ping
---
name: short
title: The client id $id is accepted
subject: broker
disturbing: true
matrix: { id: [q, Q, "7", q7] }
steps:
  - cam: { connect: { client_id: $id } }
    checks: MQTT-3.1.3-5
  - cam: ping
---
name: optional
title: A client id that a broker need not take ($id.name) is accepted, or refused properly
subject: broker
reference: { plain_client_ids: true }
matrix:
  id:
    24-bytes: { value: { pad: $ns.name, to: 24 } }
    256-bytes: { value: { pad: $ns.name, to: 256 } }
    punctuation: { value: $ns-yard_cam.1 }
    space: { value: $ns cam }
    non-ascii: { value: $(ns)é門 }
steps:
  - panel: connect
  - panel: ping
  - cam: open
  - cam: { send: { connect: { client_id: $id.value } } }
  - cam: { expect: { any_of: [connack, close] } }
    as: answer
  - when: $(answer.type == 'connack' and answer.code == 0)
    steps:
      - cam: ping
        checks: section 3.1.3.1
  - when: $(answer.type != 'connack' or answer.code != 0)
    steps:
      - assert: { answer.code: 2 }
        when: $(level == 4)
        checks: { 3.1.1: MQTT-3.1.3-9 }
      - cam: { expect: close }
        checks: { 3.1.1: MQTT-3.1.3-9, 5: MQTT-3.1.3-8 }
---
name: distinct
title: Client ids that differ only in $pair.name have separate sessions
subject: broker
matrix:
  pair:
    case: { one: $(ns)cam, other: $(ns)CAM }
    last-byte: { one: $(ns)camera00001, other: $(ns)camera00002 }
    length: { one: $(ns)cam, other: $(ns)cam1 }
steps:
  - one: { connect: { client_id: $pair.one, clean: false, properties: { session_expiry: 60 } } }
  - one: { subscribe: $ns/a }
  - one: disconnect
  - other: { connect: { client_id: $pair.other, clean: false } }
    as: fresh
  - assert: { fresh.session_present: false }
    checks: MQTT-3.1.3-2
  - one: { connect: { client_id: $pair.one, clean: false } }
  - one: { publish: { topic: $ns/a, payload: mine } }
  - one: { receive: { payload: mine } }
  - other: { receive: nothing }
    checks: MQTT-3.1.3-2
---
name: empty
title: Clients with an empty id do not displace each other
subject: broker
steps:
  - one: open
  - one: { send: { connect: { client_id: "" } } }
  - one: { expect: { any_of: [connack, close] } }
    as: answer
  - skip: The broker takes no empty client id.
    when: $(answer.type != 'connack' or answer.code != 0)
  - one: { subscribe: $ns/a }
  - other: { connect: { client_id: "" } }
  - other: { publish: { topic: $ns/a, payload: hello } }
  - one: { receive: { payload: hello } }
    checks: MQTT-3.1.3-6
  - other: { receive: nothing }
    checks: MQTT-3.1.3-6
---
name: empty-persistent
title: An empty client id with clean session 0 is refused with code 2
subject: broker
mqtt: 3.1.1
steps:
  - cam: { reject: { twin: { connect: { clean: false } }, with: { client_id: "" } } }
    as: end
    checks: [MQTT-3.1.3-7, MQTT-3.1.3-8]
  - assert: { end.code: 2 }
    checks: MQTT-3.1.3-8
---
name: assigned
title: Each client with an empty id and clean start $clean is assigned an id of its own
subject: broker
mqtt: 5
snapshot: false
matrix: { clean: [true, false] }
steps:
  - one: open
  - one: { send: { connect: { client_id: "", clean: $clean } } }
  - one: { expect: { any_of: [connack, close] } }
    as: first
  - skip: The broker takes no empty client id.
    when: $(first.type != 'connack' or first.code != 0)
  - assert: { first.properties.assigned_client_id: { length: { min: 1 } } }
    checks: [MQTT-3.1.3-7, MQTT-3.2.2-16]
  - other: { connect: { client_id: "", clean: $clean } }
    as: second
  - assert: $(second.properties.assigned_client_id != first.properties.assigned_client_id)
    checks: MQTT-3.2.2-16
  - assert: { second.session_present: false }
    checks: MQTT-3.2.2-16
---
name: assigned-resumes
title: The assigned id names the session
subject: broker
mqtt: 5
snapshot: false
steps:
  - cam: open
  - cam: { send: { connect: { client_id: "", properties: { session_expiry: 60 } } } }
  - cam: { expect: { any_of: [connack, close] } }
    as: first
  - skip: The broker takes no empty client id.
    when: $(first.type != 'connack' or first.code != 0)
  - assert: { first.properties.assigned_client_id: { present: true } }
    checks: MQTT-3.1.3-7
  - cam: disconnect
  - cam: { connect: { client_id: $first.properties.assigned_client_id, clean: false } }
    as: again
  - assert: { again.session_present: true }
    checks: MQTT-3.1.3-7
