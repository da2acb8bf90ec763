subject: broker
variants:
  ids-count-down:
    allowed_by: { 3.1.1: section 2.3.1, 5: section 2.2.1 }
    rules:
      - { sends: [{ publish: { qos: { min: 1 } } }, pubrel], set: { id: $(65536 - packet.id) } }
      - { receives: [puback, pubrec, pubcomp], when: $packet.id, set: { id: $(65536 - packet.id) } }

  acknowledgements-in-full:
    allowed_by: { 5: section 3.4.2.1 }
    rules:
      - sends: [puback, pubrec, pubrel, pubcomp]
        when: { connect.properties.maximum_packet_size: null }
        set: { properties: {} }

  acknowledgements-explained:
    allowed_by: { 5: section 3.4.2.2 }
    rules:
      - sends: [puback, pubrec, pubrel, pubcomp, suback, unsuback]
        when: { connect.properties.maximum_packet_size: null, connect.properties.request_problem_info: { not: 0 } }
        set: { properties: { reason_string: as asked, user: [[node, one], [node, two]] } }

  connack-spells-out-defaults:
    allowed_by: { 5: section 3.2.2.3 }
    rules:
      - sends: { connack: { code: 0, properties: { retain_available: null, wildcards_available: null } } }
        when: { connect.properties.maximum_packet_size: null }
        set: { properties: { retain_available: 1, wildcards_available: 1, reason_string: welcome, user: [[node, one]] } }

  success-without-subscribers:
    allowed_by: { 5: section 3.4.2.1 }
    rules:
      - { sends: [{ puback: { code: 0x10 } }, { pubrec: { code: 0x10 } }], set: { code: 0 } }

  closes-without-a-reason:
    allowed_by: { 5: section 4.13.1 }
    rules:
      - { sends: [{ disconnect: { code: { any_of: [0x81, 0x82] } } }, { connack: { code: { any_of: [0x81, 0x82] } } }], drop: true }

  closes-by-reset:
    allowed_by: section 4.2
    sockets: true
    rules:
      - { sends: fin, drop: true, close: reset }

  grants-qos-1-for-2:
    allowed_by: section 3.8.4
    rules:
      - { receives: { subscribe: { qos: 2 } }, set: { qos: 1 } }
