# What the other cases take for granted. Where a part of it does not work, this case says so, and they are skipped.
title: A client connects, pings, subscribes, gets a message and connects again
subject: broker
snapshot: false
steps:
  - cam: connect
  - cam: ping
    checks: MQTT-3.12.4-1
  # A broker may close on a subscription that it forbids, but may not leave it unanswered.
  - cam: { send: { subscribe: { filter: $ns/a } } }
  - cam: { expect: { any_of: [suback, close, { silence: 5s }] } }
    as: answer
  - assert: { answer.type: suback }
    when: $(answer.type != 'close')
    checks: MQTT-3.8.4-1
  - cam: { publish: { topic: $ns/a, payload: hello } }
  - cam: { receive: { payload: hello } }
  - cam: disconnect
  - cam: connect
