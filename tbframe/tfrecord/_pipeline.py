"""The stages of a stream of records: interleave, shuffle, batch and map.

The caller's thread alone decides the order. The pool only reads ahead and maps, and none of its
tasks waits for another, so any number of workers gives the same batches.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any, Generic, Self, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool:
    """Private threads, and the streams that they read. With no workers, the caller does it all."""

    def __init__(self, workers: int) -> None:
        self._threads = ThreadPoolExecutor(workers, "tbframe-tfrecord") if workers else None
        self._open: set[Generator[Any]] = set()

    def start(self, task: Callable[[], Result]) -> Callable[[], Result]:
        """Return the function that waits for a task's result."""
        if self._threads is None:
            return task
        future: Future[Result] = self._threads.submit(task)
        return future.result

    def read_ahead(self, stream: Generator[Item]) -> Iterator[Item]:
        """Start on a stream now, and stay one item ahead of its consumer."""
        self._open.add(stream)
        step = partial(next, stream, None)

        def items(wait: Callable[[], Item | None]) -> Iterator[Item]:
            while (item := wait()) is not None:
                wait = self.start(step)
                yield item
            self._open.discard(stream)

        return items(self.start(step))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._threads is not None:
            self._threads.shutdown(cancel_futures=True)
        for stream in self._open:
            stream.close()


def one_early(items: Iterable[Item]) -> Iterator[Item]:
    """Make each item before the last is handed over, so that the next file is already opening."""
    return (item for item, _ in pairwise(chain(items, [None])) if item is not None)


class _Slot(Generic[Item]):
    """One place in the cycle, which takes up the next source when its own runs out."""

    def __init__(self, source: Iterator[list[Item]]) -> None:
        self.source = source
        self.held: list[Item] = []

    def fill(self, waiting: Iterator[Iterator[list[Item]]]) -> bool:
        while not self.held:
            if (chunk := next(self.source, None)) is not None:
                self.held = chunk
            elif (source := next(waiting, None)) is not None:
                self.source = source
            else:
                return False
        return True


def interleave(sources: Iterator[Iterator[list[Item]]], cycle_length: int) -> Iterator[list[Item]]:
    """Take one item in turn from each of ``cycle_length`` sources of chunks."""
    slots = [_Slot(source) for source in islice(sources, cycle_length)]
    while slots := [slot for slot in slots if slot.fill(sources)]:
        turns = min(len(slot.held) for slot in slots)
        mixed: list[Any] = [None] * (turns * len(slots))
        for position, slot in enumerate(slots):
            mixed[position :: len(slots)] = slot.held[:turns]
            del slot.held[:turns]
        yield mixed


def shuffled(
    chunks: Iterable[list[Item]], buffer_size: int, random: np.random.Generator
) -> Iterator[list[Item]]:
    """Let each new item push a random one out of a buffer, and empty it in random order."""
    buffer: list[Item] = []
    for chunk in chunks:
        room = buffer_size - len(buffer)
        buffer += chunk[:room]
        del chunk[:room]
        # One double for each item, so that the order does not depend on where chunks end.
        places = (random.random(len(chunk)) * buffer_size).astype(np.int64).tolist()
        for position, place in enumerate(places):
            chunk[position], buffer[place] = buffer[place], chunk[position]
        yield chunk
    yield [buffer[place] for place in random.permutation(len(buffer)).tolist()]


def batched(chunks: Iterable[list[Item]], size: int) -> Iterator[list[Item]]:
    items = chain.from_iterable(chunks)
    while batch := list(islice(items, size)):
        yield batch


def mapped(
    function: Callable[[Item], Result], items: Iterator[Item], pool: Pool, ahead: int
) -> Iterator[Result]:
    """Apply a function on the pool, in order. An error comes after the results before it."""
    waiting: deque[Callable[[], Result]] = deque()
    while True:
        try:
            waiting.append(pool.start(partial(function, next(items))))
        except Exception as error:
            while waiting:
                yield waiting.popleft()()
            if isinstance(error, StopIteration):
                return
            raise
        if len(waiting) > ahead:
            yield waiting.popleft()()
