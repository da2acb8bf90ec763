"""Finds a board's network interface, or brings one up. The harness runs it once, and does not keep it.

Constructing an interface resets a WINC1500, and the RT1062's Ethernet PHY. So one that exists is looked for
first, and one that is made here is remembered until the board boots again.
"""

import sys
from time import sleep_ms, ticks_diff, ticks_ms  # type: ignore[attr-defined]

from hil_board import INTERFACES, is_up, optional

if sys.implementation.name != "micropython":
    from typing import Any

UP, DOWN, UNNAMED = 0, 1, 2
# A PHY that was reset takes this long to find its link again.
LINK_MS = 5000

network = optional("network")
known: Any = sys.modules.setdefault(INTERFACES, {})  # type: ignore[arg-type]


def existing() -> list[Any]:
    """The interfaces that the firmware lists, or that boot.py, main.py or an earlier run have made."""
    found = list(known.values()) + list(network.route() if hasattr(network, "route") else ())
    for module in (__import__("__main__"), sys.modules.get("boot"), sys.modules.get("main")):
        found += getattr(module, "__dict__", {}).values()
    return [
        each
        for each in found
        if hasattr(each, "ifconfig") and hasattr(each, "isconnected") and not isinstance(each, type)
    ]


def interface(kind: str) -> Any:
    if kind not in known:
        make = getattr(network, kind)
        # A WLAN object that exists may be the access point's; only the WINC1500 has one for both.
        same = [each for each in existing() if type(each) is make and (kind == "LAN" or is_winc(each))]
        known[kind] = same[0] if same else make() if kind == "LAN" else make(network.STA_IF)
    return known[kind]


def is_winc(each: Any) -> bool:
    return hasattr(each, "netinfo")


def comes_up(each: Any, wait_ms: int) -> bool:
    began = ticks_ms()
    while not is_up(each):
        if ticks_diff(ticks_ms(), began) >= wait_ms:
            return False
        sleep_ms(100)
    known["up"] = each
    return True


def join(ssid: bytes | None, key: bytes | None, ethernet: bool, wait_ms: int) -> int:
    """A port without the `network` module uses its host's."""
    if network is None or any(comes_up(each, 0) for each in existing()):
        return UP
    if ssid is None and not ethernet:
        for kind in ("WLAN", "LAN"):
            try:
                each = interface(kind)
                if comes_up(each, LINK_MS if kind == "LAN" and each.active() else 0):
                    return UP
            except (AttributeError, OSError, TypeError):
                pass  # This board has no such interface.
        return UNNAMED
    each = interface("LAN" if ssid is None else "WLAN")
    if not is_up(each):
        each.active(True)
        try:
            if ssid is None:
                each.ifconfig("dhcp")
            elif key:
                each.connect(ssid.decode(), key.decode())
            else:
                each.connect(ssid.decode())
        except OSError:
            # Its message stays on the board: a WiFi driver may quote the key in it.
            wait_ms = wait_ms if ssid is None else 0
    return UP if comes_up(each, wait_ms) else DOWN
