name: repeated-in-connect
title: A CONNECT with $property.name twice is refused
subject: broker
mqtt: 5
# A first value of 0 or none catches a broker that takes the default for "not seen yet".
matrix:
  property:
    session_expiry: { once: { session_expiry: 0 }, twice: { session_expiry: [0, 1] } }
    receive_maximum: { once: { receive_maximum: 65535 }, twice: { receive_maximum: [65535, 65535] } }
    maximum_packet_size: { once: { maximum_packet_size: 1000 }, twice: { maximum_packet_size: [1000, 1000] } }
    topic_alias_maximum: { once: { topic_alias_maximum: 0 }, twice: { topic_alias_maximum: [0, 1] } }
    request_response_info: { once: { request_response_info: 0 }, twice: { request_response_info: [0, 0] } }
    request_problem_info: { once: { request_problem_info: 1 }, twice: { request_problem_info: [1, 1] } }
    session_expiry-apart:
      once: { session_expiry: 0, receive_maximum: 10 }
      twice: { raw: { hex: 11 00 00 00 00 } }
steps:
  - cam: { reject: { twin: { connect: { properties: $property.once } }, with: { properties: $property.twice } } }
    checks: section 3.1.2.11
---
name: repeated-in-will
title: A will with $property.name twice is refused
subject: broker
mqtt: 5
matrix:
  property:
    will_delay: { once: { will_delay: 0 }, twice: { will_delay: [0, 0] } }
    payload_format: { once: { payload_format: 0 }, twice: { payload_format: [0, 1] } }
    message_expiry: { once: { message_expiry: 60 }, twice: { message_expiry: [60, 60] } }
    content_type: { once: { content_type: "" }, twice: { content_type: ["", a] } }
    response_topic: { once: { response_topic: $ns/a }, twice: { response_topic: [$ns/a, $ns/a] } }
    correlation_data: { once: { correlation_data: "" }, twice: { correlation_data: ["", a] } }
steps:
  - cam:
      reject:
        twin: { connect: { will: { topic: $ns/status, payload: offline, properties: $property.once } } }
        with: { will: { properties: $property.twice } }
    checks: section 3.1.3.2
---
name: repeated-in-publish
title: A PUBLISH with $property.name twice closes the connection
subject: broker
mqtt: 5
# The standard calls the repetition an error for all but the first two.
matrix:
  property:
    payload_format: { once: { payload_format: 0 }, twice: { payload_format: [0, 1] }, unstated: true }
    message_expiry: { once: { message_expiry: 60 }, twice: { message_expiry: [60, 60] }, unstated: true }
    content_type: { once: { content_type: "" }, twice: { content_type: ["", a] } }
    response_topic: { once: { response_topic: $ns/a }, twice: { response_topic: [$ns/a, $ns/a] } }
    correlation_data: { once: { correlation_data: "" }, twice: { correlation_data: ["", a] } }
    topic_alias: { once: { topic_alias: 1 }, twice: { topic_alias: [1, 1] }, needs: topic_alias }
needs: $property.needs
steps:
  - cam: connect
  - cam:
      reject:
        twin: { publish: { topic: $ns/a, properties: $property.once } }
        with: { properties: $property.twice }
        violation: $(not property.unstated)
    checks: section 3.3.2.3
    should: $property.unstated
---
name: repeated-in-subscribe
title: A SUBSCRIBE with two subscription identifiers closes the connection
subject: broker
mqtt: 5
needs: subscription_ids
steps:
  - cam: connect
  - cam:
      reject:
        twin: { subscribe: { filter: $ns/a, properties: { subscription_id: 1 } } }
        with: { properties: { subscription_id: [1, 2] } }
    checks: section 3.8.2.1.2
---
name: repeated-user
title: User properties may be repeated in any request, under the same name too
subject: broker
mqtt: 5
let: { pairs: { user: [[a, "1"], [a, "1"], [b, "2"], ["", ""]] } }
steps:
  - cam: { connect: { properties: $pairs, will: { topic: $ns/status, properties: $pairs } } }
    checks: section 3.1.2.11.8
  - cam: { subscribe: { filter: $ns/a, properties: $pairs } }
    checks: section 3.8.2.1.3
  - cam: { unsubscribe: { filter: $ns/a, properties: $pairs } }
    checks: section 3.10.2.1.2
