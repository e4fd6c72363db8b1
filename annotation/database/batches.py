from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

_Item = TypeVar("_Item")


def batches(items: Iterable[_Item], size: int = 900) -> Iterator[list[_Item]]:
    """The default size stays under the number of parameters that any SQLite takes in one statement."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
