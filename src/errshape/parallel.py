"""Run independent tasks on this machine's cores or on a dask cluster, and report progress."""

import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, partial
from multiprocessing import parent_process
from numbers import Integral
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from errshape import processes
from errshape.errors import InputError, needs_extra
from errshape.version import __version__

Task = TypeVar("Task")
Answer = TypeVar("Answer")
Other = TypeVar("Other")

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the tasks done and the tasks in all."""

# Enough batches to balance the load and move a progress bar, few enough to cost nothing.
BATCHES, FEW_BATCHES = 128, 16
CONNECT_SECONDS = 10
# With fewer batches than this for each, another process is not worth starting.
BATCHES_A_PROCESS = 4


@dataclass(frozen=True)
class _Turn:
    """What passes between the thread that called `Workers.beside` and the shared jobs' threads."""

    core_is_free: Future[None] = field(default_factory=Future)
    cancelled: threading.Event = field(default_factory=threading.Event)
    calls: SimpleQueue[Callable[[], object]] = field(default_factory=SimpleQueue)
    """For the caller's thread to make: reports of progress, and those that raise a job's error."""

    def go_on(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError

    def catch_up(self) -> None:
        while not self.calls.empty():
            self.calls.get()()


_AT_ONCE = _Turn()
_AT_ONCE.core_is_free.set_result(None)
# A thread's own turn, and those of the shared jobs that it has started.
_turn = ContextVar("turn", default=_AT_ONCE)
_beside: ContextVar[tuple[_Turn, ...]] = ContextVar("beside", default=())


def stream(seed: int, *names: object) -> np.random.Generator:
    """The random stream of one named task.

    It depends on the seed and the names alone, so neither the number of workers nor the
    presence of other tasks changes an answer.
    """
    digest = hashlib.sha256(repr([str(name) for name in names]).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16])])


