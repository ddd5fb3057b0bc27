"""Work on other cores while this one makes the next item and uses the last result."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int
) -> Generator[tuple[Item, Result], None, None]:
    """Each item with its result, in order, once `ahead` later items have been made.

    It pays only for work that releases the GIL, as the kernels do.
    """
    pending: deque[tuple[Item, Future[Result]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append((item, pool.submit(work, item)))
            if len(pending) > ahead:
                oldest, result = pending.popleft()
                yield oldest, result.result()
        for item, result in pending:
            yield item, result.result()
