# A broker is most likely to explain itself when something is amiss. The client takes 32 bytes: 2 and a length of 30.
name: to-publish
title: The acknowledgement of a QoS $qos PUBLISH that is $topic.name stays within the client's Maximum Packet Size
subject: broker
mqtt: 5
matrix:
  topic: { unheard: { prefix: "" }, denied: { prefix: $rig.denied_topic, needs: denied_topic } }
  qos: [1, 2]
needs: [$topic.needs, qos$qos]
reference: { deny: [forbidden/] }
steps:
  - cam: { connect: { properties: { maximum_packet_size: 32 } } }
  - cam: { send: { publish: { topic: $topic.prefix$ns, payload: "1", qos: $qos } } }
  - cam: { expect: { any_of: [puback, pubrec, close] } }
    as: ack
  - skip: The broker closes rather than answer.
    when: $(ack.id == null)
  - assert: $(ack.properties.reason_string == null or ack.length <= 30)
    checks: "$(if(qos == 1, 'MQTT-3.4.2-2', 'MQTT-3.5.2-2'))"
  - assert: $(ack.properties.user == null or ack.length <= 30)
    checks: "$(if(qos == 1, 'MQTT-3.4.2-3', 'MQTT-3.5.2-3'))"
---
name: pubrel
title: The PUBREL for an id that is $id stays within the client's Maximum Packet Size
subject: broker
mqtt: 5
matrix: { id: [known, unknown] }
steps:
  - panel: { connect: { properties: { maximum_packet_size: 32 } } }
  - panel: { subscribe: { filter: $ns, qos: 2 } }
  - cam: connect
  - cam: { publish: { topic: $ns, payload: "1", qos: 2 } }
  - panel: { expect: publish }
    as: message
  - panel: { send: { pubrec: { id: "$(if(id == 'known', message.id, message.id % 65535 + 1))" } } }
  - panel: { expect: { any_of: [pubrel, close, { silence: 2s }] } }
    as: ack
  - skip: The broker sends no PUBREL for it.
    when: $(ack.id == null)
  - assert: $(ack.properties.reason_string == null or ack.length <= 30)
    checks: MQTT-3.6.2-2
  - assert: $(ack.properties.user == null or ack.length <= 30)
    checks: MQTT-3.6.2-3
---
name: pubcomp
title: The PUBCOMP for an id that is $id stays within the client's Maximum Packet Size
subject: broker
mqtt: 5
matrix: { id: [known, unknown] }
needs: qos2
steps:
  - cam: { connect: { properties: { maximum_packet_size: 32 } } }
  - when: $(id == 'known')
    steps:
      - cam: { send: { publish: { topic: $ns, payload: "1", qos: 2, id: 7 } } }
      - cam: { expect: pubrec }
  - cam: { send: { pubrel: { id: 7 } } }
  - cam: { expect: pubcomp }
    as: ack
  - assert: $(ack.properties.reason_string == null or ack.length <= 30)
    checks: MQTT-3.7.2-2
  - assert: $(ack.properties.user == null or ack.length <= 30)
    checks: MQTT-3.7.2-3
