title: The device takes a CONNACK with every property that a broker may add unasked
subject: device
mqtt: 5
mode: [agent, release]
needs: qos1
steps:
  - device: connect
  - broker:
      accept:
        properties:
          session_expiry: 60
          receive_maximum: 65535
          retain_available: 1
          maximum_packet_size: 268435455
          topic_alias_maximum: 65535
          reason_string: welcome
          user: [[node, one], [node, two]]
          wildcards_available: 1
          subscription_ids_available: 1
          shared_available: 1
          server_keepalive: 65535
  - broker: { publish: { topic: $ns/command, qos: 1 } }
    checks: section 3.2.2.3
