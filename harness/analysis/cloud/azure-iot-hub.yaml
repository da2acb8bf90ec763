# Azure IoT Hub, for a device or a module. docs/contracts.md describes the keys.
name: azure-iot-hub
sources:
  mqtt: https://learn.microsoft.com/azure/iot/iot-mqtt-connect-to-iot-hub
limits:
  - name: another version than 3.1.1
    of: protocol_level
    min: 4
    max: 4
    allowed: MQTT 3.1.1, which is level 4
    otherwise: it needs a hub in preview mode, which has other topics
    source: mqtt
  - name: a user name of another form
    of: user
    forms: ['^[^/]+/(?<client_id>[^/?]+)(/?\?.*|/api-version=.*|/)?$', '^[^/]+/(?<client_id>[^/?]+/[^/?]+)(/?\?.*|/api-version=.*|/)?$']
    allowed: HOST/CLIENT_ID/?api-version=DATE
    otherwise: it cannot log in
    source: mqtt
  - name: a message at QoS 2
    of: qos
    max: 1
    allowed: QoS 0 or 1
    otherwise: the connection is closed
    source: mqtt
  - name: too large a payload
    of: payload_bytes
    max: 262144
    allowed: at most 256 KiB
    otherwise: it is refused
    source: mqtt
  - name: a topic that the hub does not have
    of: topic
    forms:
      - '^devices/(?<client_id>[^/]+)/messages/events(/|$)'
      - '^devices/[^/]+/modules/[^/]+/messages/events(/|$)'
      - '^\$iothub/(twin/GET|twin/PATCH/properties/reported|methods/res)/'
    allowed: devices/CLIENT_ID/messages/events/, or a twin's or a method's topic under $iothub/
    otherwise: it is not supported
    source: mqtt
  - name: a filter that the hub does not have
    of: filter
    forms:
      - '^devices/(?<client_id>[^/]+)/messages/devicebound/#$'
      - '^devices/[^/]+/modules/[^/]+/(.+/)?#$'
      - '^\$iothub/(twin/res|twin/PATCH/properties/desired|methods/POST)/#$'
    allowed: devices/CLIENT_ID/messages/devicebound/#, or a twin's or a method's filter under $iothub/
    otherwise: it is not supported
    source: mqtt
  - name: too many subscriptions
    of: subscriptions
    max: 5
    allowed: at most 5 at a time
    otherwise: it is not supported
    source: mqtt
  - name: a subscription at QoS 2
    of: subscription_qos
    max: 1
    allowed: QoS 0 or 1
    otherwise: QoS 1 is granted
    warns: true
    source: mqtt
  - name: a retained message
    of: retain
    max: 0
    allowed: no RETAIN
    otherwise: the message is passed on with a mark, and not kept
    warns: true
    source: mqtt
  - name: a keep-alive out of range
    of: keepalive
    min: 1
    max: 1177
    allowed: 1 to 1177 s
    otherwise: an idle connection is closed after 1767 s all the same
    warns: true
    source: mqtt
