"""Adapter for MicroPython's umqtt.simple. Its releases differ, so it looks at the one in use."""

from hil_agent import Adapter, Agent
from hil_lines import Args, Failure

try:
    from typing import Any

    from hil_lines import Pairs
except ImportError:
    pass  # MicroPython does not evaluate annotations.

# What an application may change on its client between two connections.
SETTINGS = "addr server port ssl ssl_params user pswd keepalive lw_topic lw_msg lw_qos lw_retain"
# The attribute by which a capability shows.
SIGNS = (
    ("set_last_will", "will"),
    ("user", "login"),
    ("keepalive", "keepalive"),
    ("unsubscribe", "unsubscribe"),
    ("ssl_params", "tls"),
)


class Client(Adapter):
    client_name = "umqtt.simple"
    adds = ("calls check_msg between commands",)
    # A packet is at most 2 MiB less a byte.
    max_payload: int | None = 2 * 1024 * 1024 - 1024

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self.client: Any = None
        self.sockets: list[Any] = []
        self.specimen = self.module.MQTTClient(b"specimen", "127.0.0.1", 1883)
        found = [capability for name, capability in SIGNS if hasattr(self.specimen, name)]
        self.caps = " ".join(["qos1 session ping text binary"] + found)
        self.version = getattr(self.module, "__version__", None)

    def tls_keywords(self, ssl_params: dict[str, Any]) -> dict[str, Any]:
        return {"ssl": True, "ssl_params": ssl_params}

    def ssl_params(self, args: Args) -> dict[str, Any]:
        import ssl

        params: dict[str, Any] = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": args.text("server_name")}
        for blob, keyword in (("ca", "cadata"), ("cert", "cert"), ("key", "key")):
            if blob in self.agent.blobs:
                params[keyword] = self.agent.blobs[blob]
        return params

    def build(self, args: Args) -> Any:
        keywords = self.tls_keywords(self.ssl_params(args)) if args.flag("tls") else {}
        if self.agent.has("keepalive"):
            keywords["keepalive"] = args.number("keepalive")
        for key in ("user", "password"):
            if args.written(key) is not None:
                self.agent.need("login")
                keywords[key] = args.value(key)
        client = self.module.MQTTClient(
            args.value("client_id"), args.text("host"), args.number("port"), **keywords
        )
        client.set_callback(self.agent.message)
        if args.written("will_topic") is not None:
            self.agent.need("will")
            topic, payload = args.value("will_topic"), args.value("will_payload") or b""
            client.set_last_will(topic, payload, retain=args.flag("will_retain"), qos=args.number("will_qos"))
        return client

    def connect(self, args: Args, again: bool) -> Pairs:
        wanted = self.build(args)
        if again and self.client:
            for name in SETTINGS.split():
                if hasattr(wanted, name):
                    setattr(self.client, name, getattr(wanted, name))
        else:
            self.client = wanted
        try:
            return [("session_present", self.client.connect(clean_session=args.flag("clean")))]
        except ValueError as error:
            # MicroPython's TLS reports a bad certificate like a bad argument.
            raise Failure("failed", str(error)) if args.flag("tls") else error
        finally:
            self.sockets.append(self.client.sock)

    def publish(self, args: Args, payload: Any) -> None:
        self.client.publish(args.value("topic"), payload, retain=args.flag("retain"), qos=args.number("qos"))

    def subscribe(self, args: Args) -> Pairs:
        return [("granted", self.client.subscribe(args.value("filter"), qos=args.number("qos")))]

    def unsubscribe(self, args: Args) -> None:
        self.agent.need("unsubscribe")
        self.client.unsubscribe(args.value("filter"))

    def ping(self, args: Args) -> None:
        self.client.ping()

    def disconnect(self, args: Args) -> None:
        self.client.disconnect()

    def poll(self) -> None:
        self.client.check_msg()

    def drop(self) -> None:
        for sock in self.sockets:
            if sock:
                sock.close()

    def explain(self, error: BaseException) -> Failure | None:
        if isinstance(error, self.module.MQTTException):
            code = error.args[0] if error.args and isinstance(error.args[0], int) else None
            return Failure("refused", repr(error), code)
        return None
