"""Adapter for Peter Hinch's mqtt_as 0.8, in MQTT 3.1.1, on a MicroPython board.

The client owns the WiFi link too, and mends any loss by joining the network again. That takes it over 7 s,
and would cut off the next case. So here it never leaves the network, and reconnects only when told.
"""

import sys

from hil_asyncio import AsyncAdapter
from hil_lines import Args, Failure

if sys.implementation.name != "micropython":
    from typing import Any

RESPONSE_TIME = 3


class Joined:
    """Stands for the network's interface, which the agent has brought up."""

    def isconnected(self) -> bool:
        return True

    def disconnect(self) -> None:
        pass


async def stay_joined(quick: bool = False) -> None:
    pass


class Client(AsyncAdapter):
    client_name = "mqtt_as"
    caps = "qos1 will login keepalive session auto_ping unsubscribe inflight text binary"
    adds = (
        "sets response_time=%d, and clean_init as clean" % RESPONSE_TIME,
        "keeps the client from leaving and joining the network, and has it reconnect only when told",
    )
    client: Any = None
    config: Any = None

    def __init__(self, agent: Any) -> None:
        super().__init__(agent)
        self.module = __import__("mqtt_as")
        self.version = "%d.%d.%d" % self.module.VERSION

    async def connect(self, args: Args, again: bool) -> None:
        if (args.written("user") is None) != (args.written("password") is None) or args.written(
            "user"
        ) == b"":
            raise Failure("unsupported", "the client sends a user name and a password, or neither")
        clean, will = args.flag("clean"), None
        if args.written("will_topic") is not None:
            last_words = args.value("will_payload") or b""
            will = args.value("will_topic"), last_words, args.flag("will_retain"), args.number("will_qos")
        config = dict(
            self.module.config, clean=clean, clean_init=clean, will=will, response_time=RESPONSE_TIME
        )
        config.update(server=args.text("host"), port=args.number("port"), keepalive=args.number("keepalive"))
        config.update(client_id=args.value("client_id"), user=args.value("user") or "")
        config.update(password=args.value("password") or "", subs_cb=self.on_message)
        if not (again and self.client and config == self.config):
            self.close()
            self.client, self.config = self.module.MQTTClient(config), config
            self.client._sta_if, self.client.wifi_connect = Joined(), stay_joined
            self.client._keep_connected = stay_joined
        await self.client.connect()

    def on_message(self, topic: Any, payload: Any, retained: bool) -> None:
        self.agent.message(topic, payload)

    async def publish(self, args: Args, payload: Any) -> None:
        await self.client.publish(args.value("topic"), payload, args.flag("retain"), args.number("qos"))

    async def subscribe(self, args: Args) -> None:
        await self.client.subscribe(args.value("filter"), args.number("qos"))

    async def unsubscribe(self, args: Args) -> None:
        await self.client.unsubscribe(args.value("filter"))

    async def disconnect(self, args: Args) -> None:
        client, self.client = self.client, None
        await client.disconnect()

    def poll(self) -> None:
        was_up = self.client and self.client._isconnected
        super().poll()
        if was_up and self.client and not self.client._isconnected:
            super().poll()
            raise Failure("lost", "the client reports an outage")

    def close(self) -> None:
        if self.client:
            self.client._close()

    def drop(self) -> None:
        self.close()
        super().drop()
