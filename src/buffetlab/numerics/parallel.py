"""Work on several cores: threads for compiled code, and processes for what holds the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Literal
lazy from concurrent.futures import ProcessPoolExecutor
lazy from multiprocessing import get_context

from tqdm import tqdm

from buffetlab.base.errors import whole_number

# Pieces of compiled work on several threads, in order, with a progress bar when it takes long.

QUIET_SECONDS = 2.0


def progress_bar(total: float, label: str, show: bool | None = None) -> Any:
    """A tqdm bar that appears after two seconds; by default, only on a terminal."""
    disable = None if show is None else not show
    return tqdm(total=total, desc=label, disable=disable, delay=QUIET_SECONDS, leave=False)


def thread_count(workers: int | None) -> int:
    """`workers`, or every core that this process may use."""
    if workers is None:
        return os.process_cpu_count() or 1
    return whole_number("workers", workers)


def ordered_map[Task, Result](
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    label: str,
    workers: int | None = None,
    progress: bool | None = None,
) -> Iterator[Result]:
    """`work(task)` for each task. Kernels cannot be interrupted, so Ctrl-C is as prompt as one task."""
    threads = min(thread_count(workers), len(tasks))
    if len(tasks) == 1:
        yield work(tasks[0])
        return
    with progress_bar(len(tasks), label, progress) as bar:
        for result in map(work, tasks) if threads <= 1 else _threaded(work, tasks, threads):
            bar.update()
            yield result


def _threaded[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], threads: int
) -> Iterator[Result]:
    pool = ThreadPoolExecutor(threads)
    queued: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            queued.append(pool.submit(work, task))
            # A short queue bounds the memory held by results that wait for their turn.
            if len(queued) > 4 * threads:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


# Work that holds the GIL, such as drawing and compiling, on several cores.

_work: Callable[[Any], None]


def in_processes[Task](
    work: Callable[[Task], None], tasks: Sequence[Task], most: int, start: Literal["fork", "spawn"]
) -> None:
    """`work(task)` for each task. The first task that fails raises here.

    A fork needs no second import and no pickling of `work`, but may deadlock if this process has threads.
    """
    if (workers := min(most, len(tasks), thread_count(None))) <= 1:
        list(map(work, tasks))
        return
    with ProcessPoolExecutor(workers, get_context(start), _remember, (work,)) as pool:
        list(pool.map(_do, tasks))


def _remember(work: Callable[[Any], None]) -> None:
    global _work
    _work = work


def _do(task: Any) -> None:
    _work(task)
