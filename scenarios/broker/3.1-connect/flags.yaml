# Every value of the flags byte: user 0x80, password 0x40, will retain 0x20, will QoS 0x18, will 0x04,
# clean 0x02, reserved 0x01. The payload always holds the fields that the byte announces.
name: valid
title: CONNECT flags $flags are accepted, and the will bits take effect
subject: broker
tags: [connect-flags]
matrix: { flags: 0..255 }
let:
  has_user: $((flags & 128) != 0)
  has_password: $((flags & 64) != 0)
  retain: $((flags & 32) != 0)
  qos: $((flags >> 3) & 3)
  has_will: $((flags & 4) != 0)
  will: { topic: $ns/status, payload: offline, qos: $qos, retain: $retain }
when: >-
  $((flags & 1) == 0 and qos < 3 and (has_will or (qos == 0 and not retain))
  and (has_user or not has_password or level == 5))
steps:
  - skip: The broker takes no client without a user name.
    when: $(not has_user and not has('anonymous'))
  - skip: The broker checks logins, so it may refuse half of one.
    when: $(has_user != has_password and not has('any_login'))
  - panel: connect
  - panel: { subscribe: { filter: $ns/status, qos: $qos } }
  - cam:
      connect:
        connect_flags: $flags
        will: $(if(has_will, will, null))
        user: $(if(has_user, broker.user, null))
        password: $(if(has_password, broker.password, null))
    checks: { 3.1.1: MQTT-3.1.4-4, 5: MQTT-3.1.4-5 }
  - cam: ping
  - cam: reset
  - panel: { receive: nothing }
    when: $(not has_will)
    checks: { 3.1.1: MQTT-3.1.2-12, 5: section 3.1.2.5 }
  - when: $has_will
    steps:
      - panel: { receive: { topic: $ns/status, payload: offline } }
        as: published
        checks: MQTT-3.1.2-8
      - assert: { published.qos: $qos }
        checks: { 3.1.1: MQTT-3.1.2-9, 5: section 3.1.2.6 }
      - late: connect
      - late: { subscribe: $ns/status }
      - late: { receive: { payload: offline, retain: true } }
        when: $retain
        checks: { 3.1.1: MQTT-3.1.2-17, 5: MQTT-3.1.2-15 }
      - late: { receive: nothing }
        when: $(not retain)
        checks: { 3.1.1: MQTT-3.1.2-16, 5: MQTT-3.1.2-14 }
---
# A byte that breaks several rules is judged by the first. The twin differs only in the offending bits.
name: invalid
title: CONNECT flags $flags are refused
subject: broker
tags: [connect-flags]
matrix: { flags: 0..255 }
let:
  has_user: $((flags & 128) != 0)
  has_password: $((flags & 64) != 0)
  retain: $((flags & 32) != 0)
  qos: $((flags >> 3) & 3)
  has_will: $((flags & 4) != 0)
  lone_password: $(has_password and not has_user and level == 4)
  fault: >-
    $(if((flags & 1) != 0, 'reserved',
    if(has_will and qos == 3, 'qos 3',
    if(not has_will and qos > 0, 'stray qos',
    if(not has_will and retain, 'stray retain',
    if(lone_password, 'lone password', 'none'))))))
  will: { topic: $ns/status, payload: offline, qos: "$(if(qos == 3, 0, qos))", retain: $retain }
when: $(fault != 'none')
steps:
  - skip: The broker takes no client without a user name.
    when: $(not has_user and not has('anonymous'))
  - skip: The broker checks logins, so it may refuse half of one.
    when: $(has_user != has_password and not has('any_login'))
  - let:
      good:
        clean: $((flags & 2) != 0)
        will: $(if(has_will, will, null))
        user: $(if(has_user or lone_password, broker.user, null))
        password: $(if(has_password, broker.password, null))
      bad:
        connect_flags: $flags
        user: $(if(has_user, broker.user, null))
  - cam: &reject { reject: { twin: { connect: $good }, with: $bad } }
    when: $(fault == 'reserved')
    as: end
    checks: MQTT-3.1.2-3
  - cam: *reject
    when: $(fault == 'qos 3')
    as: end
    checks: { 3.1.1: MQTT-3.1.2-14, 5: MQTT-3.1.2-12 }
  - cam: *reject
    when: $(fault == 'stray qos')
    as: end
    checks: { 3.1.1: [MQTT-3.1.2-11, MQTT-3.1.2-13], 5: MQTT-3.1.2-11 }
  - cam: *reject
    when: $(fault == 'stray retain')
    as: end
    checks: { 3.1.1: [MQTT-3.1.2-11, MQTT-3.1.2-15], 5: MQTT-3.1.2-13 }
  - cam: *reject
    when: $(fault == 'lone password')
    as: end
    checks: { 3.1.1: MQTT-3.1.2-22 }
  # Only 5.0 lets the broker say why.
  - assert: { end.code: null }
    when: $(level == 4)
    checks: MQTT-3.1.4-1
