# Two exchanges are brought to the point where this acknowledgement is due. The first gets a valid one.
title: A $ack.name with $flaw.name closes the connection
subject: broker
needs: qos$ack.qos
matrix:
  ack:
    puback: { qos: 1, section: section 3.4, code_rule: { 5: MQTT-3.4.2-1 } }
    pubrec: { qos: 2, section: section 3.5, code_rule: { 5: MQTT-3.5.2-1 } }
    pubrel: { qos: 2, section: section 3.6, code_rule: { 5: MQTT-3.6.2-1 }, flags: 2, flags_rule: MQTT-3.6.1-1 }
    pubcomp: { qos: 2, section: section 3.7, code_rule: { 5: MQTT-3.7.2-1 } }
  flaw:
    bit-0-flipped: { flip: 1 }
    bit-1-flipped: { flip: 2 }
    bit-2-flipped: { flip: 4 }
    bit-3-flipped: { flip: 8 }
    all-bits-flipped: { flip: 15 }
    half-an-id: { truncate: 1, rule: $ack.section }
    no-id: { truncate: 2, rule: $ack.section }
    a-reason-code: { 3.1.1: { trailing: { hex: "00" }, rule: $ack.section } }
    trailing-byte: { 5: { properties: {}, trailing: { hex: "00" }, rule: $ack.section } }
    code-0x01: { 5: { code: 0x01, rule: $ack.code_rule } }
    code-0x81: { 5: { code: 0x81, rule: $ack.code_rule } }
    code-0xff: { 5: { code: 0xff, rule: $ack.code_rule } }
    two-reasons: { 5: { properties: { reason_string: [a, a] }, rule: $ack.section } }
    cut-off-reason: { 5: { properties: { raw: { hex: 1f 00 02 61 } }, rule: section 2.2.2.2 } }
    ill-formed-reason: { 5: { properties: { reason_string: { hex: ed a0 80 } }, rule: MQTT-1.5.4-1 } }
    nul-in-reason: { 5: { properties: { reason_string: { hex: "00" } }, rule: MQTT-1.5.4-2 } }
    ill-formed-pair: { 5: { properties: { user: [[a, { hex: ff }]] }, rule: MQTT-1.5.7-1 } }
let:
  due: $(if(ack.flags, ack.flags, 0))
  flags_rules: [{ 3.1.1: MQTT-2.2.2-2, 5: MQTT-2.1.3-1 }, $ack.flags_rule]
  rules: $(if(flaw.flip, flags_rules, flaw.rule))
  valid: { reason_string: fine, user: [[a, b]] }
steps:
  - cam: connect
  - when: $(ack.name == 'pubrel')
    steps:
      - skip: The broker takes only one QoS 2 message at a time.
        when: $(level == 5 and broker.receive_maximum == 1)
      - cam: { send: { publish: { topic: $ns/a, qos: 2 } } }
      - cam: { expect: pubrec }
        as: first
      - cam: { send: { publish: { topic: $ns/a, qos: 2 } } }
      - cam: { expect: pubrec }
        as: second
  - when: $(ack.name != 'pubrel')
    steps:
      - cam: { subscribe: { filter: $ns/a, qos: $ack.qos } }
      - panel: connect
      - panel: { publish: { topic: $ns/a, qos: $ack.qos } }
      - cam: { expect: publish }
        as: first
      - panel: { publish: { topic: $ns/a, qos: $ack.qos } }
      - cam: { expect: publish }
        as: second
  - when: $(ack.name == 'pubcomp')
    steps:
      - cam: { send: [{ pubrec: { id: $first.id } }, { pubrec: { id: $second.id } }] }
      - cam: { expect: { all_of: [pubrel, pubrel] } }
  - let:
      good: { id: $first.id, properties: "$(if(flaw.properties, valid, null))" }
      bad:
        id: $second.id
        flags: $(if(flaw.flip, (due | flaw.flip) - (due & flaw.flip), null))
        code: $(if(flaw.code, flaw.code, if(flaw.properties, 0, null)))
        properties: $flaw.properties
        truncate: $flaw.truncate
        trailing: $flaw.trailing
  - cam: { reject: { twin: { puback: $good }, bad: { puback: $bad } } }
    when: $(ack.name == 'puback')
    checks: $rules
  - cam: { reject: { twin: { pubrec: $good }, bad: { pubrec: $bad } } }
    when: $(ack.name == 'pubrec')
    checks: $rules
  - cam: { reject: { twin: { pubrel: $good }, bad: { pubrel: $bad } } }
    when: $(ack.name == 'pubrel')
    checks: $rules
  - cam: { reject: { twin: { pubcomp: $good }, bad: { pubcomp: $bad } } }
    when: $(ack.name == 'pubcomp')
    checks: $rules
