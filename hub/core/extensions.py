"""Extension points: the named places at which a feature adds to the engine, or to another feature."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class ExtensionPoint(Generic[T]):
    """A name for a list of values of one type. Its owner reads the list, and features add to it."""

    name: str

    def add(self, value: T, order: int = 0) -> "Extension[T]":
        """Declares an addition, for a `Feature`. Lower orders come first; equal ones follow the order of features."""
        return Extension(self, value, order)


@dataclass(frozen=True)
class Extension(Generic[T]):
    """One feature's addition to an extension point."""

    point: ExtensionPoint[T]
    value: T
    order: int


class Extensions:
    """What has been added to each extension point of one hub."""

    def __init__(self) -> None:
        self._values: defaultdict[ExtensionPoint[Any], list[Any]] = defaultdict(list)
        self._orders: defaultdict[ExtensionPoint[Any], list[int]] = defaultdict(list)

    def of(self, point: ExtensionPoint[T]) -> Sequence[T]:
        """A live view. It may be taken while the hub is built, and holds every addition once the hub has started."""
        return self._values[point]

    def add(self, extension: Extension[Any]) -> None:
        orders = self._orders[extension.point]
        position = bisect_right(orders, extension.order)
        self._values[extension.point].insert(position, extension.value)
        orders.insert(position, extension.order)
