name: well-formed
title: Strings with $character.name pass through unchanged
subject: broker
# The ends of each range that UTF-8 encodes differently, less controls and non-characters.
matrix:
  character:
    U+0020: { bytes: { hex: "20" } }
    U+007E: { bytes: { hex: 7e } }
    U+00A0: { bytes: { hex: c2 a0 } }
    U+07FF: { bytes: { hex: df bf } }
    U+0800: { bytes: { hex: e0 a0 80 } }
    U+D7FF: { bytes: { hex: ed 9f bf } }
    U+E000: { bytes: { hex: ee 80 80 } }
    U+FFFD: { bytes: { hex: ef bf bd } }
    U+10000: { bytes: { hex: f0 90 80 80 } }
    U+10FFFD: { bytes: { hex: f4 8f bf bd } }
let:
  word: a$character.bytes
  message:
    topic: $ns/$word
    properties: { content_type: $word, response_topic: $ns/$word, user: [[$word, $word]] }
  rule: { 3.1.1: section 1.5.3, 5: section 1.5.4 }
steps:
  - cam: connect
  - cam: { subscribe: $ns/$word }
    checks: $rule
  - cam: { publish: $message }
  - cam: { receive: $message }
    checks: $rule
---
name: bom
title: A byte order mark at the $place.name of a topic is part of it
subject: broker
matrix:
  place:
    start: { topic: "\uFEFF$ns/a" }
    level-start: { topic: "$ns/\uFEFFa" }
    end: { topic: "$ns/a\uFEFF" }
let: { rule: { 3.1.1: MQTT-1.5.3-3, 5: MQTT-1.5.4-3 } }
steps:
  - plain: connect
  - plain: { subscribe: $ns/a }
  - marked: connect
  - marked: { subscribe: $place.topic }
  - cam: connect
  - cam: { publish: { topic: $place.topic, payload: marked } }
  - marked: { receive: { topic: $place.topic, payload: marked } }
    checks: $rule
  - plain: { receive: nothing }
    checks: $rule
  - cam: { publish: { topic: $ns/a, payload: plain } }
  - plain: { receive: { payload: plain } }
  - marked: { receive: nothing }
    checks: $rule
---
name: bom-in-properties
title: A byte order mark at the start of a property is forwarded
subject: broker
mqtt: 5
let: { marked: { content_type: "\uFEFFtext/plain", user: [["\uFEFFname", "\uFEFF"]] } }
steps:
  - cam: connect
  - cam: { subscribe: $ns/a }
  - cam: { publish: { topic: $ns/a, properties: $marked } }
  - cam: receive
    as: message
  - assert: { message.properties: $marked }
    checks: MQTT-1.5.4-3
---
name: length
title: Properties of $size bytes each pass through unchanged
subject: broker
mqtt: 5
matrix: { size: [0, 1, 255, 256, 32767, 32768, 65535] }
let:
  word: { text: w, times: $size }
  properties: { content_type: $word, correlation_data: { pattern: $size }, user: [[$word, $word]] }
steps:
  - cam: connect
  - cam: { subscribe: $ns/a }
  - cam: { publish: { topic: $ns/a, payload: after, properties: $properties } }
  - cam: { receive: { payload: after, properties: $properties } }
    checks: section 1.5
---
name: binary
title: Payloads and binary properties are not held to UTF-8
subject: broker
let:
  bytes: { hex: 00 ff c0 80 ed a0 80 ef bb bf e2 82 }
  message: { topic: $ns/a, payload: $bytes, properties: { correlation_data: $bytes } }
steps:
  - cam: connect
  - cam: { subscribe: $ns/a }
  - cam: { publish: $message }
  - cam: { receive: $message }
    checks: section 3.3.3
---
name: overrun
title: A $packet.name whose string is declared longer than the packet closes the connection
subject: broker
matrix:
  declared:
    one-more: { length: { hex: 00 0f } }
    longest: { length: { hex: ff ff } }
  # Each is given a string of 14 bytes, and nothing after it.
  packet:
    publish: { twin: { publish: { topic: $ns/a } }, head: { hex: 30 10 } }
    subscribe:
      twin: { subscribe: { filter: $ns/a } }
      head: { 3.1.1: { hex: 82 12 00 09 }, 5: { hex: 82 13 00 09 00 } }
    unsubscribe:
      twin: { unsubscribe: { filter: $ns/a } }
      head: { 3.1.1: { hex: a2 12 00 09 }, 5: { hex: a2 13 00 09 00 } }
steps:
  - cam: connect
  - cam: { reject: { twin: $packet.twin, bad: { join: [$packet.head, $declared.length, $ns/a] } } }
    checks: { 3.1.1: section 1.5.3, 5: section 1.5.4 }
