# What a 5.0 broker announces in CONNACK, it offers; what it withholds there, it refuses.
name: qos-announced
title: A broker that announces no Maximum QoS below $qos takes a PUBLISH at QoS $qos
subject: broker
mqtt: 5
matrix: { qos: [1, 2] }
reference: { max_qos: 1 }
steps:
  - cam: connect
    as: connack
  - let: { announced: $connack.properties.maximum_qos }
  - assert: { announced: { any_of: [null, 0, 1] } }
    checks: section 3.2.2.3.4
  - when: $(announced == null or announced >= qos)
    steps:
      - cam: { send: { publish: { topic: $ns/a, qos: $qos } } }
        invalid: true
      - cam: { expect: { any_of: [puback, pubrec] } }
        checks: MQTT-3.2.2-9
---
name: subscribe-above
title: A broker without QoS 2 still accepts a subscription that asks for QoS $qos
subject: broker
mqtt: 5
lacks: qos2
reference: { max_qos: 0 }
matrix: { qos: [0, 1, 2] }
steps:
  - cam: connect
  - cam: { subscribe: { filter: $ns/a, qos: $qos } }
    answer: { code: { max: $qos } }
    checks: MQTT-3.2.2-10
---
name: publish-above
title: A PUBLISH above the Maximum QoS closes the connection
subject: broker
mqtt: 5
lacks: qos2
reference: { max_qos: 1 }
steps:
  - cam: connect
  - cam: { reject: { twin: { publish: { topic: $ns/a, qos: $broker.maximum_qos } }, with: { qos: 2 } } }
    as: end
    checks: MQTT-3.2.2-11
  - assert: { end.code: 0x9b }
    checks: section 3.2.2.3.4
    should: true
---
name: will-above
title: A will above the Maximum QoS is refused
subject: broker
mqtt: 5
lacks: qos2
reference: { max_qos: 1 }
steps:
  - cam:
      reject:
        twin: { connect: { will: { topic: $ns/status, payload: offline, qos: $broker.maximum_qos } } }
        with: { will: { qos: 2 } }
        violation: false
    as: end
    checks: MQTT-3.2.2-12
  - assert: { end.code: 0x9b }
    checks: section 3.2.2.3.4
    should: true
---
name: will-retained
title: A broker without retained messages refuses a retained will
subject: broker
mqtt: 5
lacks: retain
reference: { retain: false }
steps:
  - cam:
      reject:
        twin: { connect: { will: { topic: $ns/status, payload: offline } } }
        with: { will: { retain: true } }
        violation: false
    as: end
    checks: MQTT-3.2.2-13
  - assert: { end.code: 0x9a }
    checks: section 3.2.2.3.5
    should: true
---
name: publish-retained
title: A broker without retained messages closes on the retain flag
subject: broker
mqtt: 5
lacks: retain
reference: { retain: false }
steps:
  - cam: connect
  - cam: { reject: { twin: { publish: { topic: $ns/a, payload: online } }, with: { retain: true } } }
    as: end
    checks: MQTT-3.2.2-14
  - assert: { end.code: 0x9a }
    checks: section 3.2.2.3.5
    should: true
---
name: packet-size
title: A packet of the broker's Maximum Packet Size is taken, and one byte more is not
subject: broker
mqtt: 5
needs: packet_limit
reference: { max_packet_size: 1000 }
steps:
  - let: { limit: $broker.maximum_packet_size }
  - skip: The broker's limit is above 4 MiB.
    when: $(limit > 4194304)
  - let: { header: "$(if(limit <= 129, 2, if(limit <= 16386, 3, if(limit <= 2097155, 4, 5))))" }
  # The topic with its length, and the property length.
  - let: { room: $(limit - header - 2 - ns.length - 2 - 1) }
  - cam: connect
  - cam: { publish: { topic: $ns/a, payload: { pattern: $room } } }
  - cam: ping
    checks: section 3.2.2.3.6
  - cam: { reject: { twin: { publish: { topic: $ns/a } }, with: { payload: { pattern: $(room + 1) } } } }
    checks: MQTT-3.2.2-15
---
name: alias-above
title: A topic alias above the broker's maximum closes the connection
subject: broker
mqtt: 5
needs: topic_alias
steps:
  - let: { maximum: $broker.topic_alias_maximum }
  - skip: The broker takes every alias that can be written.
    when: $(maximum == 65535)
  - cam: connect
  - cam:
      reject:
        twin: { publish: { topic: $ns/a, properties: { topic_alias: $maximum } } }
        with: { properties: { topic_alias: $(maximum + 1) } }
    checks: MQTT-3.2.2-17
---
name: alias-unoffered
title: A broker that offers no topic aliases closes on one
subject: broker
mqtt: 5
lacks: topic_alias
reference: { topic_alias_maximum: 0 }
steps:
  - cam: connect
  - cam: { reject: { twin: { publish: { topic: $ns/a } }, with: { properties: { topic_alias: 1 } } } }
    checks: MQTT-3.2.2-18
---
name: subscription
title: A broker without $feature.name turns down a subscription that uses them
subject: broker
mqtt: 5
reference: { wildcards: false, shared: false, subscription_ids: false }
matrix:
  feature:
    wildcards: { code: 0xa2, asks: { filter: $ns/+ } }
    shared: { code: 0x9e, asks: { filter: $share/group/$ns/a } }
    subscription_ids: { code: 0xa1, asks: { filter: $ns/a, properties: { subscription_id: 1 } } }
steps:
  - skip: The broker has this feature.
    when: $(has(feature.name))
  - cam: connect
  - cam: { subscribe: $ns/plain }
  - cam: { send: { subscribe: $feature.asks } }
  # The text asks for DISCONNECT, but SUBACK has a code for the same purpose.
  - cam: { expect: { any_of: [{ suback: { code: $feature.code } }, close] } }
    checks: section 3.2.2.3
