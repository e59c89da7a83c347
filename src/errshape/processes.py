"""Worker processes. They are kept between jobs, and end with this process however it ends."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from multiprocessing import Pipe, resource_tracker
from multiprocessing.connection import Connection
from typing import Any

from errshape.errors import ErrshapeError
from errshape.memory import tune_memory

IDLE_SECONDS = 300

Call = Callable[..., Any]
"""Takes a function and its arguments, and returns what it gave in a worker."""

_workers: list["_Worker"] = []
_starting = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.clear)


def available_cores() -> int:
    """The machine's cores, within this process's affinity and its container's CPU quota."""
    from loky import cpu_count

    return cpu_count()


def started() -> int:
    return len(_workers)


def when_ready(count: int, function: Call, join: Callable[[Call], None]) -> None:
    """Pass each of ``count`` workers to ``join``, as soon as it has imported ``function``."""

    def ready(worker: _Worker, future: Future) -> None:
        if not future.exception():
            join(worker.call)

    for worker in _first(count):
        worker.begin(callable, function).add_done_callback(partial(ready, worker))


def import_ahead(count: int, module: str) -> None:
    """Have ``count`` workers import a module, without waiting for them."""
    for worker in _first(count):
        worker.begin(_import, module)


def stop() -> None:
    """End the workers now, even those that are busy or still starting."""
    with suppress(IndexError):  # Two threads may be at it.
        while True:
            _workers.pop().executor.shutdown(kill_workers=True)


class _Worker:
    def __init__(self) -> None:
        from loky import ProcessPoolExecutor

        self._lifeline = Pipe(duplex=False)
        self.executor = ProcessPoolExecutor(
            1,
            timeout=IDLE_SECONDS,
            initializer=_follow,
            initargs=self._lifeline[:1],
            # loky would take our late imports and large matrices for a leak, warn and restart.
            env={"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15", "OPENBLAS_NUM_THREADS": "1"},
        )

    def begin(self, function: Call, *arguments: object) -> Future:
        """Its future never ends if the process has died, and the next job gets a new worker."""
        try:
            with _interrupts_held():
                return self.executor.submit(function, *arguments)
        except BrokenExecutor:
            with suppress(ValueError):  # Another thread was first.
                _workers.remove(self)
            return Future()

    def call(self, function: Call, *arguments: object) -> Any:
        try:
            return self.executor.submit(function, *arguments).result()
        except BrokenExecutor as error:
            raise ErrshapeError(
                "A worker process was ended from outside, most likely for want of memory. "
                "Try again with fewer `jobs=`."
            ) from error


def _first(count: int) -> list[_Worker]:
    with _starting:
        _workers.extend(_Worker() for _ in range(count - len(_workers)))
        return _workers[:count]


def _import(module: str) -> None:
    import_module(module)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Block Ctrl-C, which reaches every process of the terminal.

    A worker that starts meanwhile inherits the mask, and so ignores it from its first import on.
    """
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    resource_tracker.ensure_running()  # Its start, with the first worker, would lift the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow(lifeline: Connection) -> None:
    """In a worker: exit when the parent's end of the pipe closes, as even a kill makes it."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    tune_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
