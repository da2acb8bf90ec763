"""Runs the agent on CPython, over standard input and output: `python hil_host.py ADAPTER.py`."""

import os
import platform
import runpy
import select
import sys
import time

from hil_agent import Agent
from hil_lines import Pairs


class Host:
    def read(self, wait_ms: int) -> int | None:
        if not select.select([sys.stdin], [], [], wait_ms / 1000)[0]:
            return None
        byte = os.read(sys.stdin.fileno(), 1)
        if not byte:
            raise EOFError
        return byte[0]

    def spare(self) -> int:
        return 1 << 16

    def write(self, text: str) -> None:
        print(text, end="", flush=True)

    def now(self) -> int:
        return time.monotonic_ns() // 1_000_000

    def since(self, then: int) -> int:
        return self.now() - then

    def caps(self) -> list[str]:
        return []

    def identity(self) -> Pairs:
        return [("firmware", f"{platform.python_implementation()} {platform.python_version()}")]

    def status(self) -> Pairs:
        return []

    def collect(self) -> None:
        """CPython frees as it goes."""

    def set_clock(self, unix: int) -> None:
        """The host's clock is the harness's own."""

    def picture(self) -> bytes:
        raise NotImplementedError("this host has no camera")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Agent(runpy.run_path(sys.argv[1])["Client"], Host()).serve()
