# yaml-language-server: $schema=.mqtt-hil/rig.schema.json
#
# What mqtt-hil judges, and how it reaches it. Paths are relative to this file.
#   mqtt-hil doctor --rig rig.yaml                       checks the set-up
#   mqtt-hil run --rig rig.yaml                          runs the built-in suite
#   mqtt-hil run --rig rig.yaml scenarios                runs your own scenarios
#   mqtt-hil run --rig rig.yaml scenarios --with-suite   runs both
#
# The image that ships has no agent, and is judged with `mode: release`: `mqtt-hil init --release` writes such a rig.
format: 1

devices:
  - name: camera
    # The built-in virtual camera, so that this file works as it is.
    console: { virtual: camera }

    # An OpenMV camera. `mqtt-hil doctor` lists the serial numbers.
    # kind: openmv
    # console: { usb: { serial: "3267335B3439" } }
    # micropython:
    #   wifi: { ssid: lab, key: $env.WIFI_KEY }

    # Your own firmware, with the agent built in, behind a debug probe.
    # console: rtt
    # probe: { chip: STM32H743VI }
    # firmware: { file: build/camera.elf }

    # A way to cut the power lets a run get past a board that has locked up.
    # power:
    #   off: [uhubctl, --location, 1-1, --ports, 2, --action, "off"]
    #   on: [uhubctl, --location, 1-1, --ports, 2, --action, "on"]

# Where a real board reaches this host. A fixed port suits a firewall.
# listen: 192.168.1.10:1883

# A broker: the subject if there are no devices, otherwise the broker behind them.
# broker:
#   url: mqtts://broker.example.com
#   user: ci
#   password: $env.BROKER_PASSWORD
