"""One at a time for each key, in the order of arrival."""

import asyncio
from weakref import WeakValueDictionary


class Turnstile:
    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def __call__(self, key: str) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())
