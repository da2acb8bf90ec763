"""Adapter for Eclipse Paho's Python client, paho-mqtt 2, in MQTT 3.1.1 and 5.0."""

from importlib.metadata import version
from typing import Any

import paho.mqtt.client as paho
from hil_agent import POLL_MS, Adapter, Agent, Steps
from hil_lines import Args, Failure, Pairs
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

# Paho's name for each property that a client sends or is handed, and the way to read its value.
PROPERTIES = {
    "payload_format": ("PayloadFormatIndicator", Args.number),
    "message_expiry": ("MessageExpiryInterval", Args.number),
    "content_type": ("ContentType", Args.text),
    "response_topic": ("ResponseTopic", Args.text),
    "correlation_data": ("CorrelationData", Args.data),
    "subscription_id": ("SubscriptionIdentifier", Args.number),
    "session_expiry": ("SessionExpiryInterval", Args.number),
    "auth_method": ("AuthenticationMethod", Args.text),
    "auth_data": ("AuthenticationData", Args.data),
    "request_problem_info": ("RequestProblemInformation", Args.number),
    "will_delay": ("WillDelayInterval", Args.number),
    "request_response_info": ("RequestResponseInformation", Args.number),
    "reason_string": ("ReasonString", Args.text),
    "receive_maximum": ("ReceiveMaximum", Args.number),
    "topic_alias_maximum": ("TopicAliasMaximum", Args.number),
    "topic_alias": ("TopicAlias", Args.number),
    "maximum_packet_size": ("MaximumPacketSize", Args.number),
}
# Paho reports the return codes of a 3.1.1 CONNACK by their 5.0 equivalents.
CONNACK_CODES = {0x84: 1, 0x85: 2, 0x88: 3, 0x86: 4, 0x87: 5}
CONNECT, DISCONNECT = -1, -2


def properties(args: Args, packet: int, prefix: str = "p.") -> Any:
    found: Any = Properties(packet)
    for pair in args.pairs:
        name = pair[0].removeprefix(prefix)
        if name == pair[0] or name in ("user_key", "user_value"):
            continue
        if name not in PROPERTIES:
            raise Failure("unsupported", "no such property: " + name)
        attribute, read = PROPERTIES[name]
        setattr(found, attribute, read(Args([pair]), pair[0]))
    for group in args.groups(prefix + "user_key"):
        found.UserProperty = (group.text(prefix + "user_key"), group.text(prefix + "user_value"))
    return None if found.isEmpty() else found


def reported(given: Any) -> Pairs:
    pairs: Pairs = []
    for name, (attribute, _) in PROPERTIES.items():
        value = getattr(given, attribute, [])
        pairs += [("p." + name, each) for each in (value if isinstance(value, list) else [value])]
    for key, value in getattr(given, "UserProperty", []):
        pairs += [("p.user_key", key), ("p.user_value", value)]
    return pairs


def check(code: Any) -> None:
    if code:
        raise Failure(
            "lost" if code in (paho.MQTT_ERR_NO_CONN, paho.MQTT_ERR_CONN_LOST) else "failed", code.name
        )


