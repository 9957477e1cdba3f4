"""Answers come from a process of their own, one at a time, so that one that takes too long can be stopped.

It shares only a pipe with the server. A pool's locks would stay taken if a signal to the whole group killed it.
"""

import asyncio
import contextlib
import multiprocessing
import signal
import traceback
from multiprocessing.connection import Connection
from typing import Any

from ..errors import WorldgenError
from .answers import answer
from .state import State
from .subject import Subject

_ANSWER_SECONDS = 30.0
_COMPILING_SECONDS = 600.0  # That depends on the subject alone, and not on what a request asks.
_GRACE_SECONDS = 2.0  # For an answer that nobody waits for any more. A new process would take about as long.
_FAILED = "The explorer could not answer. Its terminal says why."


class Worker:
    _ready_for: Subject | None

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._start()

    async def answer(self, part: str, subject: Subject, state: State, abandoned: asyncio.Event) -> dict[str, Any]:
        async with self._turn:
            if subject != self._ready_for and not abandoned.is_set():
                await self._run(("ready", subject, state), _COMPILING_SECONDS, asyncio.Event())
                self._ready_for = subject
            return {} if abandoned.is_set() else await self._run((part, subject, state), _ANSWER_SECONDS, abandoned)

    def stop(self) -> None:
        self._process.kill()
        self._process.join()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_work, args=[far_end], daemon=True)
        self._process.start()
        far_end.close()
        self._ready_for = None

    async def _run(self, question: tuple[Any, ...], seconds: float, abandoned: asyncio.Event) -> dict[str, Any]:
        async def give_up() -> None:
            await abandoned.wait()
            await asyncio.sleep(_GRACE_SECONDS)

        asking, giving_up = map(asyncio.ensure_future, (asyncio.to_thread(_ask, self._pipe, question), give_up()))
        await asyncio.wait([asking, giving_up], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        giving_up.cancel()
        if (has_ended := asking.done()) and (result := asking.result()) is not None:
            return dict(result)
        self.stop()
        self._start()
        if has_ended:
            raise WorldgenError("the process that draws the page was ended, perhaps for lack of memory")
        raise WorldgenError(f"this was stopped after {seconds:g} seconds; a rare condition is the usual cause")


def _ask(pipe: Connection, question: tuple[Any, ...]) -> Any:
    """The answer, or None if the process has ended."""
    with contextlib.suppress(EOFError, OSError):
        pipe.send(question)
        return pipe.recv()
    return None


def _work(pipe: Connection) -> None:
    """Answer for as long as the server lives. Ctrl-C reaches both processes, and is for the server to act on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(EOFError, OSError):
        while question := pipe.recv():
            try:
                result = answer(*question)
            except Exception:
                traceback.print_exc()
                result = {"error": _FAILED}
            pipe.send(result)
