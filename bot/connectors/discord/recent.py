"""A memory that cannot grow without end."""

from collections import OrderedDict
from typing import TypeVar

V = TypeVar("V")
KEPT = 4096


class Recent(OrderedDict[int, V]):
    """Values by Discord id. The one set longest ago is forgotten first."""

    def __setitem__(self, key: int, value: V) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > KEPT:
            self.popitem(last=False)
