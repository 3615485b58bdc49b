"""The pool that all our threads come from."""

import mmap
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

ROOM_TO_START = 32 << 20  # Well above the usual stacks, of 8 or 16 MB.


class Threads(ThreadPoolExecutor):
    """A thread's stack is memory like any other, so a thread that cannot start is a MemoryError."""

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        try:
            # Python waits for ever on a thread that got its stack, but no room for its first call.
            mmap.mmap(-1, ROOM_TO_START).close()
            return super().submit(fn, *args, **kwargs)
        except (OSError, RuntimeError) as error:
            if isinstance(error, OSError) or str(error).startswith(("can't start", "can't alloc")):
                raise MemoryError("not enough memory to start a thread") from error
            raise
