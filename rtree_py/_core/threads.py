"""The pool that all our threads come from."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


class Threads(ThreadPoolExecutor):
    """A thread's stack is memory like any other, so a thread that cannot start is a MemoryError."""

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        try:
            return super().submit(fn, *args, **kwargs)
        except RuntimeError as error:
            if str(error).startswith(("can't start new thread", "can't allocate lock")):
                raise MemoryError("not enough memory to start a thread") from error
            raise
