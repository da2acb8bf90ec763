# yaml-language-server: $schema=../.mqtt-hil/scenario.schema.json
#
# `device` is the board. `broker` is the harness, at the other end of its connection.
# A step with `checks` earns a verdict; the others are set-up.
title: The command "ping" is answered
subject: device
mode: release
steps:
  - device: online
  - broker: { publish: { topic: camera/command, payload: ping, qos: 1 } }
  - broker: { await: { publish: { topic: camera/answer, payload: { json: { ok: true } } } } }
    checks: promise answers
