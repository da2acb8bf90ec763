"""The lines of the agent protocol (docs/agent-protocol.md), for MicroPython and CPython."""

import binascii
import struct

try:
    from typing import Any

    Pairs = list[tuple[str, Any]]
except ImportError:
    pass  # MicroPython does not evaluate annotations.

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


def checksum(data: Any) -> str:
    return "%08x" % binascii.crc32(data)


def parse(line: bytes) -> tuple[int, str, Args] | None:
    """The sequence number, verb and keys of a command, or None if it is damaged."""
    body = line[:-10]
    if len(line) > LONGEST_COMMAND or line[:1] != b"@" or line[-10:] != b" *" + checksum(body).encode():
        return None
    try:
        words = body[1:].split(b" ")
        pairs = [word.split(b"=", 1) for word in words[2:]]
        return int(words[0].decode()), words[1].decode(), Args([(k.decode(), v) for k, v in pairs])
    except (ValueError, IndexError):
        return None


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
