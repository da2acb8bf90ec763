# A fixed buffer cuts a field short at its size, or one byte earlier for a terminator. So each band has the sizes
# around its powers of two, and those of clouds: a token of 180 or 344 bytes, a signed one of 800. They rise, so
# that a cut is found before a client declines a size cleanly.
name: client-id
title: A $band.name client id is sent whole
subject: device
tags: [buffers]
snapshot: false
matrix:
  band:
    short: { sizes: [15, 16, 17, 31, 32, 33, 63, 64, 65] }
    middling: { sizes: [127, 128, 129, 180, 255, 256, 257, 344, 511, 512, 513] }
    long: { sizes: [800, 1023, 1024, 1025, 2047, 2048, 2049, 4095, 4096, 4097] }
steps:
  - for: { size: $band.sizes }
    steps:
      - when: $(device.max_string == null or size <= device.max_string or size == band.sizes.0)
        steps:
          - device: { connect: { client_id: { pad: c, to: $size } } }
          - broker: { expect: { connect: { client_id: { pad: c, to: $size } } } }
            checks: section 3.1.3.1
          - broker: reset
          - device: { expect: done }
---
name: will-and-login
title: A $band.name will topic, will payload, user name and password are sent whole
subject: device
tags: [buffers]
snapshot: false
matrix:
  band:
    short: { sizes: [15, 16, 17, 31, 32, 33, 63, 64, 65] }
    middling: { sizes: [127, 128, 129, 180, 255, 256, 257, 344, 511, 512, 513] }
    long: { sizes: [800, 1023, 1024, 1025, 2047, 2048, 2049, 4095, 4096, 4097] }
steps:
  - for: { size: $band.sizes }
    steps:
      - when: $(device.max_string == null or size <= device.max_string or size == band.sizes.0)
        steps:
          - let:
              will: { topic: { pad: $ns/, to: $size }, payload: { pad: w, to: $size } }
              user: { pad: u, to: $size }
              password: { pad: p, to: $size }
          - device: { connect: { will: $will, user: $user, password: $password } }
          - broker: { expect: connect }
            as: sent
            checks: section 3.1.3
          - assert: { sent.will: $will, sent.user: $user, sent.password: $password }
            checks: section 3.1.3
          - broker: reset
          - device: { expect: done }
---
name: message-out
title: A $band.name topic and payload are sent whole
subject: device
tags: [buffers]
snapshot: false
matrix:
  band:
    short: { sizes: [15, 16, 17, 31, 32, 33, 63, 64, 65] }
    middling: { sizes: [127, 128, 129, 180, 255, 256, 257, 344, 511, 512, 513] }
    long: { sizes: [800, 1023, 1024, 1025, 2047, 2048, 2049, 4095, 4096, 4097] }
steps:
  - device: online
  - for: { size: $band.sizes }
    steps:
      - let: { topic: "$(min(size, device.max_string))" }
      - let: { message: { topic: { pad: $ns/, to: $topic }, payload: { pad: m, to: $size } } }
      - device: { publish: $message }
      - broker: { expect: { publish: $message } }
        checks: section 3.3
---
name: message-in
title: A $band.name topic and payload reach the application whole
subject: device
tags: [buffers]
snapshot: false
matrix:
  band:
    short: { sizes: [15, 16, 17, 31, 32, 33, 63, 64, 65] }
    middling: { sizes: [127, 128, 129, 180, 255, 256, 257, 344, 511, 512, 513] }
    long: { sizes: [800, 1023, 1024, 1025, 2047, 2048, 2049, 4095, 4096, 4097] }
steps:
  - device: online
  - device: { subscribe: { filter: $ns/+ } }
  - broker: { expect: subscribe }
  - device: { expect: ok }
  - for: { size: $band.sizes }
    steps:
      - let: { topic: "$(min(size, device.max_string))" }
      - let: { message: { topic: { pad: $ns/, to: $topic }, payload: { pattern: $size } } }
      - broker: { publish: $message }
      - device: { expect: { any_of: [message, lost] } }
        as: told
        checks: section 3.3
      - skip: The client gave up on a message of this size, and said so.
        when: $(told.type != 'message')
      - assert: { told.topic: $message.topic, told.payload: $message.payload }
        checks: section 3.3