@dataclass(frozen=True, kw_only=True)
class Workers:
    """Where tasks run.

    This process begins at once, and worker processes join in as soon as they have started. A job
    of only a few tasks runs on threads.

    Parameters
    ----------
    jobs
        Cores to use; by default all that a container's or a batch job's limits allow.
    scheduler
        Address of a dask.distributed scheduler to use instead (the ``cluster`` extra).
    progress
        Called as ``progress(stage, done, total)`` while tasks finish, always in the caller's
        thread. Several stages may be under way at once.
    threads_only
        Use no worker process on this machine.
    """

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None
    threads_only: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, Integral) and self.jobs >= 1):
            raise InputError(f"jobs must be a whole number of at least 1, not {self.jobs!r}.")

    @property
    def threads(self) -> int:
        if self.jobs is not None:
            return self.jobs
        return processes.available_cores()

    def local(self) -> "Workers":
        """The same cores as threads, for tasks that need this process's memory or files."""
        return replace(self, scheduler=None, threads_only=True)

    def map(
        self,
        function: Callable[[Task], Answer],
        tasks: Sequence[Task],
        *,
        stage: str,
        apart: bool = False,
    ) -> list[Answer]:
        """``function`` of each task, in the tasks' order. Unless `local`, both must pickle.

        ``apart`` is for a function that must not run twice at once in one process, such as
        drawing. It stays on this machine.
        """
        if not tasks:
            return []
        size = -(-len(tasks) // BATCHES)
        batches = [tasks[start : start + size] for start in range(0, len(tasks), size)]
        run = self._on_cluster if self.scheduler and not apart else partial(self._on_cores, apart)
        answers: list[Answer] = []
        self.report(stage, 0, len(tasks))
        for batch in run(partial(_run_batch, function), batches):
            answers.extend(batch)
            self.report(stage, len(answers), len(tasks))
        return answers

    def beside(
        self, own: Callable[[], Answer], *shared: Callable[[], Other]
    ) -> tuple[Answer, list[Other]]:
        """The answers of jobs that do not depend on one another.

        ``own`` has this process to itself. Meanwhile the tasks that the ``shared`` jobs give to
        `map` go to the worker processes, and this process joins in when ``own`` is done.
        """
        turn = _Turn()

        def in_its_turn(job: Callable[[], Other]) -> Other:
            _turn.set(turn)
            return job()

        with _serial_blas(), ThreadPoolExecutor(len(shared)) as threads:
            if not (self.scheduler or self._most_others):
                return own(), [job() for job in shared]
            others = [threads.submit(in_its_turn, job) for job in shared]
            before = _beside.set((*_beside.get(), turn))
            try:
                for each in others:
                    each.add_done_callback(lambda done: turn.calls.put(done.result))
                answer = own()
                turn.core_is_free.set_result(None)
                while not all(each.done() for each in others):
                    turn.calls.get()()
                turn.catch_up()
                return answer, [each.result() for each in others]
            finally:
                _beside.reset(before)
                turn.cancelled.set()
                turn.core_is_free.cancel()

    def expect(self, module: str, *, start: bool = False) -> None:
        """Have the worker processes import a module now, for tasks that will come.

        With ``start``, one is started for that if none is up.
        """
        wanted = max(processes.started(), start and not self.scheduler)
        processes.import_ahead(min(self._most_others, wanted), module)

    def report(self, stage: str, done: int, total: int) -> None:
        """Jobs that run `beside` one another also learn here that one of them has failed."""
        (turn := _turn.get()).go_on()
        for each in _beside.get():
            each.catch_up()
        if self.progress is not None:
            tell = partial(self.progress, stage, done, total)
            if turn is _AT_ONCE:
                tell()
            else:
                turn.calls.put(tell)

    @property
    def _most_others(self) -> int:
        """How many worker processes may help this one."""
        # A worker of the user's own pool starts no children: it could not exit until they did.
        return 0 if self.threads_only or parent_process() is not None else self.threads - 1

    def _on_cores(
        self, apart: bool, run: Callable[[Task], Answer], batches: list[Task]
    ) -> Iterator[Answer]:
        # A process that is up already costs nothing to start.
        worthwhile = max(len(batches) // BATCHES_A_PROCESS - 1, processes.started())
        others, turn = min(self._most_others, worthwhile, len(batches) - 1), _turn.get()
        here = 1 if apart or others else min(self.threads, len(batches))
        with _serial_blas():
            if here == 1 and not others:
                turn.core_is_free.result()
                yield from map(run, batches)
                return
            free: SimpleQueue[Callable[[Task], Answer]] = SimpleQueue()
            for _ in range(here):
                turn.core_is_free.add_done_callback(lambda _: free.put(run))

            def join(call: processes.Call) -> None:
                # With two places, a worker's next batch is waiting when it ends one. Of a few
                # batches, the last would wait there while this process had nothing to do.
                for _ in range(1 + (len(batches) > FEW_BATCHES)):
                    free.put(partial(call, _run_remotely, run))

            answers: list[Future[Answer]] = [Future() for _ in batches]
            waiting = zip(batches, answers, strict=True)

            def next_anywhere() -> None:
                # The place comes first, or a batch could wait for one while later ones overtook it.
                place = free.get()
                batch, answer = next(waiting)
                try:
                    turn.go_on()
                    answer.set_result(place(batch))
                except BaseException as error:
                    answer.set_exception(error)
                free.put(place)

            processes.when_ready(others, run, join)
            pool = ThreadPoolExecutor(here + 2 * others)
            try:
                for _ in batches:
                    pool.submit(next_anywhere)
                yield from map(Future.result, answers)
            finally:
                pool.shutdown(cancel_futures=True)

    def _on_cluster(self, run: Callable[[Task], Answer], batches: list[Task]) -> Iterator[Answer]:
        with needs_extra("cluster"):
            from distributed import Client
        remedy = "or leave out `scheduler=` to run on this machine."
        try:
            client = Client(self.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No dask scheduler answers at {self.scheduler} ({error}). "
                f"Check the address, {remedy}"
            ) from error

        def await_worker() -> None:
            try:
                client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            except TimeoutError:
                raise InputError(
                    f"The dask scheduler at {self.scheduler} has no workers. "
                    f"Start one with 'dask worker {self.scheduler}', {remedy}"
                ) from None

        with client:
            await_worker()
            ask = resolve_name, "errshape.version:__version__"
            try:
                versions = {client.run_on_scheduler(*ask)}
            except ImportError:
                versions = {None}
            # A worker that is lost just now has no version, and costs only time.
            replies = client.run(*ask, on_error="return").values()
            versions |= {reply for reply in replies if not isinstance(reply, OSError)}
            if versions != {__version__}:
                raise InputError(
                    f"The dask scheduler at {self.scheduler} and all its workers need errshape "
                    f"{__version__}. Install it there and restart them, {remedy}"
                )
            for future in client.map(partial(_run_remotely, run), batches, pure=False):
                while True:
                    try:
                        yield future.result(CONNECT_SECONDS)
                        break
                    except TimeoutError:
                        await_worker()


def _run_batch(function: Callable[[Task], Answer], batch: Sequence[Task]) -> list[Answer]:
    return [function(task) for task in batch]


def _run_remotely(run: Callable[[Task], Answer], batch: Task) -> Answer:
    _serial_blas_for_good()
    return run(batch)


@cache
def _serial_blas_for_good() -> None:
    """Never lifted, since a worker's other threads may be in the middle of a batch."""
    _serial_blas()


def _serial_blas() -> AbstractContextManager[object]:
    """Threaded BLAS rounds differently, and would let the number of cores change an answer."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    """Those of NumPy and SciPy. Finding them means a search of every loaded library."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()
