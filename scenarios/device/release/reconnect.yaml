name: after-loss
title: The application connects again after a $how
subject: device
mode: release
tags: [release, smoke]
matrix: { how: [reset, close] }
steps:
  - device: online
  - broker: $how
  - broker: accept
    within: 2m
    measure: reconnect
    checks: advice reconnects
---
name: after-refusal
title: The application tries again after a CONNACK that says $refusal.name
subject: device
mode: release
tags: [release]
matrix:
  refusal:
    unavailable: { 3.1.1: 3, 5: 0x88 }
    not-authorized: { 3.1.1: 5, 5: 0x87 }
steps:
  - device: connect
  - broker: { expect: connect }
  - broker: { send: { connack: { code: $refusal } } }
    as: refused
  # A client may send before the CONNACK reaches it, so only what comes a good while later is held against it.
  - broker: { expect: { any_of: [close, { silence: 1s }] } }
  - broker: close
  - broker: accept
    after: 100ms
    within: 2m
    since: refused
    measure: retry
    checks: advice retries-after-a-pause
---
name: back-off
title: The pauses between failed attempts grow, or are long from the start
subject: device
mode: release
tags: [release, smoke]
snapshot: false
steps:
  - device: online
  - broker: reset
    as: attempt
  - let: { pauses: { a: 0, b: 0, c: 0, d: 0 } }
  - for: { n: 1..4 }
    steps:
      - let: { before: $attempt.at }
      - broker: { expect: connection }
        as: attempt
        within: 5m
        checks: advice reconnects
      - broker: reset
      - let: { pauses: { a: $pauses.b, b: $pauses.c, c: $pauses.d, d: $(attempt.at - before) } }
  - record: { last_pause_ms: $pauses.d }
  # The longest, not the last: jitter may shorten any one, and a device that sleeps begins anew in each wake.
  - let:
      pause: "$(max(pauses.a, pauses.b, pauses.c, pauses.d))"
      shortest: "$(min(pauses.a, pauses.b, pauses.c, pauses.d))"
      near: $(shortest * 5 / 4 + 30)
      pauses_like_the_shortest: "$(if(pauses.a < near, 1, 0) + if(pauses.b < near, 1, 0)
        + if(pauses.c < near, 1, 0) + if(pauses.d < near, 1, 0))"
      retries_at_once: "$(if(pauses.a < 80, 1, 0) + if(pauses.b < 80, 1, 0) + if(pauses.c < 80, 1, 0) + if(pauses.d < 80, 1, 0))"
  - record: { close_call_backs_off: 1 }
    when: $(pause >= 2 * shortest and pause >= 850 and pause < 1400)
  - assert: $(pause >= 2 * shortest and pause >= 1000 or shortest >= 5000)
    checks: advice backs-off
  # A sleep among the attempts is one long pause, which must not excuse the others.
  - assert: { pauses_like_the_shortest: { max: 2 } }
    when: $(shortest < 5000)
    checks: advice lengthens-its-pauses
  - assert: { retries_at_once: { max: 1 } }
    checks: advice does-not-hammer
---
# A fleet that loses its broker together must not return together. Random numbers that were never seeded are the
# same after every boot, so the pauses of two boots are compared.
name: jitter
title: The pauses between failed attempts differ from one boot to the next
subject: device
mode: release
tags: [release]
needs: reset
snapshot: false
steps:
  - let: { attempts: 4 }
  - for: { boot: 1..2 }
    steps:
      - device: reset
      - device: online
      - broker: reset
        as: attempt
      - let: { pauses: { a: 0, b: 0, c: 0, d: 0 } }
      - for: { n: 1..4 }
        steps:
          - when: $(n <= attempts)
            steps:
              - let: { before: $attempt.at }
              - broker: { expect: connection }
                as: attempt
                within: 5m
              - skip: The device does not try again until it is woken.
                when: $(n == 1 and attempt.woken)
              - broker: reset
              - let: { pauses: { a: $pauses.b, b: $pauses.c, c: $pauses.d, d: $(attempt.at - before) } }
              # Long pauses have shown their jitter.
              - let: { attempts: $n }
                when: $(boot == 1 and n >= 2 and pauses.d > 3500)
      - let: { first: $pauses }
        when: $(boot == 1)
  - let:
      apart: "$(max(first.a - pauses.a, pauses.a - first.a) + max(first.b - pauses.b, pauses.b - first.b)
        + max(first.c - pauses.c, pauses.c - first.c) + max(first.d - pauses.d, pauses.d - first.d))"
      whole: $(first.a + first.b + first.c + first.d)
  - record: { close_call_adds_jitter: 1 }
    when: $(apart * 200 > whole and apart * 40 < whole)
  # More than a hundredth of the whole, which timers alone do not explain.
  - assert: $(apart * 100 > first.a + first.b + first.c + first.d)
    checks: advice adds-jitter
