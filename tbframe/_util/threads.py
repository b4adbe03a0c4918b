"""Run calls side by side."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_DEFAULT_WORKERS = 8


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_DEFAULT_WORKERS)


def in_threads(function: Callable[[T], R], items: Iterable[T], workers: int) -> list[R]:
    items = list(items)
    if workers < 2 or len(items) < 2:
        return list(map(function, items))
    pool = ThreadPoolExecutor(workers, thread_name_prefix="tbframe")
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)
