"""Makes modules in a board's RAM from source that the harness sends in pieces, and picks the adapter."""

import gc
import sys

if sys.implementation.name != "micropython":
    from typing import Any

scope: dict[str, Any] = {}
agents: list[Any] = []


class Module:
    """Stands in for a module object, which MicroPython code cannot make."""

    # The globals of its code.
    in_ram: Any = None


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


def begin(name: str, origin: str) -> None:
    global scope
    scope = {"__name__": name, "__file__": origin}


def define(source: bytes, lines_before: int) -> None:
    """Runs some statements of the module. The compiler needs several times the size of what it is given."""
    source = b"\n" * lines_before + source
    gc.collect()
    exec(source, scope)
    # A long class comes a few methods at a time.
    for name in [name for name in scope if name.startswith("_more_of_")]:
        more = scope.pop(name)
        for method in dir(more):
            if not method.startswith("__"):
                setattr(scope[name[9:]], method, getattr(more, method))


def install() -> None:
    module = Module()
    module.in_ram = scope
    for key, value in scope.items():
        setattr(module, key, value)
    register(scope["__name__"], module)


def prepare(choices: list[tuple[str | None, str]]) -> None:
    """Makes an agent for the first (client module, adapter module) whose client imports."""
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
    agents.append(sys.modules["hil_agent"].Agent(chosen, sys.modules["hil_board"].Board()))
    return None