---
name: filter
title: A $band.name filter is sent whole
subject: device
tags: [buffers]
snapshot: false
matrix:
  band:
    short: { sizes: [15, 16, 17, 31, 32, 33, 63, 64, 65] }
    middling: { sizes: [127, 128, 129, 180, 255, 256, 257, 344, 511, 512, 513] }
    long: { sizes: [800, 1023, 1024, 1025, 2047, 2048, 2049, 4095, 4096, 4097] }
steps:
  - device: online
  - for: { size: $band.sizes }
    steps:
      - when: $(device.max_string == null or size <= device.max_string or size == band.sizes.0)
        steps:
          - let: { request: { filter: { pad: $ns/, to: $size } } }
          - device: { subscribe: $request }
          - broker: { expect: { subscribe: $request } }
            checks: section 3.8.3
          - device: { expect: ok }
          - when: $(has('unsubscribe'))
            steps:
              - device: { unsubscribe: $request }
              - broker: { expect: { unsubscribe: $request } }
                checks: section 3.10.3
              - device: { expect: ok }
---
name: properties
title: Each $band.name text and binary property goes whole $way
subject: device
tags: [buffers]
mqtt: 5
needs: properties
snapshot: false
matrix:
  way: [out, in, into-a-will]
  band:
    short: { sizes: [15, 16, 17, 31, 32, 33, 63, 64, 65] }
    middling: { sizes: [127, 128, 129, 180, 255, 256, 257, 344, 511, 512, 513] }
    long: { sizes: [800, 1023, 1024, 1025, 2047, 2048, 2049, 4095, 4096, 4097] }
steps:
  - device: online
    when: $(way != 'into-a-will')
  - for: { size: $band.sizes }
    steps:
      - when: $(device.max_string == null or size <= device.max_string or size == band.sizes.0)
        steps:
          - let:
              properties:
                content_type: { pad: t, to: $size }
                response_topic: { pad: $ns/, to: $size }
                correlation_data: { pattern: $size }
                user: [[{ pad: k, to: "$(min(size, 1025))" }, v], [k, { pad: v, to: $size }]]
          - when: $(way == 'out')
            steps:
              - device: { publish: { topic: $ns/a, properties: $properties } }
              - broker: { expect: { publish: { properties: $properties } } }
                checks: section 3.3.2.3
          - when: $(way == 'in')
            steps:
              - broker: { publish: { topic: $device.topic, properties: $properties } }
              - device: { expect: { any_of: [message, lost] } }
                as: told
                checks: section 3.3.2.3
              - skip: The client gave up on a message of this size, and said so.
                when: $(told.type != 'message')
              - assert: { told.properties: $properties }
                checks: section 3.3.2.3
          - when: $(way == 'into-a-will')
            steps:
              - device: { connect: { will: { topic: $ns/status, properties: $properties } } }
              - broker: { expect: { connect: { will: { properties: $properties } } } }
                checks: section 3.1.3.2
              - broker: reset
              - device: { expect: done }
---
name: reasons
title: A $band.name reason string and user property in an acknowledgement are read to their end
subject: device
tags: [buffers]
mqtt: 5
snapshot: false
matrix:
  band:
    short: { sizes: [15, 16, 17, 31, 32, 33, 63, 64, 65] }
    middling: { sizes: [127, 128, 129, 180, 255, 256, 257, 344, 511, 512, 513] }
    long: { sizes: [800, 1023, 1024, 1025, 2047, 2048, 2049, 4095, 4096, 4097] }
steps:
  - device: online
  - broker: { withhold: suback }
  - for: { size: $band.sizes }
    steps:
      - device: { subscribe: { filter: $ns/config } }
      - broker: { grant: { properties: { reason_string: { pad: r, to: $size }, user: [[k, { pad: v, to: $size }]] } } }
      - device: { expect: done }
        as: reply
      - skip: The client gave up on a packet of this size, and said so.
        when: $(reply.type == 'error' and reply.kind == 'lost')
      - assert: { reply.type: ok }
        checks: section 3.9.2.1
