name: answered
title: An UNSUBSCRIBE that removes a subscription is answered, with its id
subject: broker
tags: [smoke]
steps:
  - cam: connect
  - cam: { subscribe: $ns/a }
  - cam: { send: { unsubscribe: { id: 0x1234, filter: $ns/a } } }
  - cam: { expect: unsuback }
    as: unsuback
    checks: MQTT-3.10.4-4
  - assert: { unsuback.id: 0x1234 }
    checks: { 3.1.1: MQTT-3.10.4-4, 5: MQTT-3.10.4-5 }
  - assert: { unsuback.codes: [0] }
    when: $(level == 5)
    checks: section 3.11.3
---
name: nothing-removed
title: An UNSUBSCRIBE from a filter that was $history is answered too
subject: broker
matrix: { history: [never-held, already-removed] }
steps:
  - cam: connect
  - when: $(history == 'already-removed')
    steps:
      - cam: { subscribe: $ns/a }
      - cam: { unsubscribe: $ns/a }
  - cam: { send: { unsubscribe: { id: 9, filter: $ns/a } } }
  - cam: { expect: { unsuback: { id: 9 } } }
    as: unsuback
    checks: MQTT-3.10.4-5
  # The standard has a code for this, but no rule that demands it.
  - assert: { unsuback.codes: [0x11] }
    when: $(level == 5)
    checks: section 3.11.3
    should: true
---
name: order
title: The code for the $held of three filters, the only one held, is in its place
subject: broker
mqtt: 5
matrix: { held: [first, second, third] }
steps:
  - cam: connect
  - cam: { unsubscribe: $ns/trial }
    answer: { codes: { length: 1 } }
    as: trial
  - skip: The broker gives the same code whether or not it removes a subscription.
    when: $(trial.code == 0)
  - cam: { subscribe: $ns/$held }
  - cam: { unsubscribe: [$ns/first, $ns/second, $ns/third] }
    answer: { codes: { length: 3 } }
    as: unsuback
    checks: MQTT-3.11.3-2
  - assert:
      unsuback.codes:
        - $(if(held == 'first', 0, trial.code))
        - $(if(held == 'second', 0, trial.code))
        - $(if(held == 'third', 0, trial.code))
    checks: MQTT-3.11.3-1
---
name: no-filter
title: An UNSUBSCRIBE without a filter closes the connection
subject: broker
steps:
  - cam: connect
  - cam: { reject: { twin: { unsubscribe: { filters: [$ns/a] } }, with: { filters: [] } } }
    checks: MQTT-3.10.3-2
---
name: no-room
title: UNSUBACK has no $property.name that takes it past the client's Maximum Packet Size
subject: broker
mqtt: 5
matrix:
  property:
    reason-string: { without: { reason_string: null }, rule: MQTT-3.11.2-1 }
    user-property: { without: { user: null }, rule: MQTT-3.11.2-2 }
steps:
  - cam: open
  - cam: { send: { connect: { properties: { maximum_packet_size: 24 } } } }
  - cam: { expect: { any_of: [connack, close] } }
    as: answer
  - skip: The broker takes no client with so small a limit.
    when: $(answer.type == 'close' or answer.code != 0)
  - cam: { send: { unsubscribe: { filter: $ns/never, properties: { user: [[note, { text: x, times: 30 }]] } } } }
  - cam:
      expect: { any_of: [{ unsuback: { length: { max: 22 } } }, { unsuback: { properties: $property.without } }] }
    checks: $property.rule
