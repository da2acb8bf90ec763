# yaml-language-server: $schema=.mqtt-hil/rig.schema.json
#
# The image that ships: it has no agent, and connects by itself. Paths are relative to this file.
#   mqtt-hil doctor --rig rig.yaml                                  checks the set-up
#   mqtt-hil run --rig rig.yaml --with-suite scenarios --out good   judges a release that you trust
#   mqtt-hil learn good > contract.yaml                             writes down its topics and payloads
# Each later release is then red for whatever got worse:
#   mqtt-hil run --rig rig.yaml --with-suite scenarios --baseline good --fail-on breaking,warnings --contract contract.yaml
format: 1

devices:
  - name: camera
    mode: release

    # The built-in virtual camera, so that this file works as it is.
    console: { virtual: camera }

    # Your board instead. The harness needs some way to start it afresh: a probe, or a reset or power command.
    # console: { usb: { serial: "3267335B3439" } }
    # probe: { chip: STM32H743VI }
    # firmware: { file: build/camera.elf }

    release:
      # The port that the firmware dials. For a board, leave it out: 1883, or 8883 with `tls`.
      port: $port.mqtt
      # Tells its connections from strangers'; `*` is a wildcard.
      client_id: camera
      # What makes it publish: a line on its console, a `command` of the rig, or a message to `publish`.
      stimulus: { console: motion }
      # Finds its version in a payload or a console line.
      version: '"firmware":"([^"]+)"'
      # Leads the name that it dials to this host, if that is the resolver of the board's network.
      # dns: { listen: 192.168.7.1, names: [mqtt.example.com] }
      # A test CA that the firmware trusts.
      # tls: { ca: test-ca.pem, ca_key: test-ca.key, server_name: mqtt.example.com }

# Where a real board reaches this host.
# listen: 192.168.7.1
