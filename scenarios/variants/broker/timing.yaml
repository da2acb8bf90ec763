# The standard sets no time for an answer, and orders only the messages of one topic and their acknowledgements.
subject: broker
variants:
  slow-to-answer:
    allowed_by: section 4.2
    rules:
      - { sends: [any, close], lag: 400ms }

  slow-to-read:
    allowed_by: section 4.2
    rules:
      - { receives: [any, close], lag: 50ms }

  slow-to-close:
    allowed_by: { 3.1.1: section 4.8, 5: section 4.13 }
    rules:
      - { sends: close, delay: 2500ms }

  packets-in-pieces:
    allowed_by: section 4.2
    rules:
      - { sends: any, split: [1, 2, 3, $(packet.size - 1)] }

  packets-in-one-write:
    allowed_by: section 4.2
    rules:
      - { sends: any, gather: 20ms }

  acknowledges-before-delivering:
    allowed_by: section 4.3.2
    rules:
      - { sends: publish, delay: 100ms }

  delivers-before-acknowledging:
    allowed_by: section 4.3.2
    rules:
      - { sends: [puback, pubrec], delay: 50ms }

  messages-before-suback:
    allowed_by: section 3.8.4
    rules:
      - { sends: suback, delay: 50ms }

  pings-answered-last:
    allowed_by: section 3.12.4
    rules:
      - { sends: pingresp, delay: 300ms }

  will-takes-a-while:
    allowed_by: section 3.1.2.5
    rules:
      - { sends: publish, when: $origin.will, lag: 1s }
