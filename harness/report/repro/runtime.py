"""The parts from which a reproduction script is put together. It gets only those that its steps use.

A line that ends in `# if WORD` is kept only where the steps have that word, or the case that feature.
"""

from __future__ import annotations

import contextlib
import io
import itertools
import os
import re
import select
import socket
import ssl
import struct
import sys
import time
from typing import Any

RECORDED = b""
FRESH = b"h" + os.urandom(6).hex()[:11].encode()  # stands for RECORDED on the wire, so that each run is new
PATIENCE = 5.0
TYPES = """reserved connect connack publish puback pubrec pubrel pubcomp subscribe suback unsubscribe
unsuback pingreq pingresp disconnect auth""".split()
PROPERTIES: dict[int, tuple[str, str]] = {}
LINKS: list[Link] = []
IDS = itertools.cycle(range(0x1001, 0x7000))
UNSET: set[str] = set()
LISTENER = socket.socket()


class Missing(Exception):
    """Something that was due did not come."""


class Wrong(Exception):
    """Something came that should not have."""


def number(data: io.BytesIO, size: int) -> int:
    return int.from_bytes(data.read(size), "big")


def varint(data: io.BytesIO) -> int:
    digit = number(data, 1)
    return digit if digit < 128 else digit - 128 + 128 * varint(data)


def string(data: io.BytesIO) -> bytes:
    return data.read(number(data, 2))


def raw(value: Any) -> Any:
    return b"%d" % value if isinstance(value, int) else value


def u16(value: Any) -> bytes:
    return int(value).to_bytes(2, "big")


def text(value: bytes) -> bytes:
    return u16(len(value)) + value


