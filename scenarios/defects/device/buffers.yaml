# Fixed buffers and tables, and what outlives a connection.
subject: device
defects:
  client-id-cut:
    fails: section 3.1.3.1
    rules:
      - { sends: { connect: { client_id: { length: { min: 32 } } } }, set: { client_id: cut } }

  password-cut:
    fails: section 3.1.3
    rules:
      - { sends: { connect: { password: { length: { min: 256 } } } }, set: { password: cut } }

  outgoing-topic-cut:
    fails: section 3.3
    rules:
      - { sends: { publish: { topic: { length: { min: 128 } } } }, set: { topic: cut } }

  incoming-payload-cut:
    fails: section 3.3
    rules:
      - { receives: { publish: { payload: { length: { min: 1024 } } } }, set: { payload: cut } }

  subscribed-filter-cut:
    fails: section 3.8.3
    rules:
      - { sends: { subscribe: { filter: { length: { min: 64 } } } }, set: { filter: cut } }

  unsubscribed-filter-cut:
    fails: section 3.10.3
    rules:
      - { sends: { unsubscribe: { filter: { length: { min: 64 } } } }, set: { filter: cut } }

  outgoing-property-cut:
    fails: { 5: section 3.3.2.3 }
    rules:
      - sends: { publish: { properties: { content_type: { length: { min: 32 } } } } }
        set: { properties: { content_type: cut } }

  incoming-property-cut:
    fails: { 5: section 3.3.2.3 }
    rules:
      - receives: { publish: { properties: { correlation_data: { length: { min: 32 } } } } }
        set: { properties: { correlation_data: cut } }

  will-property-cut:
    fails: { 5: section 3.1.3.2 }
    rules:
      - sends: { connect: { will: { properties: { content_type: { length: { min: 32 } } } } } }
        set: { will: { properties: { content_type: cut } } }

  long-reason-read-as-codes:
    fails: { 5: section 3.9.2.1 }
    rules:
      - { receives: { suback: { properties: { reason_string: { length: { min: 128 } } } } }, set: { code: 0x80 } }

  will-only-once:
    fails: section 3.1.3
    rules:
      - { sends: { connect: { will: { present: true } } }, when: { previous: { present: true } }, set: { will: null } }

  limits-outlive-connection:
    fails: { 5: advice starts-afresh }
    per_client: { highest: null }
    rules:
      - { receives: connack, when: $(highest != null), set: { properties: { maximum_qos: $highest } } }
      - { receives: connack, remember: { highest: $packet.properties.maximum_qos } }

  inbox-of-sixteen:
    fails: advice keeps-up
    per_connection: { taken: 0 }
    rules:
      - { receives: { publish: { qos: 0 } }, when: $(taken >= 16), drop: true }
      - { receives: { publish: { qos: 0 } }, remember: { taken: $(taken + 1) } }

  keepalive-0-times-out:
    fails: advice stays-connected
    rules:
      - { receives: connack, when: { connect.keepalive: 0 }, close: fin, after: 1s }
