"""Results that cost time and are seldom read."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any


class DeferredList:
    """The items of ``function(*arguments)``, which is called when they are first read.

    It is saved as a plain list, so a saved model holds the results and not the data behind them.
    """

    def __init__(self, function: Callable[..., Iterable[Any]], *arguments: Any) -> None:
        self._call: Any = function, arguments
        self._items: list[Any] = []

    def __iter__(self) -> Iterator[Any]:
        if call := self._call:
            self._items, self._call = list(call[0](*call[1])), None
        return iter(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
