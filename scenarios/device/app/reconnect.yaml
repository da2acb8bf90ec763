name: resubscribe
title: The application subscribes again when the broker has lost its session
subject: device
mode: [agent, release]
tags: [tour, smoke]
steps:
  - skip: The application subscribes to nothing.
    when: $(not has('agent') and not has('subscribes'))
  - device: app
  - broker: accept
  - broker: serve
  - broker: { await: subscribe }
    as: first
  - broker: { publish: { topic: $ns/unasked, qos: 1 } }
  - broker: reset
  - broker: { accept: { session_present: false } }
    checks: advice reconnects
  - broker: { await: { subscribe: { filters: { contains: { filter: $first.filter } } } } }
    checks: advice resubscribes
