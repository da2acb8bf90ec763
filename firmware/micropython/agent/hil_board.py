"""What the agent needs from a MicroPython board: console, identity, network, clock and camera."""

import binascii
import select
import sys
from gc import collect, mem_free  # type: ignore[attr-defined]
from time import gmtime, sleep_ms, ticks_diff, ticks_ms  # type: ignore[attr-defined]

try:
    from typing import Any

    from hil_lines import Pairs
except ImportError:
    pass  # MicroPython does not evaluate annotations.

UNIX_TIME_OF_2000 = 946684800


def optional(name: str) -> Any:
    """A module that only some boards have."""
    try:
        return __import__(name)
    except ImportError:
        return None


network = optional("network")
machine = optional("machine")


def interface_that_is_up() -> Any:
    for wireless in (True, False):
        try:
            interface = network.WLAN(network.STA_IF) if wireless else network.LAN()
            if interface.isconnected():
                return interface
        except (AttributeError, OSError, TypeError):
            pass  # This board has no such interface.
    return None


def join(ssid: bytes | None, key: bytes | None, ethernet: bool, wait_ms: int) -> None:
    """Brings a network up unless one is, and prints `up`, `down` (it failed) or `none` (none was named).

    A port without the `network` module uses its host's.
    """
    if network is None or interface_that_is_up():
        print("up")
        return
    if ssid is None and not ethernet:
        print("none")
        return
    interface = network.LAN() if ssid is None else network.WLAN(network.STA_IF)
    interface.active(True)
    try:
        if ssid is None:
            interface.ifconfig("dhcp")
        elif key:
            interface.connect(ssid.decode(), key.decode())
        else:
            interface.connect(ssid.decode())
    except OSError:
        wait_ms = 0  # Its message stays on the board: a WiFi driver may quote the key in it.
    began = ticks_ms()
    while not interface.isconnected() and ticks_diff(ticks_ms(), began) < wait_ms:
        sleep_ms(100)
    print("up" if interface.isconnected() else "down")


class Board:
    def __init__(self) -> None:
        self.console = select.poll()
        self.console.register(sys.stdin, select.POLLIN)
        self.interface = interface_that_is_up()
        self.camera_module = optional("csi") or optional("sensor")
        self.camera: Any = None

    def read(self, wait_ms: int) -> int | None:
        if not self.console.poll(wait_ms):
            return None
        byte = sys.stdin.buffer.read(1)
        return byte[0] if byte else 4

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
            pairs += [("network", self.interface.isconnected()), ("address", self.interface.ifconfig()[0])]
        return pairs

    def collect(self) -> None:
        collect()

    def set_clock(self, unix: int) -> None:
        # A port without a real-time clock uses its host's.
        if hasattr(machine, "RTC"):
            now = gmtime(unix - (UNIX_TIME_OF_2000 if gmtime(0)[0] == 2000 else 0))
            machine.RTC().datetime(now[:3] + (now[6] + 1,) + now[3:6] + (0,))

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
