"""Pieces of compiled work on several threads, in order, with a progress bar when it takes long."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from tqdm import tqdm

from buffetlab.validation import whole_number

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
