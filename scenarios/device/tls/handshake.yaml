name: works
title: The device speaks MQTT over TLS, and names the server that it wants
subject: device
mode: [agent, release]
tags: [tls, smoke]
needs: tls
steps:
  - broker: tls
  - device: connect
  - broker: { expect: { connection: { handshake: true } } }
    as: link
    checks: promise tls-connects
  - assert: { link.server_name: { present: true } }
    checks: advice sends-sni
  - broker: accept
  - broker: { expect: { open: 100ms } }
    when: $(not has('sleeps'))
    checks: promise tls-connects
  - broker: { expect: { any_of: [publish, subscribe, disconnect] } }
    when: $(has('sleeps'))
    checks: promise tls-connects
---
name: version
title: The device speaks MQTT over TLS $tls, if it offers that version
subject: device
mode: [agent, release]
tags: [tls]
needs: tls
matrix: { tls: ["1.2", "1.3"] }
steps:
  - broker: { tls: { version: $tls } }
  - device: connect
  - broker: { expect: connection }
    as: link
  - skip: The device does not offer TLS $tls.
    when: $(not link.handshake)
  - broker: accept
  - broker: { expect: { open: 100ms } }
    when: $(not has('sleeps'))
    checks: promise tls-connects
  - broker: { expect: { any_of: [publish, subscribe, disconnect] } }
    when: $(has('sleeps'))
    checks: promise tls-connects
---
name: client-certificate
title: The device shows its certificate to a broker that demands one
subject: device
mode: [agent, release]
tags: [tls]
needs: tls
steps:
  - broker: { tls: { client_certificate: true } }
  - device: connect
  - broker: { expect: { connection: { handshake: true, client_certificate: true } } }
    checks: promise tls-client-certificate
  - broker: accept
---
name: cut
title: The device gets over a link that is cut $bytes bytes into the handshake
subject: device
mode: [agent, release]
tags: [tls]
needs: tls
matrix: { bytes: [3, 300] }
steps:
  - broker: { tls: { cut: $bytes } }
  - device: connect
  - broker: { expect: { connection: { handshake: false } } }
  - broker: tls
  - device: { expect: error }
  - device: connect
  - broker: accept
    within: 1m
    checks: promise tls-survives-a-cut
---
name: records
title: A payload that spans several TLS records arrives whole, in each direction
subject: device
tags: [tls]
needs: tls
let:
  payload: { pattern: 50000, seed: 9 }
steps:
  - broker: tls
  - device: online
  - device: { publish: { topic: $ns/picture, payload: $payload } }
  - broker: { receive: { topic: $ns/picture, payload: $payload } }
    checks: section 3.3.3
  - broker: { publish: { topic: $device.topic, payload: $payload } }
  - device: { expect: { message: { payload: $payload } } }
    checks: section 3.3.3
