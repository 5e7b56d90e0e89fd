"""Thread-parallel execution."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from threadpoolctl import ThreadpoolController

from authorlab.utils.errors import UserError


def get_thread_count() -> int:
    """Return the number of threads to use: the outermost level of `OMP_NUM_THREADS`, or else the available CPUs."""
    variable = os.environ.get("OMP_NUM_THREADS", "")
    outermost = variable.partition(",")[0].strip()
    if not outermost:
        return os.process_cpu_count() or 1
    if not outermost.isdecimal() or int(outermost) < 1:
        raise UserError(f"OMP_NUM_THREADS={variable} is not valid; set it to a positive integer")
    return int(outermost)


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `function` to `items` in a thread pool, in order. It is parallel where `function` releases the GIL."""
    pool = ThreadPoolExecutor(get_thread_count())
    try:
        with _get_threadpool_controller().limit(limits=1, user_api="blas"):  # avoids oversubscription
            return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()
