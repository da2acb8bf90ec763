"""The agent: runs the harness's commands on an adapter, and keeps the client running between them.

It is the same for MicroPython and CPython. `hil_board` and `hil_host` supply what differs.
"""

import socket
import sys

from hil_console import Console
from hil_lines import Args, Failure, checksum

if sys.implementation.name != "micropython":
    from collections.abc import Generator
    from typing import Any

    from hil_lines import Pairs

    Steps = Generator[None, None, Any]

POLL_MS = 5
IDLE_MS = 250
# After a command or a message more usually follows at once, so this many turns wait only a millisecond.
EAGER_TURNS = 20
ENOMEM = 12
# mbedTLS adds a module's error to that of a lower one. These are the codes of each for a failed allocation.
TLS_NO_MEMORY = (0x1180, 0x2880, 0x3400, 0x3F80, 0x4D80, 0x5180, 0x6180, 0x7F00)
TLS_LOWER_NO_MEMORY = (0x10, 0x6A)
NEED_A_CLIENT = ("publish", "picture", "subscribe", "unsubscribe", "ping", "disconnect")


class Adapter:
    """What an adapter derives from. docs/clients.md describes each member.

    A command's method returns the keys of its `ok`, if any. For a client with completion callbacks it is a
    generator, which yields until the outcome is known.
    """

    client_name = "unknown"
    mqtt = "3.1.1"
    caps = ""
    adds: tuple[str, ...] = ()
    module: Any = None
    version: str | None = None
    max_payload: int | None = None
    max_incoming: int | None = None
    max_string: int | None = None
    publish_qos: int | None = None
    receive_qos: int | None = None
    min_keepalive: int | None = None
    timeout: int | None = None
    poll_waits = False

    def __init__(self, agent: "Agent") -> None:
        self.agent = agent

    def connect(self, args: Args, again: bool) -> Any:
        raise NotImplementedError("connect")

    def publish(self, args: Args, payload: Any) -> Any:
        raise NotImplementedError("publish")

    def subscribe(self, args: Args) -> Any:
        raise NotImplementedError("subscribe")

    def unsubscribe(self, args: Args) -> Any:
        raise NotImplementedError("unsubscribe")

    def ping(self, args: Args) -> Any:
        raise NotImplementedError("ping")

    def disconnect(self, args: Args) -> Any:
        raise NotImplementedError("disconnect")

    def poll(self) -> None:
        """Lets the client read from the network, as an application's main loop would."""

    def try_polling(self, connection: Any) -> Pairs:
        """Is lent the socket of `dial`, to learn whether the client's polling works here. Returns `adds`."""
        return []

    def status_keys(self) -> Pairs:
        """Further keys for the reply to `status`."""
        return []

    def drop(self) -> None:
        """Closes every socket that the client opened, without a word to the broker."""

    def explain(self, error: BaseException) -> Failure | None:
        """What an exception of the client's own means."""
        return None


def finish(outcome: Any) -> Steps:
    """Waits for what an adapter's method returned."""
    if hasattr(outcome, "send"):
        outcome = yield from outcome
    return outcome


def lacks_memory(error: Exception, with_tls: bool) -> bool:
    code = error.args[0] if isinstance(error, OSError) and error.args else None
    if isinstance(code, int) and code < 0:
        return -code & 0x7F80 in TLS_NO_MEMORY or -code & 0x7F in TLS_LOWER_NO_MEMORY or code == -ENOMEM
    # MicroPython passes on a lower module's code as if it were an errno.
    return code == ENOMEM or isinstance(error, MemoryError) or (with_tls and code in TLS_LOWER_NO_MEMORY)


