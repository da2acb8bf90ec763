subject: device
variants:
  ids-count-down:
    allowed_by: { 3.1.1: section 2.3.1, 5: section 2.2.1 }
    rules:
      - { sends: [{ publish: { qos: { min: 1 } } }, pubrel, subscribe, unsubscribe], set: { id: $(65536 - packet.id) } }
      - { receives: [puback, pubrec, pubcomp, suback, unsuback], when: $packet.id, set: { id: $(65536 - packet.id) } }

  acknowledgements-in-full:
    allowed_by: { 5: [section 3.4.2.1, section 3.14.2.1] }
    rules:
      - sends: [puback, pubrec, pubrel, pubcomp, disconnect]
        when: { connack.properties.maximum_packet_size: null }
        set: { properties: {} }

  acknowledgements-explained:
    allowed_by: { 5: [section 3.4.2.2, section 3.14.2.2] }
    rules:
      - sends: [puback, pubrec, pubrel, pubcomp, disconnect]
        when: { connack.properties.maximum_packet_size: null, packet.properties.reason_string: null }
        set: { properties: { reason_string: as asked } }

  requests-name-the-firmware:
    allowed_by: { 5: [section 3.1.2.11.8, section 3.8.2.1.3] }
    rules:
      - sends: [connect, subscribe, unsubscribe]
        when: { packet.properties.user: null, connack.properties.maximum_packet_size: null }
        set: { properties: { user: [[firmware, "1.0"]] } }

  closes-by-reset:
    allowed_by: section 4.2
    # A reset discards what the window has not yet taken, and a DISCONNECT that is lost so was never sent.
    per_connection: { fits_window: true }
    rules:
      - { sends: disconnect, remember: { fits_window: $(packet.size < 1024) } }
      - { sends: fin, when: $fits_window, drop: true, close: reset }

  closes-without-a-reason:
    allowed_by: { 5: section 4.13.1 }
    rules:
      - { sends: { disconnect: { code: { any_of: [0x81, 0x82] } } }, drop: true }

  disconnects-before-every-close:
    allowed_by: { 3.1.1: section 3.14 }
    rules:
      - { sends: fin, when: { connack.code: 0, sent.disconnect: null }, send: disconnect }
