"""Makes modules in a board's RAM from source that the harness sends in pieces, and picks the adapter."""

import gc
import sys

try:
    from typing import Any
except ImportError:
    pass  # MicroPython does not evaluate annotations.

pieces: list[bytes] = []


class Module:
    """Stands in for a module object, which MicroPython code cannot make."""

    in_ram = True


def forget(names: list[str]) -> None:
    """Drops what any run has put in RAM, and these modules too, so that the next import reads the board."""
    for name in list(sys.modules):
        if name in names or hasattr(sys.modules[name], "in_ram"):
            del sys.modules[name]
    gc.collect()


def register(name: str, module: Any) -> None:
    sys.modules[name] = module
    if "." in name:
        package, last = name.rsplit(".", 1)
        if not hasattr(sys.modules.get(package), "in_ram"):
            register(package, Module())
        setattr(sys.modules[package], last, module)


def install(name: str, origin: str) -> None:
    source = b"".join(pieces)
    pieces.clear()
    gc.collect()
    scope = {"__name__": name, "__file__": origin}
    exec(source, scope)
    module = Module()
    for key, value in scope.items():
        setattr(module, key, value)
    register(name, module)


def prepare(choices: list[tuple[str | None, str]]) -> Any:
    """An agent for the first (client module, adapter module) whose client imports."""
    client, adapter = choices[0]
    chosen = sys.modules[adapter].Client
    if client:
        try:
            __import__(client)
        except ImportError:
            if len(choices) > 1:
                return prepare(choices[1:])
            raise
        chosen.module = sys.modules[client]
    return sys.modules["hil_agent"].Agent(chosen, sys.modules["hil_board"].Board())