---
name: in-range
title: A CONNECT with the $end.name value of each property is accepted
subject: broker
mqtt: 5
matrix:
  end:
    lowest: { session_expiry: 0, receive_maximum: 1, topic_alias_maximum: 0, request_response_info: 0, request_problem_info: 0 }
    highest:
      request_problem_info: 1
      request_response_info: 1
      topic_alias_maximum: 65535
      maximum_packet_size: 4294967295
      receive_maximum: 65535
      session_expiry: 4294967295
steps:
  - cam: { connect: { properties: $end } }
    checks: section 3.1.2.11
  - cam: { subscribe: $ns/a }
  - cam: { publish: { topic: $ns/a, payload: works } }
  - cam: { receive: { payload: works } }
    checks: section 3.1.2.11
---
name: out-of-range
title: A CONNECT with $property.name is refused
subject: broker
mqtt: 5
matrix:
  property:
    receive_maximum-0: { good: { receive_maximum: 1 }, bad: { receive_maximum: 0 } }
    maximum_packet_size-0: { good: { maximum_packet_size: 1000 }, bad: { maximum_packet_size: 0 } }
    request_response_info-2: { good: { request_response_info: 1 }, bad: { request_response_info: 2 } }
    request_response_info-255: { good: { request_response_info: 1 }, bad: { request_response_info: 255 } }
    request_problem_info-2: { good: { request_problem_info: 1 }, bad: { request_problem_info: 2 } }
    request_problem_info-255: { good: { request_problem_info: 1 }, bad: { request_problem_info: 255 } }
steps:
  - cam: { reject: { twin: { connect: { properties: $property.good } }, with: { properties: $property.bad } } }
    checks: section 3.1.2.11
---
# The standard defines two values, but does not call a third an error.
name: payload-format
title: A $place.name with payload format $format is refused
subject: broker
mqtt: 5
matrix:
  format: [2, 255]
  place:
    will:
      twin: { connect: { will: { topic: $ns/a, properties: { payload_format: 1 } } } }
      with: { will: { properties: { payload_format: $format } } }
      rule: section 3.1.3.2.3
    publish:
      twin: { publish: { topic: $ns/a, properties: { payload_format: 1 } } }
      with: { properties: { payload_format: $format } }
      rule: section 3.3.2.3.2
steps:
  - cam: connect
    when: $(place.name == 'publish')
  - cam: { reject: { twin: $place.twin, with: $place.with, violation: false } }
    checks: $place.rule
    should: true
---
name: cut-off
title: A $place.name whose properties end inside $flaw.name is refused
subject: broker
mqtt: 5
matrix:
  flaw:
    an-id: { raw: { hex: "26" } }
    a-length: { raw: { hex: 26 00 } }
    a-name: { raw: { hex: 26 00 02 61 } }
    a-pair: { raw: { hex: 26 00 01 61 } }
    a-value: { raw: { hex: 26 00 01 61 00 02 62 } }
  place:
    connect: { twin: connect, with: { properties: $flaw } }
    will: { twin: { connect: { will: { topic: $ns/a } } }, with: { will: { properties: $flaw } } }
    publish: { twin: { publish: { topic: $ns/a, payload: { hex: 00 00 00 00 } } }, with: { properties: $flaw } }
    subscribe: { twin: { subscribe: { filter: $ns/a } }, with: { properties: $flaw } }
    unsubscribe: { twin: { unsubscribe: { filter: $ns/a } }, with: { properties: $flaw } }
steps:
  - cam: connect
    when: $(place.name != 'connect' and place.name != 'will')
  - cam: { reject: { twin: $place.twin, with: $place.with } }
    checks: section 2.2.2.2
---
name: length
title: A $packet.name whose property length is $flaw.name is refused
subject: broker
mqtt: 5
matrix:
  packet:
    connect: connect
    publish: { publish: { topic: $ns/a } }
    subscribe: { subscribe: { filter: $ns/a } }
    unsubscribe: { unsubscribe: { filter: $ns/a } }
  flaw:
    missing: { with: { properties: null }, rule: MQTT-2.2.2-1 }
    past-the-end: { with: { properties_length: 127 }, rule: section 2.2.2.1 }
    largest: { with: { properties_length: 268435455 }, rule: section 2.2.2.1 }
    five-bytes: { with: { properties_length: 268435456 }, rule: section 1.5.5 }
steps:
  - cam: connect
    when: $(packet.name != 'connect')
  - cam: { reject: { twin: $packet, with: $flaw.with } }
    checks: $flaw.rule