def pattern(size: int, seed: int) -> bytes:
    return b"".join(((seed << 22) + word).to_bytes(4, "big") for word in range(size // 4 + 1))[:size]


def secret(name: str) -> bytes:
    UNSET.update({name} - set(os.environ))
    return os.environ.get(name, name).encode()


def packet(first: int, *fields: bytes) -> bytes:
    """The first byte, the remaining length, and the fields."""
    body, head = b"".join(fields), [first]
    size = len(body)
    while size > 127:
        size, digit = divmod(size, 128)
        head.append(128 + digit)
    return bytes([*head, size]) + body


def properties(data: io.BytesIO) -> dict[str, Any]:
    block, found = io.BytesIO(data.read(varint(data))), {}
    while (key := number(block, 1)) in PROPERTIES:
        name, form = PROPERTIES[key]
        value = string(block) if form == "s" else varint(block) if form == "v" else number(block, int(form))
        found.setdefault(name, []).append([value, string(block)] if name == "user" else value)
    return {name: each if name == "user" or each[1:] else each[0] for name, each in found.items()}


def connect_fields(data: io.BytesIO) -> dict[str, Any]:
    p = {"protocol": string(data), "level": number(data, 1), "connect_flags": (flags := number(data, 1))}
    p.update(clean=flags >> 1 & 1, keepalive=number(data, 2))
    p["properties"] = properties(data)  # if v5
    p["client_id"] = string(data)
    if flags & 4:
        p["will"] = {"qos": flags >> 3 & 3, "retain": flags >> 5 & 1}
        p["will"]["properties"] = properties(data)  # if v5
        p["will"].update(topic=string(data), payload=string(data))
    p.update(user=string(data) if flags & 128 else None, password=string(data) if flags & 64 else None)
    return p


def filter_fields(kind: str, rest: bytes) -> dict[str, Any]:
    data, each = io.BytesIO(rest), []
    while data.tell() < len(rest):
        name, bits = string(data), number(data, 1 if kind == "subscribe" else 0)
        each.append({"filter": name, "options": bits, "qos": bits & 3, "no_local": bits >> 2 & 1})
        each[-1].update(retain_as_published=bits >> 3 & 1, retain_handling=bits >> 4 & 3)
    return {**(each or [{}])[0], "filters": each if kind == "subscribe" else [f["filter"] for f in each]}


def parse(frame: bytes) -> dict[str, Any]:
    data, kind, flags = io.BytesIO(frame[1:]), TYPES[frame[0] >> 4], frame[0] & 15
    p = {"type": kind, "flags": flags, "length": varint(data), "bytes": frame, "at": now()}
    if kind == "connect":  # if device
        return {**p, **connect_fields(data)}  # if device
    if kind == "publish":
        p.update(topic=string(data), qos=flags >> 1 & 3, dup=flags >> 3, retain=flags & 1)
    if p.get("qos") or 4 <= frame[0] >> 4 <= 11:
        p["id"] = number(data, 2)
    if kind == "connack":
        p.update(ack_flags=(bits := number(data, 1)), session_present=bits & 1)
    p["code"] = 0 if kind == "publish" or "sub" in kind else number(data, 1)
    p["properties"] = properties(data)  # if named_properties
    data.read(varint(data))  # if other_properties
    p["payload" if kind == "publish" else "trailing"] = rest = data.read()
    if kind.endswith("suback"):
        p.update(codes=list(rest), code=list(rest) if rest[1:] else sum(rest), trailing=b"")
    if kind.endswith("subscribe"):  # if device
        p.update(filter_fields(kind, rest), trailing=b"")  # if device
    return p


def now() -> int:
    return int(time.monotonic() * 1000)


def dial() -> socket.socket:
    sock = socket.create_connection((sys.argv[1], int(sys.argv[2])), PATIENCE)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not os.environ.get("MQTT_PLAIN"):  # if tls
        context = ssl.create_default_context()  # if tls
        if "MQTT_CERT" in os.environ:  # if tls
            context.load_cert_chain(os.environ["MQTT_CERT"], os.environ.get("MQTT_KEY"))  # if tls
        sock = context.wrap_socket(sock, server_hostname=sys.argv[1])  # if tls
    return sock


class Link:
    """One connection, and the packets on it that no step has taken yet."""

    serving, withheld = False, ()  # if answers
    muted = False  # if muted
    stalled = False  # if stalled

    def __init__(self, name: str, sock: socket.socket) -> None:
        self.name, self.sock, self.buffer, self.inbox, self.last, self.end = name, sock, b"", [], {}, None
        self.history = b""  # if watch
        LINKS.append(self)

    def read(self) -> None:
        try:
            self.sock.settimeout(0.05)  # if tls
            data, cut = self.sock.recv(65536), False
        except socket.timeout:  # noqa: UP041  # if tls
            return  # if tls
        except OSError:
            data, cut = b"", True
        self.buffer += data
        while head := re.match(b".[\x80-\xff]{0,3}[\0-\x7f]", self.buffer, re.S):
            size = head.end() + varint(io.BytesIO(head[0][1:]))
            if len(self.buffer) < size:
                break
            frame, self.buffer = self.buffer[:size], self.buffer[size:]
            frame = frame.replace(FRESH, RECORDED)  # if broker
            show(self, "<-", frame)
            self.inbox.append(p := parse(frame))
            self.last = p if p["type"] == "disconnect" or p["type"] == "connack" and p["code"] else self.last
            self.history += frame[:1]  # if watch
            if is_the_fault(self, frame):  # if watch
                finish(1, f"THE FAULT SHOWS in that {p['type'].upper()}")  # if watch
        if not data:
            print(self.name, "<- reset" if cut else "<- close")
            self.end = {"type": "close", "reset": cut, "code": self.last.get("code"), "at": now()}
            self.end["last"] = self.last or None  # if last


def is_the_fault(link: Link, frame: bytes) -> bool:
    return False


def show(link: Link, arrow: str, frame: bytes) -> None:
    size = 2 if frame[0] >> 4 in (1, 15) else 40  # a CONNECT or an AUTH may hold a password
    print(link.name, arrow, TYPES[frame[0] >> 4].upper(), frame[:size].hex(" "), "..." * (len(frame) > size))


def send(link: Link, data: bytes, cuts: Any = (), gap: float = 0) -> dict[str, Any]:
    if link.muted:  # if muted
        return parse(data)  # if muted
    show(link, "->", data)
    wire = data.replace(RECORDED, FRESH)  # if broker
    wire = data  # if device
    link.sock.settimeout(PATIENCE)  # if tls
    with contextlib.suppress(ConnectionError):  # a close is for the next step to see
        for start, end in zip([0, *cuts], cuts):  # noqa: B905  # if cuts
            link.sock.sendall(wire[start:end])  # if cuts
            pause(gap)  # if cuts
        wire = wire[max(cuts, default=0) :]  # if cuts
        link.sock.sendall(wire)
    return parse(data)


def wait(look: Any, seconds: float) -> Any:
    """Reads every connection until `look` finds something, or the time is up."""
    end, nap = now() + seconds * 1000, 0.0
    while True:
        links = {link.sock: link for link in LINKS if not link.end}
        links = {sock: link for sock, link in links.items() if not link.stalled}  # if stalled
        for sock in select.select(list(links), [], [], nap)[0]:
            links[sock].read()
        for link in LINKS:  # if answers
            answer_unread(link)  # if answers
        if (found := look()) or now() >= end:
            return found
        nap = 0.01


def pause(seconds: float) -> None:
    wait(lambda: None, seconds)


def get(value: Any, *path: Any) -> Any:
    for part in path:
        if isinstance(value, dict):
            value = value.get(part)
        elif part == "length":
            value = len(value) if isinstance(value, (bytes, list)) else None
        else:
            value = value[part] if isinstance(value, list) and part in range(len(value)) else None
    return value


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def span(value: Any) -> Any:
    first, dots, last = value.partition(b"..") if isinstance(value, bytes) else (0, 0, 0)
    return range(int(first), int(last) + 1) if dots else items(value)


def known(*values: Any) -> list[int]:
    return [int(value) for value in values if value is not None]


def fits(seen: Any, wanted: Any) -> bool:
    """`wanted` is a value, a test, or a list or a dict of those."""
    if isinstance(wanted, dict):
        return isinstance(seen, dict) and all(fits(seen.get(name), wanted[name]) for name in wanted)
    if isinstance(wanted, list):  # if lists
        return len(items(seen)) == len(wanted) and all(map(fits, items(seen), wanted))  # if lists
    return wanted(seen) if callable(wanted) else raw(seen) == raw(wanted)


def check(seen: Any, wanted: Any) -> Any:
    if not fits(seen, wanted):
        if isinstance(seen, dict):
            names = wanted if isinstance(wanted, dict) else seen
            seen = {name: seen.get(name) for name in names if name not in ("bytes", "password", "at")}
        raise Wrong(seen)
    return seen


def take(link: Link, wanted: Any, seconds: float) -> Any:
    """The oldest unread packet that fits; None if the time or the connection ends first."""
    wait(lambda: link.end or any(fits(p, wanted) for p in link.inbox), seconds)
    return next((link.inbox.pop(at) for at, p in enumerate(link.inbox) if fits(p, wanted)), None)


def due(link: Link, wanted: Any, seconds: float = PATIENCE) -> Any:
    if p := take(link, wanted, seconds):
        return p
    raise Missing(f"{link.name}: " + ("the connection was closed" if link.end else "nothing came in time"))


def expect(link: Link, kind: str, fields: Any = None, seconds: float = PATIENCE) -> Any:
    """The next packet of that type must have these fields."""
    return check(due(link, {"type": kind}, seconds), fields or {})


def expect_any(link: Link, choices: list[Any], seconds: float = PATIENCE) -> Any:
    """The first of these types of thing to happen must fit one of the choices."""
    kinds = [choice["type"] for choice in choices]
    p = take(link, {"type": lambda kind: kind in kinds}, seconds) or link.end or {"type": "silence"}
    if p["type"] not in kinds:
        raise Missing(f"{link.name}: {p['type']}, in place of {' or '.join(kinds)}")
    return check(p, lambda p: any(fits(p, choice) for choice in choices))


def expect_all(link: Link, wanted: list[Any], acknowledging: bool, seconds: float = PATIENCE) -> list[Any]:
    """All of these packets, in any order."""
    found = {}
    while rest := [at for at in range(len(wanted)) if at not in found]:
        p = due(link, {"type": lambda kind: kind in [wanted[at]["type"] for at in rest]}, seconds)
        best = max(rest, key=lambda at: (fits(p, wanted[at]), len(wanted[at])))
        found[best] = check(p, wanted[best])
        if acknowledging:
            complete(link, p)
    return [found[at] for at in sorted(found)]


def is_no_ping(p: dict[str, Any]) -> bool:
    return not p["type"].startswith("ping")


def acknowledge(link: Link, p: dict[str, Any]) -> None:
    first = {1: 0x40, 2: 0x50, "pubrec": 0x62, "pubrel": 0x70}.get(p["qos"] if "topic" in p else p["type"])
    if p["type"] == "pingreq" or "subscribe" in p["type"]:  # if device
        first = (p["bytes"][0] & 0xF0) + 0x10  # if device
    if first and p["code"] < 0x80 and not p.get("answered") and not link.end:
        p["answered"] = send(link, packet(first, u16(p["id"])))  # if broker
        p["answered"] = send(link, packet(first, u16(p["id"]) if "id" in p else b"", granted(p)))  # if device


def granted(p: dict[str, Any]) -> bytes:
    codes = bytes(min(f["qos"], 2) for f in p["filters"]) if p["type"] == "subscribe" else b""
    codes = b"\0" + (codes or bytes(len(p["filters"]))) if "filters" in p else b""  # if v5
    return codes  # noqa: RET504


def answer_unread(link: Link) -> None:
    for p in link.inbox:
        after = (p["bytes"][0] >> 4) + (2 if p["type"] == "publish" and p["qos"] == 2 else 1)
        if (link.serving or p["type"] == "pingreq") and TYPES[after % 16] not in link.withheld:
            acknowledge(link, p)
    if link.last and now() > link.last["at"] + 500 and not link.muted:  # if device
        hang_up(link)  # if device


def complete(link: Link, p: dict[str, Any]) -> Any:
    """Acknowledges a PUBLISH, and sees a QoS 2 exchange through."""
    if p["type"] == "publish":
        acknowledge(link, p)
    if p["type"] == "publish" and p["qos"] == 2:
        acknowledge(link, due(link, {"type": "pubrel", "id": p["id"]}))
    return p


def exchange(link: Link, sent: dict[str, Any], kind: str, fields: Any, seconds: float = PATIENCE) -> Any:
    """Takes the acknowledgement of a packet that was sent, and sees a QoS 2 exchange through."""
    answer = check(due(link, {"type": kind, "id": sent.get("id")}, seconds), fields)
    if kind == "pubrec" and answer["code"] < 0x80:  # if pubrec
        acknowledge(link, answer)  # if pubrec
        due(link, {"type": "pubcomp", "id": sent["id"]})  # if pubrec
    return sent if sent["type"] == "publish" else answer


def ping(link: Link) -> None:
    link.inbox = [p for p in link.inbox if p["type"] != "pingresp"]
    send(link, b"\xc0\x00")
    due(link, {"type": "pingresp"})


def hang_up(link: Link) -> None:
    with contextlib.suppress(OSError):
        socket.socket.shutdown(link.sock, socket.SHUT_WR)


def reset(link: Link) -> None:
    print(link.name, "-> reset")
    LINKS.remove(link)
    link.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    link.sock.close()


def leave(link: Link, disconnect: bytes = b"\xe0\x00") -> None:
    send(link, disconnect)
    hang_up(link)
    wait(lambda: link.end, PATIENCE)


def closes(link: Link, seconds: float = PATIENCE) -> Any:
    if not wait(lambda: link.end, seconds):
        raise Missing(f"{link.name}: the connection is still open")
    return link.end


def rejects(link: Link, bad: bytes, seconds: float = PATIENCE) -> Any:
    """A bad packet must end the connection. A broker that answers two pings after it has carried on."""
    send(link, bad)
    for _ in range(2):
        if not wait(lambda: link.end, 0.25):
            send(link, b"\xc0\x00")
            take(link, {"type": "pingresp"}, seconds)
    return closes(link, 0.25)


def unacknowledged(link: Link) -> None:
    for p in link.inbox:
        if re.search("ack|pubrec|pubcomp|resp", p["type"]) and all(code < 0x80 for code in items(p["code"])):
            check(p, lambda p: p["type"] == "connack" and p["code"])


def absent(link: Link, wanted: Any, seconds: float) -> None:
    if p := take(link, wanted, seconds):
        raise Wrong(f"{link.name}: an unwanted {p['type'].upper()} came")


def stays_open(link: Link, seconds: float) -> None:
    if wait(lambda: link.end, seconds):
        raise Missing(f"{link.name}: the connection was closed")


def keeps_talking(link: Link, period: float, longest_gap: float) -> None:
    end = now() + period * 1000
    while now() < end:
        due(link, {}, longest_gap)


def gather(link: Link, wanted: Any, seconds: float, marker: bytes | None = None) -> list[Any]:
    """The packets that fit: those before the marker message, if any, and for so many seconds more."""
    found, is_marker = [], {"type": "publish", "payload": marker}
    while marker:
        p = complete(link, due(link, lambda p: fits(p, wanted) or fits(p, is_marker)))
        if fits(p, is_marker):
            break
        found.append(p)
    end = now() + seconds * 1000
    while seconds and (p := take(link, wanted, (end - now()) / 1000)) and p["at"] <= end:
        found.append(complete(link, p))
    return found


def moment(saved: Any) -> int:
    return max(each.get("at", now()) for each in items(saved) or [{}])


def since(saved: Any) -> float:
    return (now() - moment(saved)) / 1000


def on_time(seen: Any, start: Any, earliest: float, latest: float) -> None:
    if not earliest <= (took := (moment(seen) - moment(start)) / 1000) <= latest:
        raise Wrong(f"it came after {took} s")


def accept(seconds: float) -> Link:
    if not wait(lambda: select.select([LISTENER], [], [], 0)[0], seconds):
        raise Missing("the device did not connect")
    link = Link("device", LISTENER.accept()[0])
    link.sock.settimeout(PATIENCE)
    link.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link


def no_connection(seconds: float) -> None:
    if wait(lambda: select.select([LISTENER], [], [], 0)[0], seconds):
        raise Wrong("the device connected")


def tell(what: str) -> None:
    print("NOW:", what)


def confirm(question: str) -> bool:
    """For what only the person at the device can see."""
    pause(1)
    return {"y": True, "n": False}[input(f"{question} [y/n] ").strip().lower()[:1]]


def finish(status: int, why: str) -> None:
    print(why)
    sys.exit(status)


@contextlib.contextmanager
def fault(*kinds: type[Exception]) -> Any:
    """Around the step that failed: if it fails in the same way, the fault shows."""
    try:
        yield
    except kinds as error:
        if UNSET and any(link.last.get("code") in (4, 5, 0x86, 0x87) for link in LINKS):  # if secret
            finish(2, f"Could not tell: the login was refused. Set {', '.join(UNSET)}.")  # if secret
        finish(1, f"THE FAULT SHOWS: {str(error)[:300]}")


def clear_retained(connect: bytes, publishes: list[bytes]) -> None:
    with contextlib.suppress(Exception, SystemExit):
        for link in [link for link in LINKS if not link.end]:
            send(link, b"\xe0\x00")
        send(link := Link("tidy", dial()), connect)
        expect(link, "connack")
        leave(link, b"".join(publishes) + b"\xe0\x00")


def steps() -> None:
    pass


def tidy() -> None:
    pass


if __name__ == "__main__":
    try:
        sys.stdout.reconfigure(line_buffering=True)  # if device
        if len(sys.argv) != 3:
            finish(2, f"usage: python3 {sys.argv[0]} HOST PORT")
        LISTENER.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # if device
        LISTENER.bind((sys.argv[1], int(sys.argv[2])))  # if device
        LISTENER.listen()  # if device
        steps()
        finish(0, "The fault does not show.")
    except Exception as error:
        finish(2, f"Could not tell: {type(error).__name__}: {str(error)[:300]}")
    finally:  # if tidy
        tidy()  # if tidy