class Client(Adapter):
    client_name = "paho-mqtt"
    version = version("paho-mqtt")
    mqtt = "3.1.1,5"
    caps = (
        "qos1 qos2 will login keepalive session auto_ping unsubscribe multi_filter inflight text binary "
        "message_flags websocket properties callback"
    )
    adds = ("calls loop between commands", "sets reconnect_on_failure=False")
    poll_waits = True

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self.client: Any = None
        self.form: tuple[bool, bool | None, str] | None = None
        self.sockets: list[Any] = []
        self.outcomes: dict[int, Any] = {}
        self.five = False
        self.ended: str | None = None

    def build(self, client_id: Any, clean: bool | None, transport: Any) -> Any:
        protocol = paho.MQTTv5 if self.five else paho.MQTTv311
        client = paho.Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean,
            None,
            protocol,
            transport,
            reconnect_on_failure=False,
        )
        done = self.outcomes.__setitem__
        client.on_socket_open = lambda _, __, sock: self.sockets.append(sock)
        client.on_connect = lambda _, __, flags, reason, ___: done(CONNECT, (flags, reason))
        client.on_publish = client.on_subscribe = client.on_unsubscribe = self.on_answer
        client.on_disconnect = self.on_disconnect
        client.on_message = self.on_message
        return client

    def on_answer(self, client: Any, data: Any, mid: int, reasons: Any, given: Any) -> None:
        self.outcomes[mid] = reasons if isinstance(reasons, list) else [reasons]

    def on_disconnect(self, client: Any, data: Any, flags: Any, reason: Any, given: Any) -> None:
        self.outcomes[DISCONNECT] = self.ended = str(reason)

    def on_message(self, client: Any, data: Any, message: Any) -> None:
        flags = [("qos", message.qos), ("retain", message.retain), ("dup", message.dup)]
        self.agent.message(message.topic, message.payload, flags + reported(message.properties))

    def outcome(self, key: int) -> Steps:
        while key not in self.outcomes:
            yield
        return self.outcomes.pop(key)

    def accepted(self, mid: int) -> Steps:
        reasons = yield from self.outcome(mid)
        if reasons and all(reason.is_failure for reason in reasons):
            raise Failure("refused", str(reasons[0]), reasons[0].value)
        return reasons

    def connect(self, args: Args, again: bool) -> Steps:
        if args.written("user") is None and args.written("password") is not None:
            raise Failure("unsupported", "to Paho, no user name means no login")
        self.five = args.text("mqtt") == "5"
        # The version, the transport, and in 3.1.1 the clean flag, are fixed when the client is made.
        transport = "websockets" if args.flag("websocket") else "tcp"
        form = (self.five, None if self.five else args.flag("clean"), transport)
        if not again or form != self.form:
            self.client, self.form = self.build(args.value("client_id"), form[1], transport), form
        self.client.username_pw_set(args.text("user"), args.value("password"))
        self.client.will_clear()
        if args.written("will_topic") is not None:
            will = args.text("will_topic"), args.value("will_payload"), args.number("will_qos")
            self.client.will_set(
                *will, args.flag("will_retain"), properties(args, PacketTypes.WILLMESSAGE, "w.")
            )
        more = {"clean_start": args.flag("clean"), "properties": properties(args, PacketTypes.CONNECT)}
        self.outcomes.clear()
        self.ended = None
        address = args.text("host"), args.number("port")
        check(self.client.connect(*address, args.number("keepalive"), **(more if self.five else {})))
        flags, reason = yield from self.outcome(CONNECT)
        if reason.is_failure:
            raise Failure(
                "refused", str(reason), reason.value if self.five else CONNACK_CODES.get(reason.value)
            )
        return [("session_present", flags.session_present)]

    def publish(self, args: Args, payload: Any) -> Steps:
        given = properties(args, PacketTypes.PUBLISH)
        sent = self.client.publish(
            args.text("topic"), payload, args.number("qos"), args.flag("retain"), given
        )
        check(sent.rc)
        yield from self.accepted(sent.mid)

    def options(self, group: Args) -> Any:
        if not self.five:
            return group.number("qos")
        flags = group.flag("no_local"), group.flag("retain_as_published")
        return SubscribeOptions(group.number("qos"), *flags, group.number("retain_handling"))

    def subscribe(self, args: Args) -> Steps:
        filters = [(group.text("filter"), self.options(group)) for group in args.groups("filter")]
        code, mid = self.client.subscribe(filters, properties=properties(args, PacketTypes.SUBSCRIBE))
        check(code)
        return [("granted", reason.value) for reason in (yield from self.accepted(mid))]

    def unsubscribe(self, args: Args) -> Steps:
        filters = [group.text("filter") for group in args.groups("filter")]
        code, mid = self.client.unsubscribe(filters, properties(args, PacketTypes.UNSUBSCRIBE))
        check(code)
        yield from self.accepted(mid)

    def disconnect(self, args: Args) -> Steps:
        reason = None
        if args.written("code") is not None:
            reason = ReasonCode(PacketTypes.DISCONNECT, identifier=args.number("code"))
        check(self.client.disconnect(reason, properties(args, PacketTypes.DISCONNECT)))
        yield from self.outcome(DISCONNECT)

    def poll(self) -> None:
        code = self.client.loop(POLL_MS / 1000)
        if self.ended or code:
            raise Failure("lost", self.ended or code.name)

    def drop(self) -> None:
        for sock in self.sockets:
            sock.close()

    def explain(self, error: BaseException) -> Failure | None:
        # Paho has two classes of this name, for properties and for subscription options.
        return Failure("invalid", str(error)) if type(error).__name__ == "MQTTException" else None
