name: one
title: UNSUBSCRIBE names the filter as it was subscribed to
subject: device
needs: unsubscribe
steps:
  - device: online
  - device: { subscribe: { filter: $ns/+/config } }
  - device: { expect: ok }
  - device: { unsubscribe: { filter: $ns/+/config } }
  - broker: { expect: { unsubscribe: { filters: [$ns/+/config] } } }
    checks: section 3.10.3
  - device: { expect: ok }
    checks: section 3.11
---
name: several
title: Several filters go in one UNSUBSCRIBE, one straight after another
subject: device
needs: [unsubscribe, multi_filter]
steps:
  - device: online
  - device: { subscribe: { filter: $ns/config } }
  - device: { expect: ok }
  - device: { unsubscribe: { filters: [$device.topic, $ns/config] } }
  - broker: { expect: { unsubscribe: { filters: [$device.topic, $ns/config] } } }
    checks: MQTT-3.10.3-1
  - device: { expect: ok }
    checks: section 3.11
---
name: late-message
title: A message that the broker had queued before the UNSUBACK is still acknowledged
subject: device
needs: unsubscribe
steps:
  - device: online
  - device: { unsubscribe: { filter: $device.topic } }
  - device: { expect: ok }
  - broker: { publish: { topic: $device.topic, payload: late, qos: 1 } }
    checks: MQTT-4.5.0-2
---
name: refused
title: The application is told of an UNSUBACK that refuses
subject: device
mqtt: 5
needs: unsubscribe
steps:
  - device: online
  - broker: { serve: false }
  - device: { unsubscribe: { filter: $device.topic } }
  - broker: { grant: { code: 0x87, properties: { reason_string: not yours } } }
  - device: { expect: error }
    checks: advice reports-refusal
