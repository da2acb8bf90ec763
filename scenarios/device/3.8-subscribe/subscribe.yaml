name: qos
title: SUBSCRIBE asks for QoS $qos
subject: device
matrix: { qos: [0, 1, 2] }
steps:
  - device: online
  - device: { subscribe: { filter: $ns/+/config/#, qos: $qos } }
  - broker: { expect: { subscribe: { filters: [{ filter: $ns/+/config/#, qos: $qos }] } } }
    checks: section 3.8.3
  - device: { expect: ok }
---
name: several
title: Several filters go in one SUBSCRIBE, each with its QoS
subject: device
needs: multi_filter
let:
  filters: [{ filter: $ns/config, qos: 1 }, { filter: "#", qos: 0 }, { filter: +, qos: 1 }]
steps:
  - device: online
  - device: { subscribe: { filters: $filters } }
  - broker: { expect: { subscribe: { filters: $filters } } }
    checks: section 3.8.3
  - device: { expect: ok }
    checks: section 3.9.3
---
name: options
title: The subscription option $option.name has its own bits
subject: device
mqtt: 5
needs: properties
matrix:
  option:
    no-local: { byte: 0x05, no_local: true, as_published: false, handling: 0 }
    retain-as-published: { byte: 0x09, no_local: false, as_published: true, handling: 0 }
    retained-if-new: { byte: 0x11, no_local: false, as_published: false, handling: 1 }
    no-retained: { byte: 0x21, no_local: false, as_published: false, handling: 2 }
steps:
  - device: online
  - device:
      subscribe:
        filter: $ns/config
        qos: 1
        no_local: $option.no_local
        retain_as_published: $option.as_published
        retain_handling: $option.handling
  - broker: { expect: { subscribe: { options: $option.byte } } }
    checks: section 3.8.3.1
---
name: identifier
title: The subscription identifier $id is sent, and comes back to the application
subject: device
mqtt: 5
needs: properties
matrix: { id: [1, 128, 268435455] }
let:
  properties: { subscription_id: $id }
steps:
  - device: online
  - device: { subscribe: { filter: $ns/config, properties: $properties } }
  - broker: { expect: { subscribe: { properties: $properties } } }
    checks: section 3.8.2.1.2
  - device: { expect: ok }
  - broker: { publish: { topic: $ns/config, properties: $properties } }
  - device: { expect: { message: { properties: $properties } } }
    checks: section 3.3.2.3.8
  # A client that reuses one set of properties would now send the identifier back.
  - device: { publish: { topic: $ns/answer } }
  - broker: { expect: { publish: { properties: { subscription_id: null } } } }
    checks: MQTT-3.3.4-6
---
name: shared
title: A shared subscription is sent as given, and its messages arrive
subject: device
mqtt: 5
steps:
  - device: online
  - device: { subscribe: { filter: $share/cams/$ns/jobs/+ } }
  - broker: { expect: { subscribe: { filter: $share/cams/$ns/jobs/+ } } }
    checks: section 4.8.2
  - device: { expect: ok }
  - broker: { publish: { topic: $ns/jobs/1, payload: snap } }
  - device: { expect: { message: { topic: $ns/jobs/1 } } }
    checks: section 4.8.2
