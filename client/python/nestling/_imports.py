"""Puts off a change to a module until something imports it, so that a worker loads no library that it does not use."""

import contextlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_waiting: dict[str, list[Callable[[], None]]] = {}


def when_imported(name: str, change: Callable[[], None]) -> None:
    """A change that fails is dropped. If it mattered, the comparison with the caller's own function shows that."""
    _waiting.setdefault(name, []).append(change)
    if name in sys.modules:
        _make_changes(name)
    elif _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def _make_changes(name: str) -> None:
    for change in _waiting.pop(name, []):
        with contextlib.suppress(Exception):
            change()


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in _waiting else None
        if spec is None or type(spec.loader) is not SourceFileLoader:
            return None
        spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _make_changes(self.name)
