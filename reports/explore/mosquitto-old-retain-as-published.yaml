# Found by mqtt-hil explore --seed 4, in session 467: PUBLISH with another retain
title: A delivered message has the retain flag that its subscription calls for
subject: broker
mqtt: 5
tags: explored
snapshot: false
steps:
  - panel: connect
  - panel: { subscribe: { filter: $ns/a, qos: 2, retain_as_published: true } }
  - panel: { subscribe: { filter: $ns/a, qos: 2 } }
  - cam: connect
  - wait: 300ms
  - cam: { publish: { topic: $ns/a, payload: m1, qos: 1, retain: true } }
  - panel: { receive: { topic: $ns/a, payload: m1, qos: 1, retain: false, dup: false } }
    checks: section 3.3.1.3
