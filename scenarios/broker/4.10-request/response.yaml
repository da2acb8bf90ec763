name: round-trip
title: A QoS $qos request to a $responder responder is answered on its response topic
subject: broker
mqtt: 5
matrix: { qos: [0, 1], responder: [plain, shared] }
let: { shared: $share/cams/$ns/snap, plain: $ns/snap }
steps:
  - cam: connect
  - cam: { subscribe: { filter: "$(if(responder == 'shared', shared, plain))", qos: $qos } }
  - panel: connect
  - panel: { subscribe: { filter: $ns/reply, qos: $qos } }
  - panel:
      publish:
        topic: $ns/snap
        qos: $qos
        properties: { response_topic: $ns/reply, correlation_data: { hex: 00 ff 01 } }
  - cam: { receive: { properties: { response_topic: $ns/reply, correlation_data: { hex: 00 ff 01 } } } }
    as: request
    checks: section 4.10
  - cam:
      publish:
        topic: $request.properties.response_topic
        payload: picture
        qos: $qos
        properties: { correlation_data: $request.properties.correlation_data }
  - panel: { receive: { payload: picture, properties: { correlation_data: { hex: 00 ff 01 }, response_topic: null } } }
    checks: section 4.10
---
name: information
title: Response Information, where a broker gives it, is fit to begin a topic
subject: broker
mqtt: 5
steps:
  - panel: { connect: { properties: { request_response_info: 1 } } }
    as: connack
  - skip: The broker gives no Response Information.
    when: $(connack.properties.response_info == null)
  - assert: { connack.properties.response_info: { not: { matches: "[+#]" } } }
    checks: advice response-information-usable
