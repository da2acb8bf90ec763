"""What the agent needs from a MicroPython board: console, identity, network, clock and camera."""

import binascii
import select
import sys
from gc import collect, mem_free  # type: ignore[attr-defined]
from time import gmtime, ticks_diff, ticks_ms  # type: ignore[attr-defined]

if sys.implementation.name != "micropython":
    from typing import Any

    from hil_lines import Pairs

UNIX_TIME_OF_2000 = 946684800
# Where in `sys.modules` hil_network leaves the interfaces, for as long as the board runs.
INTERFACES = "hil_interfaces"


def optional(name: str) -> Any:
    """A module that only some boards have."""
    try:
        return __import__(name)
    except ImportError:
        return None


machine = optional("machine")


def is_up(interface: Any) -> bool:
    """A WINC1500 that was reset still says that it is connected, but has no address."""
    try:
        return bool(interface.isconnected() and interface.ifconfig()[0] != "0.0.0.0")
    except OSError:
        return False


class Board:
    def __init__(self) -> None:
        self.console = select.poll()
        self.console.register(sys.stdin, select.POLLIN)
        known: Any = sys.modules.get(INTERFACES, {})
        self.interface = known.get("up")
        self.camera_module = optional("csi") or optional("sensor")
        self.camera: Any = None

    def read(self, wait_ms: int) -> int | None:
        if not self.console.poll(wait_ms):
            return None
        byte = sys.stdin.buffer.read(1)
        if not byte:
            raise EOFError
        return byte[0]

    def spare(self) -> Any:
        """How many bytes of its latest lines the agent may keep."""
        collect()
        return max(512, min(mem_free() // 32, 16384))

    def write(self, text: str) -> None:
        sys.stdout.write(text)

    def now(self) -> Any:
        return ticks_ms()

    def since(self, then: int) -> Any:
        return ticks_diff(ticks_ms(), then)

    def caps(self) -> list[str]:
        return ["heap", "picture"] if self.camera_module else ["heap"]

    def identity(self) -> Pairs:
        omv = optional("omv")
        pairs: Pairs
        if omv:
            pairs = [("firmware", omv.version_string()), ("board", omv.board_type())]
            pairs.append(("serial", omv.board_id()))
        else:
            pairs = [("firmware", "MicroPython %d.%d.%d" % sys.implementation.version[:3])]
            pairs.append(("board", getattr(sys.implementation, "_machine", sys.platform)))
            if hasattr(machine, "unique_id"):
                pairs.append(("serial", binascii.hexlify(machine.unique_id())))
        return pairs

    def status(self) -> Pairs:
        collect()
        pairs: Pairs = [("heap", mem_free())]
        if self.interface:
            pairs += [("network", is_up(self.interface)), ("address", self.interface.ifconfig()[0])]
        return pairs

    def collect(self) -> None:
        collect()

    def set_clock(self, unix: int) -> None:
        clock = getattr(machine, "RTC", None) or getattr(optional("pyb"), "RTC", None)
        now = gmtime(unix - (UNIX_TIME_OF_2000 if gmtime(0)[0] == 2000 else 0))
        if clock:
            clock().datetime(now[:3] + (now[6] + 1,) + now[3:6] + (0,))
        elif gmtime()[0] < now[0] - 1:
            raise NotImplementedError("the clock is in %d, and there is no RTC to set" % gmtime()[0])

    def picture(self) -> Any:
        module = self.camera_module
        if module is None:
            raise NotImplementedError("this board has no camera")
        if self.camera is None:
            if hasattr(module, "CSI"):
                camera = module.CSI()
                set_format, set_size = camera.pixformat, camera.framesize
            else:
                camera = module
                set_format, set_size = module.set_pixformat, module.set_framesize
            camera.reset()
            # Every sensor has grayscale; not every one has colour.
            set_format(module.GRAYSCALE)
            set_size(module.QVGA)
            self.camera = camera
        return self.camera.snapshot().to_jpeg().bytearray()
