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


def hello(who: str) -> bytes:
    """A 5.0 CONNECT for a session that lasts 300 s."""
    expiry = b"\x11" + struct.pack(">I", 300)
    return packet(0x10, text("MQTT") + bytes([5, 0, 0, 60, len(expiry)]) + expiry + text(NAME + who))


def connect(who: str) -> tuple[socket.socket, bool]:
    """The connection, and Session Present."""
    link = socket.create_connection(ADDRESS, timeout=2)
    link.sendall(hello(who))
    return link, read(link)[2] == 1


def subscribe(link: socket.socket, options: int) -> None:
    link.sendall(packet(0x82, b"\0\1\0" + text(NAME) + bytes([options])))
    assert read(link)[0] == 0x90, "a SUBACK"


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


FINDINGS: dict[str, Callable[[], bool]] = {
    "session-dies-with-violation": session_dies_with_violation,
    "old-retain-as-published": old_retain_as_published,
}

if __name__ == "__main__":
    sys.exit(FINDINGS[sys.argv[1]]())
