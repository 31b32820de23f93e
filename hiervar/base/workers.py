"""Run one piece of work on many items: here, on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

import pickle
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from threadpoolctl import threadpool_limits

from hiervar.base.checks import SIZE
from hiervar.base.errors import InputError

type Progress = Callable[[str, int, int], None]

ATTEMPTS = 3  # at items whose process died


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class Workers:
    """Where work runs. The results are the same anywhere.

    Attributes
    ----------
    jobs : the number of local processes; by default every core, once the work repays starting them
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

    def release(self) -> None:
        """Give back the memory of local processes, which otherwise wait half a minute for more work."""
        from joblib.externals.loky import get_reusable_executor

        if self.scheduler is None and self.cores > 1:
            get_reusable_executor(reuse=True).shutdown()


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


def _on_cores(
    jobs: int, work: Callable[..., Any], item: Callable[[int], Any], numbers: Sequence[int]
) -> Iterator[tuple[int, Any]]:
    from concurrent.futures.process import BrokenProcessPool

    from joblib import Parallel, delayed

    left, key = dict.fromkeys(numbers), uuid.uuid4().hex
    with TemporaryDirectory(prefix="hiervar-") as folder:
        (packed := Path(folder, "work")).write_bytes(_pack(work))
        for _ in range(ATTEMPTS):
            pool = Parallel(jobs, "loky", "generator_unordered", batch_size=1, max_nbytes=None, idle_worker_timeout=30)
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
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError('A scheduler needs Dask. In the clone of hiervar, run: pip install ".[cluster]"') from error

    with ExitStack() as stack:
        if isinstance(client := scheduler, str):
            client = stack.enter_context(Client(scheduler, set_as_default=False))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that the task is large
            # As a task and not as scattered data, it outlives any worker that holds it.
            packed = client.submit(bytes, _pack(work), pure=False)
        waiting, running = iter(numbers), as_completed(loop=client.loop)

        def top_up() -> None:
            # Enough to keep every thread busy, and to show an adaptive cluster that more would be used.
            room = 4 * max(sum(client.nthreads().values()), 4) - running.count()
            for number in islice(waiting, max(room, 0)):
                running.add(client.submit(_run, packed.key + "-here", packed, number, item(number), pure=False))

        top_up()
        for future in running:
            yield future.result()
            top_up()
