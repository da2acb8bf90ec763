# The will is due when its delay has passed or the session has ended, whichever is first.
# A broker may count in whole seconds, so `after` is a second short of the timer.
name: waits
title: The will waits for its delay after $how
subject: broker
mqtt: 5
tags: [will]
matrix: { how: [reset, close, disconnect] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam:
      connect:
        properties: { session_expiry: 60 }
        will: { topic: $ns/status, payload: offline, properties: { will_delay: 2 } }
  - cam: ping
    as: alive
  - cam: reset
    when: $(how == 'reset')
  - cam: close
    when: $(how == 'close')
  - cam: { disconnect: { code: 0x04 } }
    when: $(how == 'disconnect')
  - panel: { receive: { payload: offline } }
    since: alive
    after: 900ms
    within: 2s
    checks: MQTT-3.1.2-8
---
name: no-session
title: The delay does not hold back the will of a session that ends with its connection
subject: broker
mqtt: 5
tags: [will]
matrix: { expiry: { absent: { seconds: null }, zero: { seconds: 0 } } }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam:
      connect:
        properties: { session_expiry: $expiry.seconds }
        will: { topic: $ns/status, payload: offline, properties: { will_delay: 60 } }
  - cam: reset
  - panel: { receive: { payload: offline } }
    checks: MQTT-3.1.2-8
---
name: session-expires
title: The will is published when the session expires before the delay
subject: broker
mqtt: 5
tags: [will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam:
      connect:
        properties: { session_expiry: 1 }
        will: { topic: $ns/status, payload: offline, properties: { will_delay: 60 } }
  - cam: reset
  - panel: { receive: { payload: offline } }
    within: 1s
    checks: MQTT-3.1.2-8
---
name: session-ended
title: The will is published when DISCONNECT 0x04 ends the session before the delay
subject: broker
mqtt: 5
tags: [will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam:
      connect:
        properties: { session_expiry: 60 }
        will: { topic: $ns/status, payload: offline, properties: { will_delay: 60 } }
  - cam: { disconnect: { code: 0x04, properties: { session_expiry: 0 } } }
  - panel: { receive: { payload: offline } }
    checks: MQTT-3.1.2-8
---
name: resumed
title: Resuming the session within the delay ($how) cancels the will
subject: broker
mqtt: 5
tags: [will]
matrix: { how: [reconnect, takeover] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/+ }
  - cam:
      connect:
        properties: { session_expiry: 60 }
        will: { topic: $ns/cam, payload: offline, properties: { will_delay: 2 } }
  - gate:
      connect:
        properties: { session_expiry: 60 }
        will: { topic: $ns/gate, payload: offline, properties: { will_delay: 2 } }
  - when: $(how == 'reconnect')
    steps:
      - cam: reset
      - panel: ping
  - again: { connect: { client_id: $(ns)cam, clean: false, properties: { session_expiry: 60 } } }
  # The gate leaves later with the same delay, so its will shows that the camera's would have been due.
  - gate: reset
  - panel: { receive: { payload: offline } }
    within: 2s
    as: first
  - assert: { first.topic: $ns/gate }
    checks: MQTT-3.1.3-9
  - panel: { receive: nothing }
    checks: MQTT-3.1.3-9
---
# The standard says both that the end of the session releases the will and that a new connection with the
# client id cancels it. Its notes on takeover favour the first, so the second only warns.
name: clean-start
title: A clean start within the delay ($how) ends the session and so releases the will
subject: broker
mqtt: 5
tags: [will]
matrix: { how: [reconnect, takeover] }
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam:
      connect:
        properties: { session_expiry: 60 }
        will: { topic: $ns/status, payload: offline, properties: { will_delay: 60 } }
  - when: $(how == 'reconnect')
    steps:
      - cam: reset
      - panel: ping
  - again: { connect: { client_id: $(ns)cam, clean: true } }
  - panel: { receive: { payload: offline } }
    checks: section 3.1.3.2.2
    should: true
---
name: once
title: A will published after its delay is not published again when the session ends
subject: broker
mqtt: 5
tags: [will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/status }
  - cam:
      connect:
        properties: { session_expiry: 60 }
        will: { topic: $ns/status, payload: offline, properties: { will_delay: 1 } }
  - cam: reset
  - panel: { receive: { payload: offline } }
    within: 1s
  - cam: { connect: { clean: true } }
  - panel: { receive: nothing }
    checks: MQTT-3.1.2-10
---
name: disconnect
title: A normal DISCONNECT discards a delayed will for good
subject: broker
mqtt: 5
tags: [will]
steps:
  - panel: connect
  - panel: { subscribe: $ns/+ }
  - cam:
      connect:
        properties: { session_expiry: 60 }
        will: { topic: $ns/cam, payload: offline, properties: { will_delay: 1 } }
  - gate:
      connect:
        properties: { session_expiry: 60 }
        will: { topic: $ns/gate, payload: offline, properties: { will_delay: 1 } }
  - cam: disconnect
  - gate: reset
  - panel: { receive: { payload: offline } }
    within: 1s
    as: first
  - assert: { first.topic: $ns/gate }
    checks: MQTT-3.14.4-3
  - panel: { receive: nothing }
    checks: MQTT-3.14.4-3
