"""Adapter for MicroPython's umqtt.simple. Its releases differ, so it looks at the one in use."""

import select
import sys

from hil_agent import Adapter, Agent
from hil_lines import Args, Failure

if sys.implementation.name != "micropython":
    from typing import Any

    from hil_lines import Pairs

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
EIO, ETIMEDOUT = 5, 110
# Seconds. Never 0: a WINC1500 loses the data that arrives just as such a read gives up.
GLANCE = 0.03
# Earlier sockets that `drop` closes. To hold them all would be a leak that the client is blamed for.
KEPT_SOCKETS = 2


def can_poll(sock: Any) -> bool:
    try:
        poller = select.poll()
        poller.register(sock)
        poller.poll(0)
    except OSError as error:
        return bool(error.args[0] != EIO)
    except TypeError:
        pass  # The client has let go of its socket.
    return True


class Glance:
    """Is the client's socket for one read, which waits only briefly. So `wait_msg` returns when idle."""

    def __init__(self, adapter: "Client") -> None:
        self.adapter = adapter
        self.sock = adapter.client.sock

    def read(self, size: int) -> Any:
        adapter = self.adapter
        adapter.client.sock = self.sock
        tcp = adapter.tcp or self.sock
        tcp.settimeout(GLANCE)
        try:
            return self.sock.read(size)
        except OSError as error:
            if error.args[0] != ETIMEDOUT:
                raise
            return None
        finally:
            try:
                tcp.settimeout(adapter.socket_timeout)
            except OSError:
                pass  # The read has closed it.

    def __getattr__(self, name: str) -> Any:
        return getattr(self.sock, name)


class TlsWitness:
    """Is the client's `ssl` module during `connect`, to note the TCP socket, which alone has a timeout."""

    def __init__(self, adapter: "Client", ssl: Any) -> None:
        self.adapter = adapter
        self.ssl = ssl

    def wrap_socket(self, tcp: Any, **keywords: Any) -> Any:
        self.adapter.tcp = tcp
        return self.ssl.wrap_socket(tcp, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.ssl, name)


class Client(Adapter):
    client_name = "umqtt.simple"
    adds = ("calls check_msg between commands",)
    # A packet is at most 2 MiB less a byte.
    max_payload: int | None = 2 * 1024 * 1024 - 1024
    # What the client's `connect` leaves on its socket.
    socket_timeout: int | None = None
    # Why `check_msg` does not work on this board. It outlasts the case that learns it.
    poll_error: str | None = None

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self.client: Any = None
        self.tcp: Any = None
        self.sockets: list[Any] = []
        self.specimen = self.module.MQTTClient(b"specimen", "127.0.0.1", 1883)
        found = [capability for name, capability in SIGNS if hasattr(self.specimen, name)]
        self.caps = " ".join(["qos1 session ping text binary poll callback"] + found)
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
        self.tcp = None
        scope = getattr(self.module, "in_ram", None) or self.module.__dict__
        ssl = scope.get("ssl")
        if ssl:
            scope["ssl"] = TlsWitness(self, ssl)
        try:
            return [("session_present", self.client.connect(clean_session=args.flag("clean")))]
        except ValueError as error:
            # MicroPython's TLS reports a bad certificate like a bad argument.
            raise Failure("failed", str(error)) if args.flag("tls") else error
        finally:
            if ssl:
                scope["ssl"] = ssl
            self.sockets = self.sockets[-KEPT_SOCKETS:] + [self.client.sock]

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
        if not self.poll_error and self.polls(self.client):
            return
        self.poll_waits = True
        glance = self.client.sock = Glance(self)
        try:
            self.client.wait_msg()
        finally:
            if self.client.sock is glance:
                self.client.sock = glance.sock

    def polls(self, client: Any) -> bool:
        try:
            client.check_msg()
        except OSError as error:
            if not error.args or error.args[0] != EIO or can_poll(client.sock):
                raise
            Client.poll_error = "check_msg raises EIO: sockets cannot be polled here"
        return not self.poll_error

    def try_polling(self, connection: Any) -> Pairs:
        if not can_poll(connection):
            connection.settimeout(GLANCE)
            self.specimen.sock = connection
            try:
                self.polls(self.specimen)
            except Exception:
                pass  # No broker is there, so only EIO tells anything.
        instead = "calls wait_msg with a short timeout, since check_msg does not work on this board"
        return [("adds", instead)] if self.poll_error else []

    def status_keys(self) -> Pairs:
        return [("poll_error", self.poll_error)]

    def drop(self) -> None:
        for sock in self.sockets:
            if sock:
                sock.close()

    def explain(self, error: BaseException) -> Failure | None:
        if isinstance(error, self.module.MQTTException):
            code = error.args[0] if error.args and isinstance(error.args[0], int) else None
            return Failure("refused", repr(error), code)
        return None
