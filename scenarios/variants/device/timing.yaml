subject: device
variants:
  # Each call returns before its packet is on the wire.
  slow-to-write:
    allowed_by: section 4.2
    rules:
      - { sends: [any, close], lag: 30ms }

  slow-to-read:
    allowed_by: section 4.2
    rules:
      - { receives: [any, close], lag: 30ms }

  packets-in-pieces:
    allowed_by: section 4.2
    rules:
      - { sends: any, split: [1, 2, $(packet.size - 1)] }

  packets-in-one-write:
    allowed_by: section 4.2
    rules:
      - { sends: any, gather: 10ms }

  acknowledges-last:
    allowed_by: section 4.6
    rules:
      - { sends: [puback, pubrec], delay: 30ms }

  lingers-after-disconnect:
    allowed_by: section 3.14.4
    rules:
      - { sends: close, when: $sent.disconnect, delay: 300ms }

  pings-on-connecting:
    allowed_by: section 3.1.2.10
    per_connection: { owed: false }
    rules:
      - { receives: { connack: { code: 0 } }, once: true, send: pingreq, remember: { owed: true } }
      - { receives: { pingresp: { flags: 0 } }, when: $owed, drop: true, remember: { owed: false } }

  pings-after-publishing:
    allowed_by: section 3.1.2.10
    per_connection: { owed: 0 }
    rules:
      - { sends: publish, send: pingreq, remember: { owed: $(owed + 1) } }
      - { receives: { pingresp: { flags: 0 } }, when: $(owed > 0), drop: true, remember: { owed: $(owed - 1) } }
