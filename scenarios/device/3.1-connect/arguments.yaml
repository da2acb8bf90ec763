# The application asks for what the standard forbids. A client that passes it on earns a warning, for which the
# monitor names the statement.
title: The client should refuse to connect with $flaw.name
subject: device
tags: [connect-flags]
matrix:
  flaw:
    a-password-alone: { allowed_in_5: true, fields: { password: lens-cap } }
    a-session-without-id: { allowed_in_5: true, fields: { client_id: "", clean: false } }
    will-qos-3: { allowed_in_5: false, fields: { will: { topic: $ns/status, payload: offline, qos: 3 } } }
    a-wildcard-will: { allowed_in_5: false, fields: { will: { topic: $ns/+, payload: offline } } }
    an-empty-will-topic: { allowed_in_5: false, fields: { will: { topic: "", payload: offline } } }
when: $(level == 4 or not flaw.allowed_in_5)
steps:
  - device: { connect: $flaw.fields }
    invalid: true
  - wait: 300ms
  - broker: { expect: { no_connection: 100ms } }
    checks: advice refuses-invalid-argument
  - device: { expect: error }
    checks: advice refuses-invalid-argument
