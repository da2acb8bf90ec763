# AWS IoT Core. docs/contracts.md describes the keys.
name: aws-iot
sources:
  mqtt: https://docs.aws.amazon.com/iot/latest/developerguide/mqtt.html
  limits: https://docs.aws.amazon.com/iot/latest/developerguide/limits-iot.html
limits:
  - name: a message at QoS 2
    of: qos
    max: 1
    allowed: QoS 0 or 1
    otherwise: it is not acknowledged
    source: mqtt
  - name: a subscription at QoS 2
    of: subscription_qos
    max: 1
    allowed: QoS 0 or 1
    otherwise: no SUBACK comes
    source: mqtt
  - name: an AUTH packet
    of: packet_type
    forms: ['^(CONNECT|PUB.*|(UN)?SUBSCRIBE|PINGREQ|DISCONNECT)$']
    allowed: no enhanced authentication
    otherwise: it is not supported
    source: mqtt
  - name: too many filters in one SUBSCRIBE
    of: filters_in_packet
    max: 8
    allowed: at most 8 filters in a packet
    otherwise: it is refused
    source: limits
  - name: too many subscriptions
    of: subscriptions
    max: 50
    allowed: at most 50 on a connection
    otherwise: the connection may be closed
    source: limits
  - name: too large a payload
    of: payload_bytes
    max: 131072
    allowed: at most 128 KiB
    otherwise: it is refused
    source: limits
  - name: too long a topic
    of: topic_bytes
    max: 256
    without: &uncounted '(?i)^\$(aws/rules|share)/[^/]+/'
    allowed: at most 256 bytes, after any Basic Ingest prefix
    otherwise: it is refused
    source: limits
  - name: too deep a topic
    of: topic_levels
    max: 8
    without: *uncounted
    allowed: at most 8 levels, after any Basic Ingest prefix
    otherwise: it is refused
    source: limits
  - name: a reserved topic
    of: topic
    forms: ['^[^$]', '(?i)^\$aws/']
    allowed: no `$` at the start, but in the service's own topics
    otherwise: it is refused
    source: limits
  - name: a reserved filter
    of: filter
    forms: ['^[^$]', '(?i)^\$(aws|share)/']
    allowed: no `$` at the start, but in the service's own topics
    otherwise: it is refused
    source: limits
  - name: too long a client id
    of: client_id_bytes
    max: 128
    allowed: at most 128 bytes
    otherwise: it is refused
    source: limits
  - name: a reserved client id
    of: client_id
    forms: ['^[^$]', '^$']
    allowed: no `$` at the start
    otherwise: it is among the ids that the service makes itself
    source: limits
  - name: a keep-alive out of range
    of: keepalive
    min: 30
    max: 1200
    allowed: 30 to 1200 s
    otherwise: the service goes by 30 s for a shorter one, and by 1200 s for a longer one or for 0
    warns: true
    source: limits
