# Longer than the usual socket timeout of 5 s. A write that times out may have sent part of its packet.
title: After a stall of 7 s among many small messages, only whole packets or a close follow
subject: device
snapshot: false
let:
  message: { topic: $ns/motion, payload: { pattern: 211, seed: 9 } }
steps:
  - device: online
  - device: { publish: $message }
  - broker: { expect: publish }
  - broker: stall
  - device: { publish: { topic: $message.topic, payload: $message.payload, count: 1500 } }
  - wait: 7s
  - broker: resume
    as: resumed
  - device: { expect: done }
    as: first
  - skip: The client or its network held every message, so it felt no stall.
    when: $(first.type == 'ok' and first.at < resumed.at)
  # An application that tries again fills up any packet that was left unfinished.
  - device: { publish: { topic: $message.topic, payload: $message.payload, count: 2 } }
    invalid: true
  - device: { expect: done }
    as: second
  - when: $(second.type == 'ok')
    steps:
      - device: { subscribe: { filter: $ns/marker } }
        invalid: true
      - broker: { expect: { any_of: [subscribe, close] } }
        checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
  - broker: { collect: { publish: { payload: { not: $message.payload } }, for: 100ms } }
    as: torn
  - assert: { torn.length: 0 }
    checks: { 3.1.1: section 2.2.3, 5: section 2.1.4 }
