"""Work that holds the GIL, such as drawing and compiling, on several cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, Literal

from buffetlab.parallel import thread_count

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
