"""The lines of the agent protocol (docs/agent-protocol.md), for MicroPython and CPython."""

import binascii
import struct
import sys

# MicroPython evaluates no annotations, and a `typing` that a board has may be a stub.
if sys.implementation.name != "micropython":
    from typing import Any

    Pairs = list[tuple[str, Any]]
    Command = tuple[int, str, "Args"]

LONGEST_COMMAND = 1024
LONGEST_VALUE = 256


class Failure(Exception):
    """Ends a command with an `error` reply of this kind."""

    def __init__(self, kind: str, text: str, code: int | None = None) -> None:
        super().__init__(text)
        self.kind = kind
        self.text = text
        self.code = code


class Args:
    """The keys of one command. An absent key reads as None, or as 0 if it is a number."""

    def __init__(self, pairs: list[tuple[str, bytes]], as_text: bool = False) -> None:
        self.pairs = pairs
        self.as_text = as_text or ("text", b"1") in pairs

    def written(self, key: str) -> bytes | None:
        for name, value in self.pairs:
            if name == key:
                return value
        return None

    def number(self, key: str, default: int = 0) -> int:
        value = self.written(key)
        return default if value is None else int(value.decode())

    def flag(self, key: str) -> bool:
        return self.number(key) == 1

    def data(self, key: str) -> Any:
        """The value as bytes; a generated payload is a bytearray, to spare a board the copy."""
        value = self.written(key)
        return None if value is None else decode(value)

    def text(self, key: str) -> Any:
        data = self.data(key)
        try:
            # Lone surrogates carry bad UTF-8 into a CPython client, whose job it is to refuse them.
            return None if data is None else str(data, "utf-8", "surrogateescape")
        except UnicodeError:
            raise Failure("unsupported", "this Python has no text that is not UTF-8")

    def value(self, key: str) -> Any:
        """The value as text if the command has `text=1`, else as bytes."""
        return self.text(key) if self.as_text else self.data(key)

    def groups(self, first: str) -> "list[Args]":
        """The repeated groups of keys that each begin with `first`."""
        groups: list[Args] = []
        for pair in self.pairs:
            if pair[0] == first:
                groups.append(Args([], self.as_text))
            if groups:
                groups[-1].pairs.append(pair)
        return groups


def slow_crc32(data: Any) -> int:
    """For a board without `binascii.crc32`. In halves, since a number of 32 bits is allocated."""
    high = low = 0xFFFF
    for byte in data:
        low ^= byte
        for _ in range(8):
            odd = low & 1
            high, low = high >> 1 ^ odd * 0xEDB8, (low >> 1 | (high & 1) << 15) ^ odd * 0x8320
    return (high ^ 0xFFFF) << 16 | low ^ 0xFFFF


def checksum(data: Any) -> str:
    return "%08x" % getattr(binascii, "crc32", slow_crc32)(data)


def parse(line: bytes) -> Command | None:
    """The sequence number, verb and keys of a command, or None if it is damaged."""
    body = line[:-10]
    if len(line) > LONGEST_COMMAND or line[:1] != b"@" or line[-10:] != b" *" + checksum(body).encode():
        return None
    try:
        sequence, rest = body[1:].split(b" ", 1)
        return split(int(sequence.decode()), rest)
    except ValueError:
        return None


def split(sequence: int, text: bytes) -> Command:
    words = text.split(b" ")
    pairs = [word.split(b"=", 1) for word in words[1:]]
    return sequence, words[0].decode(), Args([(key.decode(), value) for key, value in pairs])


def decode(value: bytes) -> bytes | bytearray:
    if value.startswith(b"%p"):
        length, seed = value[2:].decode().split(".")
        return pattern(int(length), int(seed))
    pieces = value.split(b"%")
    for index in range(1, len(pieces)):
        piece = pieces[index]
        if piece[:1] == b"x":
            pieces[index] = b"x" * int(piece[1:].decode())
        else:
            pieces[index] = binascii.unhexlify(piece[:2]) + piece[2:]
    return b"".join(pieces)


def pattern(length: int, seed: int) -> bytearray:
    data = bytearray(length)
    first, whole = seed << 22, length // 4
    for index in range(whole):
        struct.pack_into(">I", data, index * 4, first + index)
    data[whole * 4 :] = struct.pack(">I", first + whole)[: length % 4]
    return data


def encode(value: Any) -> str:
    if isinstance(value, (bool, int)):
        return str(int(value))
    data = value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value
    if len(data) > LONGEST_VALUE:
        return "%%h%d.%s" % (len(data), checksum(data))
    return "".join([chr(b) if 32 < b < 127 and chr(b) not in "%*@" else "%%%02X" % b for b in data])


def line(sequence: int, verb: str, pairs: Pairs) -> str:
    """A reply or an event. Keys whose value is None are left out."""
    words = ["%s=%s" % (key, encode(value)) for key, value in pairs if value is not None]
    body = " ".join(["@%d" % sequence, verb] + words)
    return "%s *%s\n" % (body, checksum(body.encode()))
