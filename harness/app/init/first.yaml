# yaml-language-server: $schema=../.mqtt-hil/scenario.schema.json
#
# `device` is the board. `broker` is the harness, at the other end of its connection.
# A step with `checks` earns a verdict; the others are set-up.
title: The device acknowledges a QoS 1 command and hands it to the application
subject: device
steps:
  - device: online
  - broker: { send: { publish: { topic: $device.topic, payload: snap, qos: 1, id: 7 } } }
  - broker: { expect: { puback: { id: 7 } } }
    checks: MQTT-4.5.0-2
  - device: { expect: { message: { topic: $device.topic, payload: snap } } }
    checks: promise commands-arrive
