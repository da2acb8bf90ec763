title: The firmware connects, and stays connected
subject: device
mode: release
tags: [release, smoke]
steps:
  - device: online
    as: hello
    measure: online
  - assert: { hello.keepalive: { min: 1 } }
    checks: advice keep-alive is on
  - broker: { expect: { open: 2s } }
    checks: advice stays connected
