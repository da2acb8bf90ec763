name: at-boot
title: The call fails during an outage at boot ($outage), and works once the broker is there
subject: device
matrix: { outage: [closed_port, unknown_name] }
steps:
  - broker: { outage: $outage }
  # Twice, since the second attempt meets what the first has left.
  - for: { attempt: 1..2 }
    steps:
      - device: connect
      - device: { expect: error }
        checks: advice reports-no-broker
  - broker: resume
  - device: online
    when: $(outage == 'closed_port')
    checks: advice reconnects
  # The agent is now told another host, and a client may fix its host when it is made. A new id makes a new client.
  - device: { online: { client_id: $(ns)later } }
    when: $(outage == 'unknown_name')
    checks: advice reconnects
---
# The closed port ends the attempt when the call is repeated, after about a second.
name: unanswered
title: A call that is left unanswered fails, and the next one works
subject: device
snapshot: false
steps:
  - broker: { outage: no_answer }
  - device: connect
  - wait: 700ms
  - broker: { outage: closed_port }
  - device: { expect: error }
    checks: advice reports-no-broker
  - broker: resume
  - device: online
    checks: advice reconnects
---
# A host's own stack gives up after about two minutes.
name: never-answers
title: The client gives up on a connection that never completes, and can then connect
subject: device
tags: [long]
snapshot: false
steps:
  - broker: { outage: no_answer }
  - device: connect
  - device: { expect: error }
    within: 3m
    measure: give_up
    checks: advice reports-no-broker
  - broker: resume
  - device: online
    checks: advice reconnects
---
name: application
title: The application keeps trying through an outage at boot ($outage)
subject: device
mode: release
tags: [release]
needs: reset
matrix: { outage: [closed_port, no_answer, unknown_name] }
snapshot: false
steps:
  # No attempt shows during an outage, so an ordinary boot tells how long it must last to meet one.
  - device: connect
    as: boot
  - broker: accept
    as: first
  - broker: { outage: $outage }
  - device: reset
  - wait: $((first.at - boot.at) * 3 / 2 + 1000)ms
  - broker: resume
    as: back
  - broker: accept
    as: again
    within: 2m
    measure: connect
    checks: advice reconnects
  - skip: The firmware got through during the outage, as it does if it dials an address and no name.
    when: $(again.at < back.at)
