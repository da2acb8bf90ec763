# A real broker stands behind the tap. `live` sees each message pass, so that `late` subscribes after it.
name: store
title: A retained message at QoS $qos waits for a later subscriber
subject: device
tags: [core, retained]
tap: true
matrix: { qos: [0, 1, 2] }
steps:
  - live: connect
  - live: { subscribe: $ns/status }
  - device: online
  - device: { publish: { topic: $ns/status, payload: armed, qos: $qos, retain: true } }
  - broker: { expect: { publish: { topic: $ns/status, payload: armed, retain: true } } }
    checks: section 3.3.1.3
  - device: { expect: ok }
  - live: { receive: { payload: armed } }
  - late: connect
  - late: { subscribe: $ns/status }
  - late: { receive: { payload: armed, retain: true } }
    checks: section 3.3.1.3
---
name: replace
title: A retained message replaces the one before, and a plain one does not
subject: device
tags: [core, retained]
tap: true
steps:
  - live: connect
  - live: { subscribe: $ns/status }
  - device: online
  - for:
      message:
        - { topic: $ns/status, payload: armed, retain: true }
        - { topic: $ns/status, payload: disarmed, retain: true }
        - { topic: $ns/status, payload: passing, retain: false }
    steps:
      - device: { publish: $message }
      - broker: { expect: { publish: $message } }
        checks: section 3.3.1.3
      - live: { receive: { payload: $message.payload } }
  - late: connect
  - late: { subscribe: $ns/status }
  - late: { receive: { payload: disarmed, retain: true } }
    checks: section 3.3.1.3
---
name: clear
title: An empty retained message at QoS $qos clears the topic
subject: device
tags: [core, retained]
tap: true
matrix: { qos: [0, 1, 2] }
steps:
  - live: connect
  - live: { subscribe: $ns/status }
  - live: { publish: { topic: $ns/status, payload: armed, retain: true } }
  - live: { receive: { payload: armed } }
  - device: online
  - device: { publish: { topic: $ns/status, payload: "", qos: $qos, retain: true } }
  - broker: { expect: { publish: { topic: $ns/status, payload: "", retain: true } } }
    checks: section 3.3.1.3
  - device: { expect: ok }
  - live: { receive: { payload: "" } }
  - late: connect
  - late: { subscribe: $ns/status }
  - late: { receive: nothing }
    checks: section 3.3.1.3
---
name: receive
title: The application gets a stored message on subscribing, and the empty one that clears it
subject: device
tags: [core, retained]
tap: true
steps:
  - panel: connect
  - panel: { publish: { topic: $ns/config, payload: night, qos: 1, retain: true } }
  - device: online
  - device: { subscribe: { filter: $ns/config } }
  - device: { expect: { message: { topic: $ns/config, payload: night } } }
    checks: section 3.3.1.3
  - panel: { publish: { topic: $ns/config, payload: "", qos: 1, retain: true } }
  - device: { expect: { message: { topic: $ns/config, payload: "" } } }
    checks: section 3.3.1.3
