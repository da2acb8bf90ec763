title: Nine bytes publish "ok" on a/b, and the subscriber gets the same nine
subject: broker
mqtt: 3.1.1
tags: [core, tour]
disturbing: true
steps:
  - panel: connect
  - panel: { subscribe: a/b }
  - cam: connect
  - cam: { send: { hex: 30 07 00 03 61 2f 62 6f 6b } }
  - panel: { receive: { flags: 0, length: 7, topic: a/b, payload: ok } }
    checks: section 3.3.3
