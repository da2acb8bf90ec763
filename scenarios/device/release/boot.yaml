title: The firmware connects with a keep-alive and a will, and stays connected unless it sleeps
subject: device
mode: release
tags: [release, smoke]
steps:
  - device: online
    as: hello
    measure: online
  - assert: { hello.keepalive: { min: 1 } }
    checks: advice keeps-alive
  - assert: { hello.will: { present: true } }
    checks: advice has-a-will
  - broker: { expect: { open: 2s } }
    when: $(not has('sleeps'))
    checks: advice stays-connected
