name: filter
title: A $packet.name with $flaw.name in its filter closes the connection
subject: broker
needs: wildcards
matrix:
  flaw:
    hash-not-last: { filter: "$ns/#/a", hash: true }
    hash-before-slash: { filter: "$ns/#/", hash: true }
    hash-first: { filter: "#/$ns", hash: true }
    hash-after-text: { filter: "$ns/a#", hash: true }
    hash-before-text: { filter: "$ns/#a", hash: true }
    two-hashes: { filter: "$ns/##", hash: true }
    plus-after-text: { filter: $ns/a+ }
    plus-before-text: { filter: $ns/+a }
    plus-inside-text: { filter: $ns/a+b/c }
    plus-in-first-level: { filter: +$ns/a }
    two-pluses: { filter: $ns/++ }
  packet:
    subscribe: { subscribe: { filter: "$ns/+/#" } }
    unsubscribe: { unsubscribe: { filter: "$ns/+/#" } }
let:
  hash_rule: { 3.1.1: MQTT-4.7.1-2, 5: MQTT-4.7.1-1 }
  plus_rule: { 3.1.1: MQTT-4.7.1-3, 5: MQTT-4.7.1-2 }
steps:
  - cam: connect
  - cam: { reject: { twin: $packet, with: { filter: $flaw.filter } } }
    checks: $(if(flaw.hash, hash_rule, plus_rule))
---
name: wildcard-in-name
title: A PUBLISH with $flaw.name in its topic closes the connection, and reaches no one
subject: broker
matrix:
  flaw: { a-plus: $ns/+, an-inner-plus: $ns/a+b, a-hash: "$ns/#", an-inner-hash: "$ns/a#b" }
let: { rule: { 3.1.1: MQTT-4.7.1-1, 5: MQTT-4.7.0-1 } }
steps:
  - panel: connect
  - panel: { subscribe: $ns/+ }
  - cam: connect
  - cam: { reject: { twin: { publish: { topic: $ns/a/b } }, with: { topic: $flaw } } }
    checks: $rule
  - panel: { receive: nothing }
    checks: $rule
---
name: empty-or-nul
title: A $packet.name whose topic $flaw.name closes the connection
subject: broker
matrix:
  flaw:
    is-empty: { topic: "", rule: MQTT-4.7.3-1 }
    has-a-nul: { topic: { join: [$ns/a, { hex: "00" }, /b] }, rule: MQTT-4.7.3-2 }
  packet:
    publish: { twin: { publish: { topic: $ns/a } }, with: { topic: $flaw.topic } }
    subscribe: { twin: { subscribe: { filter: $ns/a } }, with: { filter: $flaw.topic } }
    unsubscribe: { twin: { unsubscribe: { filter: $ns/a } }, with: { filter: $flaw.topic } }
steps:
  - cam: connect
  - cam: { reject: $packet }
    checks: $flaw.rule
