"""Run one piece of work on many items: here, on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

import logging
import os
import pickle
import signal
import threading
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

from threadpoolctl import threadpool_limits

from hiervar.base.checks import SIZE
from hiervar.base.errors import InputError
from hiervar.base.memory import collect_seldom

type Progress = Callable[[str, int, int], None]

ATTEMPTS = 3  # at items whose process died
PATIENCE = 60.0  # seconds for which a cluster that has lost every worker may find another


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class Workers:
    """Where work runs. The results are the same anywhere.

    Attributes
    ----------
    jobs : the number of local processes; by default every core, once the work repays starting them.
        Each uses one thread for linear algebra.
    scheduler : the address of a Dask scheduler, or a client
    """

    jobs: int | None = None
    scheduler: Any = None

    def __post_init__(self) -> None:
        if self.jobs is not None:
            SIZE.check_one("jobs", self.jobs)

    @property
    def cores(self) -> int:
        if self.jobs:
            return int(self.jobs)
        from joblib import cpu_count  # unlike os.cpu_count, it heeds the limits of SLURM and of containers

        return cpu_count()

    def map[T, R](
        self, work: Callable[[T], R], item: Callable[[int], T], numbers: Sequence[int], *, heavy: bool
    ) -> Iterator[tuple[int, R]]:
        """Yield each number with `work(item(number))` as it finishes. Only a few items exist at a time."""
        if self.scheduler is not None:
            return _on_cluster(self.scheduler, work, item, numbers)
        if len(numbers) > 1 and (heavy or self.jobs) and self.cores > 1:
            return _on_cores(min(self.cores, len(numbers)), work, item, numbers)
        return ((number, work(item(number))) for number in numbers)

    def in_threads[T, R](
        self, work: Callable[[T], R], item: Callable[[int], T], numbers: Sequence[int]
    ) -> Iterator[tuple[int, R]]:
        """As `map`, for work in compiled code. Threads need no memory of their own for libraries, as processes do."""
        if self.scheduler is not None:
            yield from _on_cluster(self.scheduler, work, item, numbers)
            return
        yield from zip(numbers, threaded(lambda number: work(item(number)), numbers, self.cores), strict=True)

    def release(self) -> None:
        """Give back the memory of local processes, which otherwise wait half a minute for more work."""
        from joblib.externals.loky import get_reusable_executor

        if self.scheduler is None and self.cores > 1:
            get_reusable_executor(reuse=True).shutdown()


def threaded[T, R](work: Callable[[T], R], items: Iterable[T], cores: int) -> Iterator[R]:
    """As the built-in `map`, in threads. Few items are begun ahead, so that little is held, or waited for on Ctrl-C."""
    if cores == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(cores) as threads:
        begun: deque[Future[R]] = deque()
        for item in items:
            begun.append(threads.submit(work, item))
            if len(begun) > 2 * cores:
                yield begun.popleft().result()
        yield from (future.result() for future in begun)


def is_heavy(variants: int, people: int) -> bool:
    """Say if a pass over so many genotypes takes more than a few seconds, and so repays starting processes."""
    return variants * (1 + people / 20_000) > 80_000


def _pack(work: Callable[..., Any]) -> bytes:
    import cloudpickle

    return cloudpickle.dumps(work)


_here = threading.local()


def _run(key: str, packed: bytes | Path, number: int, item: Any) -> tuple[int, Any]:
    """The work holds arrays over all the people, so each thread unpacks it once and keeps it."""
    if getattr(_here, "key", None) != key:
        _here.work, _here.key = pickle.loads(packed.read_bytes() if isinstance(packed, Path) else packed), key
        threadpool_limits(1)
    return number, _here.work(item)


def _follow_parent(parent: int) -> None:
    """Make this worker end when its parent does, even by kill -9, and leave Ctrl-C to the parent."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    collect_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _on_cores(
    jobs: int, work: Callable[..., Any], item: Callable[[int], Any], numbers: Sequence[int]
) -> Iterator[tuple[int, Any]]:
    from concurrent.futures.process import BrokenProcessPool

    from joblib import Parallel, delayed

    left, key = dict.fromkeys(numbers), uuid.uuid4().hex
    each_worker = {"idle_worker_timeout": 30, "initializer": _follow_parent, "initargs": (os.getpid(),)}
    # joblib replaces a worker whose memory has grown, which loses nothing. It warns from a thread of its own.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
    with TemporaryDirectory(prefix="hiervar-") as folder:
        (packed := Path(folder, "work")).write_bytes(_pack(work))
        for _ in range(ATTEMPTS):
            pool = Parallel(jobs, "loky", "generator_unordered", batch_size=1, max_nbytes=None, **each_worker)
            try:
                for number, result in pool(delayed(_run)(key, packed, n, item(n)) for n in list(left)):
                    del left[number]
                    yield number, result
                return
            except BrokenProcessPool:
                continue
    raise OSError("Worker processes keep being killed, most likely for lack of memory. Use fewer jobs (--jobs).")


