# Every property, and some ids that name none, in every packet of a client that may not carry it.
title: A $place.name with the property $property.name closes the connection
subject: broker
needs: $place.needs
mqtt: 5
matrix:
  property:
    payload_format: { list: { payload_format: 0 }, publish: true, will: true }
    message_expiry: { list: { message_expiry: 60 }, publish: true, will: true }
    content_type: { list: { content_type: a }, publish: true, will: true }
    response_topic: { list: { response_topic: $ns/a }, publish: true, will: true }
    correlation_data: { list: { correlation_data: a }, publish: true, will: true }
    subscription_id: { list: { subscription_id: 1 }, publish: true, subscribe: true }
    session_expiry: { list: { session_expiry: 0 }, connect: true, disconnect: true }
    assigned_client_id: { list: { assigned_client_id: a } }
    server_keepalive: { list: { server_keepalive: 60 } }
    auth_method: { list: { auth_method: a }, connect: true }
    auth_data: { list: { auth_data: a }, connect: true }
    request_problem_info: { list: { request_problem_info: 1 }, connect: true }
    will_delay: { list: { will_delay: 0 }, will: true }
    request_response_info: { list: { request_response_info: 0 }, connect: true }
    response_info: { list: { response_info: a } }
    server_reference: { list: { server_reference: a }, disconnect: true }
    reason_string: { list: { reason_string: a }, ack: true, disconnect: true }
    receive_maximum: { list: { receive_maximum: 10 }, connect: true }
    topic_alias_maximum: { list: { topic_alias_maximum: 0 }, connect: true }
    topic_alias: { list: { topic_alias: 1 }, publish: true }
    maximum_qos: { list: { maximum_qos: 1 } }
    retain_available: { list: { retain_available: 1 } }
    maximum_packet_size: { list: { maximum_packet_size: 1000 }, connect: true }
    wildcards_available: { list: { wildcards_available: 1 } }
    subscription_ids_available: { list: { subscription_ids_available: 1 } }
    shared_available: { list: { shared_available: 1 } }
    id-0: { list: { raw: { hex: 00 00 } } }
    id-4: { list: { raw: { hex: 04 00 } } }
    id-43: { list: { raw: { hex: 2b 00 } } }
    id-129: { list: { raw: { hex: 81 01 00 } } }
  place:
    connect: { allowed: $property.connect, twin: connect }
    will: { allowed: $property.will, twin: { connect: { will: { topic: $ns/status } } } }
    publish: { allowed: $property.publish, twin: { publish: { topic: $ns/a } } }
    subscribe: { allowed: $property.subscribe, twin: { subscribe: { filter: $ns/a } } }
    unsubscribe: { twin: { unsubscribe: { filter: $ns/a } } }
    puback: { allowed: $property.ack, qos: 1 }
    pubrec: { allowed: $property.ack, qos: 2 }
    pubrel: { allowed: $property.ack, needs: qos2 }
    pubcomp: { allowed: $property.ack, qos: 2 }
    disconnect: { allowed: $property.disconnect }
when: $(not place.allowed)
let:
  in_packet: { properties: $property.list }
  in_will: { will: $in_packet }
  note: { user: [[a, b]] }
steps:
  - when: $place.twin
    steps:
      - cam: connect
        when: $(place.name != 'connect' and place.name != 'will')
      - cam: { reject: { twin: $place.twin, with: "$(if(place.name == 'will', in_will, in_packet))" } }
        checks: section 2.2.2.2

  # Two exchanges reach the point where the acknowledgement is due. The first gets a valid one.
  - when: $(place.name == 'pubrel')
    steps:
      - skip: The broker takes only one QoS 2 message at a time.
        when: $(level == 5 and broker.receive_maximum == 1)
      - cam: connect
      - cam: { send: [{ publish: { id: 1, topic: $ns/a, qos: 2 } }, { publish: { id: 2, topic: $ns/a, qos: 2 } }] }
      - cam: { expect: { all_of: [pubrec, pubrec] } }
      - cam: { reject: { twin: { pubrel: { id: 1, properties: $note } }, with: { id: 2, properties: $property.list } } }
        checks: section 2.2.2.2
  - when: $place.qos
    steps:
      - cam: connect
      - cam: { subscribe: { filter: $ns/a, qos: $place.qos } }
      - panel: connect
      - panel: { publish: { topic: $ns/a, qos: $place.qos } }
      - cam: { expect: publish }
        as: first
      - panel: { publish: { topic: $ns/a, qos: $place.qos } }
      - cam: { expect: publish }
        as: second
      - let: { good: { id: $first.id, properties: $note }, bad: { id: $second.id, properties: $property.list } }
      - cam: { reject: { twin: { puback: $good }, with: $bad } }
        when: $(place.name == 'puback')
        checks: section 2.2.2.2
      - cam: { reject: { twin: { pubrec: $good }, with: $bad } }
        when: $(place.name == 'pubrec')
        checks: section 2.2.2.2
      - when: $(place.name == 'pubcomp')
        steps:
          - cam: { send: [{ pubrec: { id: $first.id } }, { pubrec: { id: $second.id } }] }
          - cam: { expect: { all_of: [pubrel, pubrel] } }
          - cam: { reject: { twin: { pubcomp: $good }, with: $bad } }
            checks: section 2.2.2.2

  # Any DISCONNECT leads to a close, so the broker shows that it saw the fault by an error code or by the will.
  - when: $(place.name == 'disconnect')
    steps:
      - panel: connect
      - panel: { subscribe: $ns/status }
      - twin: { connect: { will: { topic: $ns/status, payload: twin } } }
      - twin: { disconnect: { properties: $note } }
      - gate: { connect: { will: { topic: $ns/status, payload: gate } } }
      - gate: reset
      - panel: { receive: { payload: gate } }
      - cam: { connect: { will: { topic: $ns/status, payload: cam } } }
      - cam: { send: { disconnect: $in_packet } }
      - cam: { expect: close }
        as: end
        checks: section 2.2.2.2
      - panel: { receive: { payload: cam } }
        when: $(not end.code)
        checks: [section 2.2.2.2, MQTT-4.13.1-1]
