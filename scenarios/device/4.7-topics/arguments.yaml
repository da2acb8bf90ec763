# The application asks for what the standard forbids. A client that passes it on earns a warning, for which the
# monitor names the statement.
name: publish
title: The client should refuse to publish with $flaw.name
subject: device
matrix:
  flaw:
    a-plus: { fields: { topic: $ns/+ } }
    a-hash: { fields: { topic: $ns/# } }
    no-topic: { fields: { topic: "" } }
    u0000: { fields: { topic: { join: [$ns/, { hex: "00" }] } } }
    ill-formed-utf8: { fields: { topic: { join: [$ns/, { hex: c0 af }] } } }
    qos-3: { fields: { topic: $ns/motion, qos: 3 } }
steps:
  - device: online
  - device: { publish: $flaw.fields }
    invalid: true
  - device: { expect: done }
    as: reply
  - broker: { expect: publish }
    when: $(reply.type == 'ok')
  - assert: { reply.type: error }
    checks: advice refuses-invalid-argument
---
name: subscribe
title: The client should refuse to subscribe with $flaw.name
subject: device
matrix:
  flaw:
    a-hash-in-the-middle: { fields: { filter: $ns/#/motion } }
    a-hash-in-a-level: { fields: { filter: $ns/yard# } }
    a-plus-in-a-level: { fields: { filter: $ns/yard+ } }
    no-filter: { fields: { filter: "" } }
    u0000: { fields: { filter: { join: [$ns/, { hex: "00" }] } } }
    qos-3: { fields: { filter: $ns/config, qos: 3 } }
steps:
  - device: online
  - device: { subscribe: $flaw.fields }
    invalid: true
  - device: { expect: done }
    as: reply
  - broker: { expect: subscribe }
    when: $(reply.type == 'ok')
  - assert: { reply.type: error }
    checks: advice refuses-invalid-argument
---
name: publish-properties
title: The client should refuse to publish with $flaw.name
subject: device
mqtt: 5
needs: properties
matrix:
  flaw:
    a-wildcard-response-topic: { properties: { response_topic: $ns/+ } }
    alias-0: { properties: { topic_alias: 0 } }
    a-subscription-id: { properties: { subscription_id: 1 } }
steps:
  - device: connect
  - broker: { accept: { properties: { topic_alias_maximum: 2 } } }
  - device: { expect: ok }
  - device: { publish: { topic: $ns/motion, properties: $flaw.properties } }
    invalid: true
  - device: { expect: done }
    as: reply
  - broker: { expect: publish }
    when: $(reply.type == 'ok')
  - assert: { reply.type: error }
    checks: advice refuses-invalid-argument
---
name: shared
title: The client should refuse a shared subscription with $flaw.name
subject: device
mqtt: 5
matrix:
  flaw:
    no-name: { fields: { filter: $share//$ns } }
    a-wildcard-name: { fields: { filter: $share/+/$ns } }
    no-filter: { fields: { filter: $share/cams } }
    no-local: { fields: { filter: $share/cams/$ns, no_local: true } }
steps:
  - device: online
  - device: { subscribe: $flaw.fields }
    invalid: true
  - device: { expect: done }
    as: reply
  - broker: { expect: subscribe }
    when: $(reply.type == 'ok')
  - assert: { reply.type: error }
    checks: advice refuses-invalid-argument
