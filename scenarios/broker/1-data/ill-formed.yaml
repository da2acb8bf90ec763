# Each kind of broken UTF-8, at the end of each string that a client can send. The strings of
# acknowledgements, DISCONNECT and AUTH are tested with those packets.
title: A $field.name with $flaw.name closes the connection
subject: broker
matrix:
  flaw:
    nul: { bytes: { hex: "00" } }
    inner-nul: { bytes: { hex: 00 61 } }
    lone-continuation: { bytes: { hex: "80" } }
    bad-continuation: { bytes: { hex: c3 28 } }
    cut-off: { bytes: { hex: e2 82 } }
    overlong-nul: { bytes: { hex: c0 80 } }
    overlong-2: { bytes: { hex: c1 bf } }
    overlong-3: { bytes: { hex: e0 9f bf } }
    overlong-4: { bytes: { hex: f0 8f bf bd } }
    first-surrogate: { bytes: { hex: ed a0 80 } }
    last-surrogate: { bytes: { hex: ed bf bf } }
    surrogate-pair: { bytes: { hex: ed a0 bd ed b3 b7 } }
    above-unicode: { bytes: { hex: f4 90 80 80 } }
    five-bytes: { bytes: { hex: f8 88 80 80 80 } }
    byte-ff: { bytes: { hex: ff } }
  field:
    client-id:
      twin: { connect: { clean: true } }
      with: { client_id: $(ns)$flaw.bytes }
      rule: MQTT-3.1.3-4
    will-topic:
      twin: { connect: { will: { topic: $ns/é, payload: offline } } }
      with: { will: { topic: $ns/$flaw.bytes } }
      rule: { 3.1.1: MQTT-3.1.3-10, 5: MQTT-3.1.3-11 }
    user-name:
      twin: { connect: { user: camé, password: secret } }
      with: { user: cam$flaw.bytes }
      rule: { 3.1.1: MQTT-3.1.3-11, 5: MQTT-3.1.3-12 }
    topic:
      twin: { publish: { topic: $ns/é } }
      with: { topic: $ns/$flaw.bytes }
      rule: MQTT-3.3.2-1
    filter:
      twin: { subscribe: { filter: $ns/é } }
      with: { filter: $ns/$flaw.bytes }
      rule: MQTT-3.8.3-1
    second-filter:
      twin: { subscribe: { filters: [$ns/a, $ns/é] } }
      with: { filters: [$ns/a, $ns/$flaw.bytes] }
      rule: MQTT-3.8.3-1
    unsubscribe-filter:
      twin: { unsubscribe: { filter: $ns/é } }
      with: { filter: $ns/$flaw.bytes }
      rule: MQTT-3.10.3-1
    connect-property-name:
      5:
        twin: { connect: { properties: { user: [[é, a]] } } }
        with: { properties: { user: [[$flaw.bytes, a]] } }
        rule: MQTT-1.5.7-1
    connect-property-value:
      5:
        twin: { connect: { properties: { user: [[a, é]] } } }
        with: { properties: { user: [[a, $flaw.bytes]] } }
        rule: MQTT-1.5.7-1
    will-content-type:
      5:
        twin: { connect: { will: { topic: $ns/status, properties: { content_type: é } } } }
        with: { will: { properties: { content_type: $flaw.bytes } } }
    will-response-topic:
      5:
        twin: { connect: { will: { topic: $ns/status, properties: { response_topic: $ns/é } } } }
        with: { will: { properties: { response_topic: $ns/$flaw.bytes } } }
    will-property-value:
      5:
        twin: { connect: { will: { topic: $ns/status, properties: { user: [[a, é]] } } } }
        with: { will: { properties: { user: [[a, $flaw.bytes]] } } }
        rule: MQTT-1.5.7-1
    content-type:
      5:
        twin: { publish: { topic: $ns/a, properties: { content_type: é } } }
        with: { properties: { content_type: $flaw.bytes } }
        rule: MQTT-3.3.2-19
    response-topic:
      5:
        twin: { publish: { topic: $ns/a, properties: { response_topic: $ns/é } } }
        with: { properties: { response_topic: $ns/$flaw.bytes } }
        rule: MQTT-3.3.2-13
    publish-property-name:
      5:
        twin: { publish: { topic: $ns/a, properties: { user: [[a, a], [é, a]] } } }
        with: { properties: { user: [[a, a], [$flaw.bytes, a]] } }
        rule: MQTT-1.5.7-1
    publish-property-value:
      5:
        twin: { publish: { topic: $ns/a, properties: { user: [[a, é]] } } }
        with: { properties: { user: [[a, $flaw.bytes]] } }
        rule: MQTT-1.5.7-1
    subscribe-property-name:
      5:
        twin: { subscribe: { filter: $ns/a, properties: { user: [[é, a]] } } }
        with: { properties: { user: [[$flaw.bytes, a]] } }
        rule: MQTT-1.5.7-1
    unsubscribe-property-value:
      5:
        twin: { unsubscribe: { filter: $ns/a, properties: { user: [[a, é]] } } }
        with: { properties: { user: [[a, $flaw.bytes]] } }
        rule: MQTT-1.5.7-1
let:
  no_nul: { 3.1.1: MQTT-1.5.3-2, 5: MQTT-1.5.4-2 }
  well_formed: { 3.1.1: MQTT-1.5.3-1, 5: MQTT-1.5.4-1 }
  rule: $(if(flaw.name == 'nul' or flaw.name == 'inner-nul', no_nul, well_formed))
steps:
  - skip: The broker checks logins, so it refuses any other user name.
    when: $(field.name == 'user-name' and not has('any_login'))
  - cam: connect
    when: $(not field.twin.connect)
  - cam: { reject: { twin: $field.twin, with: $field.with } }
    checks: [$rule, $field.rule]
