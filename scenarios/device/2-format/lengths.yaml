# Each size is the last or the first to take some number of length bytes, or to fit in 16 bits.
# The marker after each packet shows that the declared length was the bytes sent.
name: publish
title: A PUBLISH with a remaining length of $length is sent whole
subject: device
matrix: { length: [127, 128, 16383, 16384, 65535, 65536, 2097151, 2097152] }
let:
  header: { 3.1.1: 16, 5: 17 }
  payload: { pattern: $(length - header) }
steps:
  - device: online
  - device: { publish: { topic: $ns/a, payload: $payload } }
  - broker: { expect: { publish: { topic: $ns/a, payload: $payload } } }
    within: $(4 + length / 50000)s
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
  - device: { publish: { topic: $ns/marker } }
  - broker: { expect: { next: { publish: { topic: $ns/marker } } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
---
name: connect
title: A CONNECT with a remaining length of $length is sent whole
subject: device
matrix: { length: [127, 128, 16383, 16384, 65536] }
let:
  header: { 3.1.1: 42, 5: 44 }
  will: { topic: $ns/a, payload: { pad: "", to: $(length - header) } }
steps:
  - device: { connect: { client_id: $ns, will: $will } }
  - broker: { expect: { connect: { will: $will } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
  - broker: { send: connack }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/marker } }
  - broker: { expect: { next: { publish: { topic: $ns/marker } } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
---
name: subscribe
title: A SUBSCRIBE with a remaining length of $length is sent whole
subject: device
matrix: { length: [127, 128, 16383, 16384, 65536] }
let:
  header: { 3.1.1: 5, 5: 6 }
  filter: { pad: $ns/, to: $(length - header) }
steps:
  - device: online
  - device: { subscribe: { filter: $filter } }
  - broker: { expect: { subscribe: { filter: $filter } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
  - device: { publish: { topic: $ns/marker } }
  - broker: { expect: { next: { publish: { topic: $ns/marker } } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
---
name: unsubscribe
title: An UNSUBSCRIBE with a remaining length of $length is sent whole
subject: device
needs: unsubscribe
matrix: { length: [127, 128, 16383, 16384, 65536] }
let:
  header: { 3.1.1: 4, 5: 5 }
  filter: { pad: $ns/, to: $(length - header) }
steps:
  - device: online
  - device: { subscribe: { filter: $filter } }
  - broker: { expect: subscribe }
  - device: { expect: ok }
  - device: { unsubscribe: { filter: $filter } }
  - broker: { expect: { unsubscribe: { filter: $filter } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
  - device: { publish: { topic: $ns/marker } }
  - broker: { expect: { next: { publish: { topic: $ns/marker } } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
---
name: disconnect
title: A DISCONNECT with a remaining length of $size.name is sent whole
subject: device
mqtt: 5
needs: properties
matrix:
  size:
    "127": { text: 122 }
    "128": { text: 123 }
    "16383": { text: 16377 }
    "16384": { text: 16378 }
    "65536": { text: 65529 }
let:
  properties: { reason_string: { pad: "", to: $size.text } }
steps:
  - device: online
  - device: { disconnect: { properties: $properties } }
  - broker: { expect: { disconnect: { properties: $properties } } }
    checks: section 2.1.4
  - broker: { expect: close }
---
name: auth
title: An AUTH with a remaining length of $size.name is sent whole
subject: device
mqtt: 5
needs: auth
matrix:
  size:
    "127": { data: 115 }
    "128": { data: 116 }
    "16383": { data: 16370 }
    "16384": { data: 16371 }
    "65536": { data: 65522 }
let:
  method: { properties: { auth_method: echo } }
  properties: { auth_method: echo, auth_data: { pattern: $size.data } }
steps:
  - device: { connect: $method }
  - broker: { accept: $method }
  - device: { expect: ok }
  - device: { auth: { properties: $properties } }
  - broker: { expect: { auth: { properties: $properties } } }
    checks: section 2.1.4
  - broker: { send: { auth: $method } }
  - device: { publish: { topic: $ns/marker } }
  - broker: { expect: { next: { publish: { topic: $ns/marker } } } }
    checks: section 2.1.4
---
name: properties
title: A property list of $length bytes is sent whole
subject: device
mqtt: 5
needs: properties
matrix: { length: [127, 128, 16383, 16384] }
let:
  message: { topic: $ns/a, payload: seen, properties: { correlation_data: { pattern: $(length - 3) } } }
steps:
  - device: online
  - device: { publish: $message }
  - broker: { expect: { publish: $message } }
    checks: section 2.2.2.1
---
name: incoming
title: A PUBLISH with a remaining length of $length is received whole
subject: device
matrix: { length: [127, 128, 16383, 16384, 65535, 65536, 2097151, 2097152] }
steps:
  - device: online
  - let: { header: { 3.1.1: 2, 5: 3 } }
  - let: { payload: { pattern: $(length - header - device.topic.length) } }
  - broker:
      send:
        - publish: { topic: $device.topic, payload: $payload }
        - publish: { topic: $device.topic, payload: marker }
  - device: { expect: { any_of: [message, lost] } }
    as: told
    within: $(4 + length / 50000)s
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
  - skip: The client gave up on a message of this size, and said so.
    when: $(told.type != 'message' and length > 16384)
  - assert: { told.payload: $payload }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
  - device: { expect: { message: { payload: marker } } }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
