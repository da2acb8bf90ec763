#!/usr/bin/env python3
"""`confirm.py NAME HOST PORT` tries a finding of ../explore.md on plain sockets, and exits 1 if it shows."""

import socket
import struct
import sys
import time
import uuid
from collections.abc import Callable

ADDRESS = (sys.argv[2], int(sys.argv[3]))
NAME = uuid.uuid4().hex[:12]


def text(value: str) -> bytes:
    return struct.pack(">H", len(value)) + value.encode()


def packet(first: int, body: bytes) -> bytes:
    return bytes([first, len(body)]) + body


def read(link: socket.socket) -> bytes:
    """A packet of under 130 bytes; nothing at a close or after 2 s."""
    try:
        header = link.recv(2, socket.MSG_WAITALL)
        return header + link.recv(header[1], socket.MSG_WAITALL) if header[1:] > b"\0" else header
    except OSError:
        return b""


def hello(who: str, quota: int = 100) -> bytes:
    """A 5.0 CONNECT for a session that lasts 300 s, with that Receive Maximum."""
    wishes = struct.pack(">BIBH", 0x11, 300, 0x21, quota)
    return packet(0x10, text("MQTT") + bytes([5, 0, 0, 60, len(wishes)]) + wishes + text(NAME + who))


def connect(who: str, quota: int = 100) -> tuple[socket.socket, bool]:
    """The connection, and Session Present."""
    link = socket.create_connection(ADDRESS, timeout=2)
    link.sendall(hello(who, quota))
    return link, read(link)[2] == 1


def subscribe(link: socket.socket, options: int) -> None:
    link.sendall(packet(0x82, b"\0\1\0" + text(NAME) + bytes([options])))
    assert read(link)[0] == 0x90, "a SUBACK"


def publish(link: socket.socket, qos: int) -> None:
    """Sees the exchange through."""
    link.sendall(packet(0x30 | qos << 1, text(NAME) + b"\0\1\0x"))
    if read(link)[0] == 0x50:
        link.sendall(packet(0x62, b"\0\1"))
        assert read(link)[0] == 0x70, "a PUBCOMP"


def delivered_id(link: socket.socket) -> bytes:
    return read(link)[2 + len(text(NAME)) :][:2]


def session_dies_with_violation() -> bool:
    link, _ = connect("a")
    subscribe(link, 0)
    link.sendall(hello("a"))
    while read(link):
        pass
    time.sleep(0.3)
    return not connect("a")[1]


def old_retain_as_published() -> bool:
    (subscriber, _), (publisher, _) = connect("a"), connect("b")
    subscribe(subscriber, 0x08)
    subscribe(subscriber, 0)
    time.sleep(0.3)
    publisher.sendall(packet(0x31, text(NAME) + b"\0kept"))
    delivered = read(subscriber)
    publisher.sendall(packet(0x31, text(NAME) + b"\0"))
    return delivered[0] == 0x31


def refusal_keeps_quota() -> bool:
    (subscriber, _), (publisher, _) = connect("a", quota=1), connect("b")
    subscribe(subscriber, 2)
    publish(publisher, 2)
    subscriber.sendall(packet(0x50, delivered_id(subscriber) + b"\x80"))
    publish(publisher, 1)
    return not any(answer[:1] == b"\x32" for answer in (read(subscriber), read(subscriber)))


def puback_frees_too_much() -> bool:
    (subscriber, _), (publisher, _) = connect("a", quota=2), connect("b")
    subscribe(subscriber, 1)
    for qos in (2, 1, 1, 1):
        publish(publisher, qos)
    first, _ = delivered_id(subscriber), delivered_id(subscriber)
    subscriber.sendall(packet(0x40, first))
    assert read(subscriber), "the third message"
    return bool(read(subscriber))


FINDINGS: dict[str, Callable[[], bool]] = {
    "session-dies-with-violation": session_dies_with_violation,
    "old-retain-as-published": old_retain_as_published,
    "refusal-keeps-quota": refusal_keeps_quota,
    "puback-frees-too-much": puback_frees_too_much,
}

if __name__ == "__main__":
    sys.exit(FINDINGS[sys.argv[1]]())
