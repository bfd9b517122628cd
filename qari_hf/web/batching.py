"""One thread that runs together the requests that arrived while it was busy."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

Work = Callable[[Any, list[Any]], list[Any]]
"""Gives a result for each of some items that share their options."""

# The callers of one batch come back a moment apart, and should share the next one too.
_GATHERING, _MOST_GATHERING = 0.004, 0.04


class Batcher:
    """Call it from one event loop."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "qari-batches")
        self._waiting: dict[tuple[Work, Hashable], list[tuple[Any, asyncio.Future[Any]]]] = (
            defaultdict(list)
        )
        self._task: asyncio.Task[None] | None = None
        self._last_size = 1

    async def __call__(self, work: Work, options: Hashable, item: Any) -> Any:
        """The item's result."""
        future = asyncio.get_running_loop().create_future()
        self._waiting[work, options].append((item, future))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return await future

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            deadline = loop.time() + _MOST_GATHERING
            while self._count() < self._last_size and loop.time() < deadline:
                await asyncio.sleep(_GATHERING)
            key = next(iter(self._waiting))
            items, futures = zip(*self._waiting.pop(key), strict=True)
            results = await loop.run_in_executor(self._thread, _attempt, *key, list(items))
            self._last_size = len(items) + self._count()
            for future, result in zip(futures, results, strict=True):
                if not future.done():
                    (future.set_exception if isinstance(result, Exception) else future.set_result)(
                        result
                    )

    def _count(self) -> int:
        return sum(map(len, self._waiting.values()))


def _attempt(work: Work, options: Hashable, items: list[Any]) -> list[Any]:
    """One caller's bad input must not fail the others."""
    try:
        return work(options, items)
    except Exception as error:
        if len(items) == 1:
            return [error]
    return [result for item in items for result in _attempt(work, options, [item])]
