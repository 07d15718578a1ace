"""Keeps the Python names of release 917e5bd working after they have moved. No product code uses it.

`moved` lists each old name with its new home. An import hook answers for the modules that are gone, and adds
the old names to those that remain. A new home is imported only when its old name is used. Where a signature
has changed too, that home is an adapter in this package.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from bot.compat.moved import MEMBERS, MOVED

_ORIGINALS: dict[str, Any] = {}  # By new home, for each name that was assigned to through its old one.


def install() -> None:
    """Add the import hook. `bot/__init__.py` calls this, since every old import passes through there."""
    sys.meta_path.insert(0, _Finder())


def _in_full(home: str, name: str) -> str:
    return home if ":" in home else f"{home}:{name}"


def _home(target: str) -> tuple[ModuleType, str]:
    module, _, name = target.partition(":")
    return import_module(module), name


class _Released(ModuleType):
    """A module whose old names are read from, and assigned to, their new homes."""

    def __getattr__(self, name: str) -> Any:
        if target := self._target(name):
            return getattr(*_home(target))
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        target = None if name in vars(self) else self._target(name)
        if target:
            _ORIGINALS.setdefault(target, getattr(*_home(target)))
            setattr(*_home(target), value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        """Undo an assignment, which is how `mock.patch` puts back a name that is not in the module itself."""
        if (target := self._target(name)) and target in _ORIGINALS:
            setattr(*_home(target), _ORIGINALS.pop(target))
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *MOVED[self.__name__]} - {"*"})

    def _target(self, name: str) -> str | None:
        moved = MOVED[self.__name__]
        if name in moved:
            return _in_full(moved[name], name)
        is_there = "*" in moved and not name.startswith("__") and hasattr(import_module(moved["*"]), name)
        return f"{moved['*']}:{name}" if is_there else None


class _Member:
    """A class's old method or property, whose adapter is imported when it is first used."""

    def __init__(self, target: str) -> None:
        self._target = target

    def __get__(self, instance: object, owner: type) -> Any:
        return getattr(*_home(self._target)).__get__(instance, owner)


class _StillThere(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        for path, target in MEMBERS.get(module.__name__, {}).items():
            owner, _, member = path.partition(".")
            setattr(getattr(module, owner), member, _Member(_in_full(target, member)))
        if module.__name__ in MOVED:
            module.__class__ = _Released


class _Gone(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        module.__class__ = _Released


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in MOVED and name not in MEMBERS:
            return None
        spec = PathFinder.find_spec(name, path)
        if not (spec and spec.origin):
            return ModuleSpec(name, _Gone(name, __file__))
        spec.loader = _StillThere(name, spec.origin)
        return spec
