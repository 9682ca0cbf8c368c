"""Run numpy and ONNX Runtime calls, which release the GIL, in parallel."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any

# About a third of a query's work holds the GIL, so more threads would only add memory.
_MAX_QUERY_THREAD_COUNT = 3


class _InlineExecutor(Executor):
    """Runs each task at once, on the calling thread."""

    def submit[T](self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_result(function(*args, **kwargs))
        return future


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.executor: Executor = ThreadPoolExecutor(os.cpu_count() or 1, thread_name_prefix="ranking")


_thread_state = _ThreadState()


def get_executor() -> Executor:
    """Return the calling thread's own executor, so that a search never queues behind indexing.

    Its threads start on first use and exit when the calling thread ends.
    """
    return _thread_state.executor


@contextmanager
def run_tasks_inline() -> Iterator[None]:
    """Make `get_executor` run tasks on the calling thread. If all cores are busy, threads only cost time."""
    executor, _thread_state.executor = _thread_state.executor, _InlineExecutor()
    try:
        yield
    finally:
        _thread_state.executor = executor


def map_queries[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `function(item)` for each of `items`, computing a few ahead, each on one thread.

    `items` is consumed on the calling thread. The first item is processed there too, with its own tasks in
    parallel, and so initialises the lazily computed statistics once.
    """
    iterator = iter(items)
    yield from map(function, islice(iterator, 1))
    thread_count = min(os.cpu_count() or 1, _MAX_QUERY_THREAD_COUNT)
    with ThreadPoolExecutor(thread_count, "ranking") as executor:
        yield from executor.map(run_tasks_inline()(function), iterator, buffersize=thread_count + 1)
