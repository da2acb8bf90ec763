"""What the adapter of an asyncio client derives from, for MicroPython and CPython."""

import asyncio
import sys

from hil_agent import POLL_MS, Adapter, Agent

if sys.implementation.name != "micropython":
    from typing import Any

    from hil_agent import Steps


async def one_turn() -> None:
    """MicroPython's `sleep` is no coroutine, so the loop cannot be given it directly."""
    await asyncio.sleep(POLL_MS / 1000)


class AsyncAdapter(Adapter):
    """Its commands are `async def`. Between them the agent runs the loop, and so the client's tasks."""

    poll_waits = True

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self.loop = asyncio.new_event_loop()
        for verb in ("connect", "publish", "subscribe", "unsubscribe", "ping", "disconnect"):
            setattr(self, verb, self.as_task(getattr(self, verb)))

    def as_task(self, method: Any) -> Any:
        def start(*args: Any) -> Steps:
            outcome: list[Any] = []
            self.task = self.loop.create_task(self.keep(outcome, method, args))
            self.agent.running = True
            return self.outcome(outcome)

        return start

    async def keep(self, outcome: list[Any], method: Any, args: Any) -> None:
        try:
            outcome.append(await method(*args))
        except Exception as error:
            outcome.append(error)

    def outcome(self, outcome: list[Any]) -> Steps:
        while not outcome:
            yield
        if isinstance(outcome[0], Exception):
            # The client may have left the closing of its socket to a task.
            self.poll()
            raise outcome[0]
        return outcome[0]

    def poll(self) -> None:
        self.loop.run_until_complete(one_turn())

    def drop(self) -> None:
        """Leaves the tasks uncancelled, since a client may say DISCONNECT as it tidies up."""
        self.loop.close()
