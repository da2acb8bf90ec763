# The good certificate comes first, as the control. Some stacks check the name only after the handshake, so what
# counts is that no CONNECT follows.
title: The device sends nothing to a broker whose certificate is $flaw.name
subject: device
mode: [agent, release]
tags: [tls, smoke]
needs: tls
matrix:
  flaw: { expired: expired, for-another-name: wrong_name, from-an-unknown-ca: unknown_ca }
steps:
  - broker: tls
  - device: online
  - broker: { tls: { certificate: $flaw } }
  - broker: reset
  - device: { expect: lost }
  - device: connect
  - broker: { expect: connection }
    within: 1m
  - broker: { expect: { any_of: [close, connect] } }
    as: outcome
  - assert: { outcome.type: close }
    checks: promise tls-verifies-the-broker
