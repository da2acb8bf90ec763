"""Adapter for Adafruit MiniMQTT, on CPython."""

import socket
from importlib.metadata import version
from typing import Any

from adafruit_connection_manager import connection_manager_close_all
from adafruit_minimqtt import adafruit_minimqtt as minimqtt
from hil_agent import Adapter
from hil_lines import Args, Failure, Pairs

# `loop` never returns sooner than the socket's timeout, and no command runs meanwhile.
SOCKET_TIMEOUT = 0.5


class Client(Adapter):
    client_name = "Adafruit MiniMQTT"
    version = version("adafruit-circuitpython-minimqtt")
    caps = "qos1 will login keepalive session auto_ping ping unsubscribe multi_filter text binary callback"
    adds = (
        "calls loop between commands",
        f"sets socket_timeout={SOCKET_TIMEOUT} and connect_retries=1",
        "calls disconnect before it connects again, as the client's reconnect does",
    )
    max_payload = minimqtt.MQTT_MSG_SZ_LIM
    timeout = 10  # The default of recv_timeout.
    poll_waits = True
    client: Any = None

    def connect(self, args: Args, again: bool) -> Pairs:
        if not again or self.client is None:
            self.client = minimqtt.MQTT(
                broker=args.text("host"),
                client_id=args.text("client_id"),
                socket_pool=socket,
                use_binary_mode=True,
                socket_timeout=SOCKET_TIMEOUT,
                connect_retries=1,
            )
            self.client.on_message = lambda _, topic, payload: self.agent.message(topic, payload)
        elif self.client.is_connected():
            self.client.disconnect()
        self.client.username_pw_set(args.text("user"), self.password(args))
        if args.written("will_topic") is not None:
            topic, payload = args.text("will_topic"), args.value("will_payload") or b""
            self.client.will_set(topic, payload, args.flag("will_retain"), args.number("will_qos"))
        where = args.text("host"), args.number("port"), args.number("keepalive")
        # Without a session id, two clients in one program cannot dial the same broker.
        present = self.client.connect(args.flag("clean"), *where, session_id=self.client.client_id)
        return [("session_present", present)]

    def password(self, args: Args) -> str | None:
        data = args.data("password")
        try:
            return None if data is None else str(data, "utf-8")
        except UnicodeError:
            raise Failure("unsupported", "the client takes a password as text only")

    def publish(self, args: Args, payload: Any) -> None:
        message = payload if isinstance(payload, str) else bytes(payload)
        self.client.publish(args.text("topic"), message, args.flag("retain"), args.number("qos"))

    def subscribe(self, args: Args) -> None:
        self.client.subscribe(
            [(group.text("filter"), group.number("qos")) for group in args.groups("filter")]
        )

    def unsubscribe(self, args: Args) -> None:
        self.client.unsubscribe([group.text("filter") for group in args.groups("filter")])

    def ping(self, args: Args) -> None:
        self.client.ping()

    def disconnect(self, args: Args) -> None:
        self.client.disconnect()

    def poll(self) -> None:
        self.client.loop(SOCKET_TIMEOUT)

    def drop(self) -> None:
        connection_manager_close_all()

    def explain(self, error: BaseException) -> Failure | None:
        if isinstance(error, minimqtt.MMQTTStateError):
            return Failure("invalid", error.args[0])
        if not isinstance(error, minimqtt.MMQTTException):
            return None
        # `connect` wraps the reason for its last attempt.
        cause = error.__cause__ or error
        text, code = str(cause.args[0]), getattr(cause, "code", None)
        if code is not None or text.startswith("SUBACK Failure"):
            return Failure("refused", text, code)
        if isinstance(cause, OSError) or text.startswith(("No data", "Unable to receive", "PINGRESP not")):
            return Failure("lost", text)
        return Failure("failed", text)