def _on_cluster(
    scheduler: Any, work: Callable[..., Any], item: Callable[[int], Any], numbers: Sequence[int]
) -> Iterator[tuple[int, Any]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError('A scheduler needs Dask. In the clone of hiervar, run: pip install ".[cluster]"') from error

    with ExitStack() as stack:
        if isinstance(client := scheduler, str):
            for name in ("distributed", "distributed.client"):  # Dask gives each a level of its own
                stack.enter_context(_without_log(name))
            with _asking_scheduler():
                client = stack.enter_context(Client(scheduler, set_as_default=False))
        with _asking_scheduler(), warnings.catch_warnings(action="ignore", category=UserWarning):  # that it is large
            # As a task and not as scattered data, it outlives any worker that holds it.
            packed = client.submit(bytes, _pack(work), pure=False)

        def submit(number: int) -> Any:
            return client.submit(_run, packed.key + "-here", packed, number, item(number), pure=False)

        for future in _as_finished(client, submit, numbers):
            with _asking_scheduler():
                failure = future.exception()
                result = None if failure else future.result()
            if isinstance(failure, KilledWorker):
                raise OSError("Dask's workers keep dying, most likely for lack of memory. Give each more.") from failure
            if result is None:
                raise failure
            yield result


def _as_finished(client: Any, submit: Callable[[int], Any], numbers: Sequence[int]) -> Iterator[Any]:
    """Yield each number's future once it is done. The wait for a first worker has no end, as it may be in a queue."""
    waiting, running, last_seen = iter(numbers), set[Any](), None
    finished: SimpleQueue[Any] = SimpleQueue()
    while True:
        with _asking_scheduler():
            if client.status != "running":  # or the next question would wait while it tries to connect again
                raise ConnectionError("the connection was lost")
            threads = sum(client.nthreads().values())
            # Enough to keep every thread busy, and to show an adaptive cluster that more would be used.
            for future in map(submit, islice(waiting, max(4 * max(threads, 4) - len(running), 0))):
                running.add(future)
                future.add_done_callback(finished.put)
        if not running:
            return
        if threads:
            last_seen = time.monotonic()
        elif last_seen is not None and time.monotonic() - last_seen > PATIENCE:
            raise OSError(f"Every Dask worker has died or left, and none has joined in {PATIENCE:g} seconds.")
        try:
            future = finished.get(timeout=1)
        except Empty:
            continue
        running.remove(future)
        yield future


@contextmanager
def _asking_scheduler() -> Iterator[None]:
    """Turn the several errors by which Dask shows that its scheduler is gone into one."""
    from distributed.client import ClosedClientError

    try:
        yield
    except (OSError, CancelledError, ClosedClientError) as error:
        detail = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise OSError(f"The Dask scheduler has stopped or cannot be reached ({detail}).") from error


@contextmanager
def _without_log(name: str) -> Iterator[None]:
    """Dask logs tracebacks for a lost connection, which is reported here in one line."""
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)
