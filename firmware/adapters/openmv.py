"""Adapter for OpenMV's `mqtt` module, which descends from umqtt.simple, and for our drop-in."""

import sys

import umqtt_simple
from hil_agent import Agent

if sys.implementation.name != "micropython":
    from typing import Any


class Client(umqtt_simple.Client):
    client_name = "OpenMV mqtt"

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        if hasattr(self.module, "FEATURES"):
            self.client_name = "mqtt-hil mqtt.py"
            self.caps += " " + self.module.FEATURES
            self.max_payload = None
        if not hasattr(self.specimen, "ssl"):
            self.socket_timeout = 5

    def tls_keywords(self, ssl_params: dict[str, Any]) -> dict[str, Any]:
        # Before firmware 4.5.3 the constructor has an `ssl` switch. Since then, `ssl_params` is enough.
        if hasattr(self.specimen, "ssl"):
            return super().tls_keywords(ssl_params)
        return {"ssl_params": ssl_params}