class Agent:
    def __init__(self, adapter: Any, platform: Any) -> None:
        self.new_adapter = adapter
        self.platform = platform
        self.console = Console(platform)
        self.send = self.console.send
        self.active: int | None = None
        self.busy = False
        self.eager = 0
        self.start_afresh()

    def start_afresh(self) -> None:
        self.adapter: Adapter = self.new_adapter(self)
        self.blobs: dict[str, bytes] = {}
        self.waiting: list[tuple[int, Steps]] = []
        self.client_id: bytes | None = None
        self.running = False
        self.ping_every = 0
        self.pinged = 0
        self.reply: Args | None = None

    def message(self, topic: Any, payload: Any, more: Pairs | None = None) -> None:
        """Reports a message that the client handed to the application."""
        self.busy = True
        self.send(0, "message", [("topic", topic), ("payload", payload)] + (more or []))
        if self.reply:
            # A client with completion callbacks is called, and not waited for: that would block its loop.
            for _ in finish(self.adapter.publish(self.reply, self.reply.data("payload") or b"")):
                break

    def lost(self, text: str, event: str = "lost") -> None:
        """Reports that the client has given up the connection, to the waiting commands or as an event."""
        self.running = False
        if not self.waiting or event != "lost":
            self.send(0, event, [("text", text[:200])])
        while self.waiting:
            self.refuse(self.waiting.pop(0)[0], Failure("lost", text))

    def refuse(self, sequence: int, why: Failure) -> None:
        self.send(sequence, "error", [("kind", why.kind), ("text", why.text[:200]), ("code", why.code)])

    def serve(self) -> None:
        self.send(0, "ready", [])
        stopped = False
        try:
            while True:
                try:
                    if stopped:
                        self.interrupted()
                    while True:
                        self.turn()
                except KeyboardInterrupt:
                    stopped = True
        except EOFError:
            pass  # The console has closed, or another tool wants it.
        except Exception as error:
            self.send(0, "panic", [("text", repr(error)[:200])])
            raise
        finally:
            self.adapter.drop()

    def interrupted(self) -> None:
        # The client may have been stopped inside a packet, and polling it would hang again.
        self.running = False
        self.console.interrupted()
        sequence, self.active = self.active, None
        if sequence is not None:
            self.refuse(sequence, Failure("interrupted", "Ctrl-C"))

    def turn(self) -> None:
        """Takes one command, if there is one, and gives the client a turn."""
        wait = IDLE_MS
        if self.running:
            wait = 0 if self.busy or self.adapter.poll_waits else 1 if self.eager else POLL_MS
        command = self.console.receive(wait)
        self.eager = EAGER_TURNS if command or self.busy else max(self.eager - 1, 0)
        self.busy = False
        if command:
            self.advance(command[0], self.execute(command[1], command[2]))
        if self.running:
            self.poll()

    def execute(self, verb: str, args: Args) -> Steps:
        method = getattr(self, "do_" + verb, None)
        if method is None:
            raise Failure("unsupported", "no such verb: " + verb)
        if verb in NEED_A_CLIENT and self.client_id is None:
            raise Failure("lost", "there has been no connect")
        return (yield from finish(method(args)))

    def advance(self, sequence: int, steps: Steps) -> None:
        self.active = sequence
        try:
            next(steps)
            self.waiting.append((sequence, steps))
        except StopIteration as done:
            self.send(sequence, "ok", done.value or [])
        except Exception as error:
            why = self.explain(error)
            if why.kind == "lost":
                self.running = False
            self.refuse(sequence, why)
        self.active = None

    def poll(self) -> None:
        why = None
        try:
            self.adapter.poll()
            if self.ping_every and self.platform.since(self.pinged) >= self.ping_every:
                self.pinged = self.platform.now()
                self.adapter.ping(Args([]))
        except Exception as error:
            why = self.explain(error)
        # What completed before the connection ended still gets its own answer.
        waiting, self.waiting = self.waiting, []
        for sequence, steps in waiting:
            self.advance(sequence, steps)
        if why and self.running:
            self.lost(why.text, "overflow" if why.kind == "memory" else "lost")

    def explain(self, error: Exception) -> Failure:
        known = error if isinstance(error, Failure) else self.adapter.explain(error)
        if known:
            return known
        text = "%s: %s" % (type(error).__name__, error)
        if lacks_memory(error, bool(self.blobs)):
            return Failure("memory", text)
        for exception, kind in (
            (OSError, "lost"),
            (ValueError, "invalid"),
            (NotImplementedError, "unsupported"),
        ):
            if isinstance(error, exception):
                return Failure(kind, text)
        return Failure("failed", text)

    def has(self, capability: str) -> bool:
        return capability in self.adapter.caps.split()

    def need(self, capability: str) -> None:
        if not self.has(capability):
            raise Failure("unsupported", "the client lacks " + capability)

    def pings_for_client(self) -> bool:
        return self.has("keepalive") and self.has("ping") and not self.has("auto_ping")

    def do_hello(self, args: Args) -> Pairs:
        adapter = self.adapter
        adds = list(adapter.adds)
        if self.pings_for_client():
            adds.append("calls ping at half the keep-alive")
        pairs: Pairs = [
            ("agent", 1 + args.flag("numbered")),
            ("client", adapter.client_name),
            ("version", adapter.version),
            ("module", getattr(adapter.module, "__file__", None)),
            ("mqtt", adapter.mqtt),
            ("caps", ",".join(adapter.caps.split() + self.platform.caps())),
            ("max_payload", adapter.max_payload),
            ("max_incoming", adapter.max_incoming),
            ("max_string", adapter.max_string),
            ("publish_qos", adapter.publish_qos),
            ("receive_qos", adapter.receive_qos),
            ("min_keepalive", adapter.min_keepalive),
            ("timeout", adapter.timeout),
        ]
        return pairs + [("adds", text) for text in adds] + list(self.platform.identity())

    def do_reset(self, args: Args) -> None:
        self.adapter.drop()
        self.start_afresh()
        self.platform.collect()

    def do_dial(self, args: Args) -> Pairs:
        address = socket.getaddrinfo(args.text("host"), args.number("port"), 0, socket.SOCK_STREAM)[0]
        connection = socket.socket(address[0], socket.SOCK_STREAM)
        try:
            connection.settimeout(3)
            connection.connect(address[-1])
            return self.adapter.try_polling(connection)
        finally:
            connection.close()

    def do_status(self, args: Args) -> Any:
        return self.platform.status() + self.adapter.status_keys()

    def do_store(self, args: Args) -> None:
        name = args.text("name")
        self.blobs[name] = self.blobs.get(name, b"") + args.data("data")

    def do_clock(self, args: Args) -> None:
        self.platform.set_clock(args.number("unix"))

    def do_connect(self, args: Args) -> Steps:
        if args.text("mqtt") not in self.adapter.mqtt.split(","):
            raise Failure("unsupported", "the client does not speak this version")
        for layer in ("tls", "websocket"):
            if args.flag(layer):
                self.need(layer)
        client_id = args.written("client_id") or b""
        again, self.client_id = client_id == self.client_id, client_id
        self.ping_every = args.number("keepalive") * 500 if self.pings_for_client() else 0
        self.pinged = self.platform.now()
        self.running = True
        try:
            return (yield from finish(self.adapter.connect(args, again)))
        except Exception:
            self.running = False
            raise

    def do_publish(self, args: Args) -> Steps:
        payload = args.value("payload")
        for _ in range(args.number("count", 1)):
            yield from finish(self.adapter.publish(args, b"" if payload is None else payload))

    def do_on_message(self, args: Args) -> None:
        self.need("callback")
        self.reply = args

    def do_picture(self, args: Args) -> Steps:
        jpeg = self.platform.picture()
        pairs = [("length", len(jpeg)), ("crc", checksum(jpeg))]
        yield from finish(self.adapter.publish(args, jpeg))
        return pairs

    def do_subscribe(self, args: Args) -> Any:
        return self.adapter.subscribe(self.within_caps(args))

    def do_unsubscribe(self, args: Args) -> Any:
        return self.adapter.unsubscribe(self.within_caps(args))

    def within_caps(self, args: Args) -> Args:
        if len(args.groups("filter")) != 1:
            self.need("multi_filter")
        return args

    def do_ping(self, args: Args) -> Any:
        return self.adapter.ping(args)

    def do_disconnect(self, args: Args) -> Steps:
        yield from finish(self.adapter.disconnect(args))
        self.running = False
