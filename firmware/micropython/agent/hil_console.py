"""The agent's end of the console: numbers its lines, repeats lost ones, and takes commands only in order."""

import sys

from hil_lines import LONGEST_COMMAND, line, parse, split

if sys.implementation.name != "micropython":
    from typing import Any

    from hil_lines import Command, Pairs

# The REPL's Ctrl-A, Ctrl-B and Ctrl-D end the agent, so that other tools can take the board back.
# So does the carriage return that they send first, which leaves their Ctrl-A for the REPL to answer.
LEAVE = (1, 2, 4, 13)


class Console:
    def __init__(self, platform: Any) -> None:
        self.platform = platform
        self.input = bytearray()
        self.parts = b""
        # One flipped bit turns a line feed into Ctrl-B, so those keys count only after Ctrl-C.
        self.may_leave = False
        # The latest command that was taken. None until the harness asks for numbered lines.
        self.last: int | None = None
        self.count = 0
        # The latest lines, in a ring, so that the heap that `status` reports does not move with them.
        self.kept = bytearray(platform.spare())
        self.end = 0
        self.keep(b"\n")

    def send(self, sequence: int, verb: str, pairs: Pairs) -> None:
        if self.last is None:
            text = line(sequence, verb, pairs)
        else:
            text = line(sequence, verb, pairs + [("n", self.count)])
            self.keep(text.encode())
            self.count += 1
        self.platform.write(text)

    def keep(self, data: bytes) -> None:
        while data:
            size = min(len(data), len(self.kept) - self.end)
            self.kept[self.end : self.end + size] = data[:size]
            self.end = (self.end + size) % len(self.kept)
            data = data[size:]

    def interrupted(self) -> None:
        self.input = bytearray()
        self.may_leave = True
        self.platform.write("\nmqtt-hil agent: interrupted (Ctrl-B leaves)\n")
        if self.last is not None:
            self.send(0, "interrupted", [])

    def receive(self, wait_ms: int) -> Command | None:
        """The next command for the agent, if one has come. EOFError ends the agent."""
        while True:
            byte = self.platform.read(wait_ms)
            if byte is None:
                return None
            if byte in LEAVE and self.may_leave:
                raise EOFError
            if byte not in (10, 13):
                self.may_leave = byte == 3
                if len(self.input) <= LONGEST_COMMAND:
                    self.input.append(byte)
            elif self.input:
                text, self.input = bytes(self.input), bytearray()
                command = self.take(parse(text))
                if command:
                    return command

    def take(self, command: Command | None) -> Command | None:
        if command:
            sequence, verb, args = command
            if verb == "sync":
                self.sync(args.number("at"), args.number("from"), args.number("to"))
                return None
            if verb == "hello":
                self.last = sequence if args.flag("numbered") else None
            if self.last is None:
                return command
            if verb in ("hello", "reset") or sequence == self.last % 999999999 + 1:
                self.last = sequence
                parts, self.parts = self.parts, b""
                if verb == "part":
                    self.parts = parts + args.data("text")
                    self.send(sequence, "ok", [])
                    return None
                return split(sequence, parts) if verb == "whole" else command
        self.platform.write(line(0, "garbled", []))
        return None

    def sync(self, at: int, first: int, end: int) -> None:
        if self.last is None:
            self.send(0, "ready", [])
            return
        pairs = [("at", at), ("last", self.last), ("next", self.count)]
        if first < end:
            lines = bytes(self.kept[self.end :] + self.kept[: self.end]).split(b"\n")[1:-1]
            oldest = self.count - len(lines)
            pairs.append(("oldest", oldest))
            for number in range(max(first, oldest), min(end, self.count)):
                self.platform.write(lines[number - oldest].decode() + "\n")
        self.platform.write(line(0, "synced", pairs))
