# The first round lets pools and tables grow to their size. A leak goes on in the second: 8 bytes each time is half
# of the smallest block of a heap.
name: messages
title: The heap does not shrink over hundreds of messages $way at QoS $qos
subject: device
tags: [wear]
needs: heap
matrix: { way: [out, in], qos: [0, 1, 2] }
snapshot: false
steps:
  - device: online
    as: cam
  - let: { batch: "$(if(min(cam.properties.receive_maximum, 10) < 10, 1, 10))" }
  - for: { count: [20, 200] }
    steps:
      - when: $(way == 'out')
        steps:
          - device: { publish: { topic: $ns/motion, payload: seen, qos: $qos, count: $count } }
          # One by one, so that a slow link has its time for each.
          - for: { n: 1..200 }
            steps:
              - broker: { expect: publish }
                when: $(n <= count)
          - device: { expect: ok }
      - for: { n: 1..200 }
        when: $(way == 'in')
        steps:
          - broker: { send: { publish: { topic: $device.topic, payload: snap, qos: $qos } } }
            when: $(n <= count)
          - for: { taken: 1..10 }
            when: $(n <= count and n % batch == 0)
            steps:
              - when: $(taken <= batch)
                steps:
                  - device: { expect: message }
                  - broker: { expect: { any_of: [puback, pubcomp] } }
                    when: $(qos > 0)
      - device: status
      - device: { expect: ok }
        as: status
      - let: { before: $status.heap }
        when: $(count == 20)
  - record: { heap_lost_bytes: $(before - status.heap) }
  - assert: $(before - status.heap < 200 * 8)
    checks: advice keeps-its-heap
---
name: reconnects
title: The heap does not shrink over 200 connections that are refused, reset or left
subject: device
tags: [wear]
needs: heap
snapshot: false
steps:
  - for: { n: 1..210 }
    steps:
      - device: connect
      - broker: { expect: connect }
        checks: advice reconnects
      - when: $(n % 3 == 0)
        steps:
          - broker: { send: { connack: { code: { 3.1.1: 3, 5: 0x88 } } } }
          - device: { expect: done }
          - broker: close
      - when: $(n % 3 != 0)
        steps:
          - broker: { send: connack }
          - device: { expect: ok }
            checks: advice reconnects
      # Inside a call, since not every client notices the end of an idle link.
      - when: $(n % 3 == 1)
        steps:
          - device: { subscribe: { filter: $ns/config } }
          - broker: { expect: subscribe }
          - broker: reset
          - device: { expect: lost }
      - when: $(n % 3 == 2)
        steps:
          - device: disconnect
          - broker: { expect: { any_of: [disconnect, close] } }
          - broker: close
          - device: { expect: done }
      - when: $(n == 9 or n == 210)
        steps:
          - device: status
          - device: { expect: ok }
            as: status
      - let: { before: $status.heap }
        when: $(n == 9)
  - record: { heap_lost_bytes: $(before - status.heap) }
  - assert: $(before - status.heap < 200 * 8)
    checks: advice keeps-its-heap
---
# For any client, also one that tells no heap. A board's stack has 4 to 10 sockets.
name: sockets
title: The 12th connection of one boot works, and takes a message
subject: device
tags: [wear]
snapshot: false
steps:
  - for: { n: 1..11 }
    steps:
      - device: connect
      - broker: accept
        checks: advice reconnects
      - device: { expect: ok }
      - broker: reset
      - device: { expect: lost }
  - device: online
    as: again
    checks: advice reconnects
  - when: $(again.type == 'connect')
    steps:
      - broker: { publish: { topic: $device.topic, payload: hello } }
      - device: { expect: { message: { payload: hello } } }
        checks: advice reconnects
