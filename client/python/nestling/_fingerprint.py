"""A digest of a function's code and of the data that it reaches, by which a resume sees that it may have changed.

A digest that changes for nothing only makes the resume check more stored points.
"""

import collections
import contextlib
import functools
import hashlib
import numbers
import os
import sys
from collections.abc import Iterable
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ._modules import is_own_file

# These bound the cost. Beyond them, long containers and arrays are sampled evenly, and distant objects are left out.
_MOST_OBJECTS, _MOST_ITEMS, _MOST_BYTES = 200_000, 20_000, 256 << 20
_SAMPLED_ELEMENTS = 4096
# Objects from these modules differ between sessions, and are no part of a model.
_VOLATILE = ("logging", "threading", "_io", "random", "numpy.random", "weakref", "multiprocessing", "concurrent", "mpi4py")
_SCRATCH = ("cache", "recently")  # A library's attribute of such a name holds whatever was last computed or drawn.
_ARRAY_LIBRARIES = ("jax", "jaxlib", "torch", "pandas")
_PLAIN = (type(None), bool, int, float, complex, str, range, slice)


def fingerprint(*roots: Any) -> str:
    """Breadth first, so that the limits cut off what is furthest from the function. It never raises."""
    digest, waiting = hashlib.sha256(), collections.deque(roots)
    seen: dict[int, Any] = {}  # It keeps the objects alive, or their ids would be used again.
    bytes_left = _MOST_BYTES
    for _ in range(_MOST_OBJECTS):
        if not waiting:
            break
        value = waiting.popleft()
        with contextlib.suppress(Exception):
            digest.update(f"\0{type(value).__qualname__}\0".encode())
            if isinstance(value, _PLAIN):
                digest.update(repr(value).encode(errors="replace"))
            elif isinstance(value, bytes | bytearray):
                digest.update(value)
            elif id(value) not in seen:
                seen[id(value)] = value
                if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
                    array = np.asarray(value)
                    digest.update(f"{array.dtype}{array.shape}".encode())
                    if array.nbytes > bytes_left:
                        array = array.flat[:: max(1, array.size // _SAMPLED_ELEMENTS)]
                    bytes_left -= array.nbytes
                    digest.update(array.tobytes())
                    waiting.extend(_attributes(value))  # A mask, or a unit.
                elif len(waiting) < _MOST_OBJECTS:
                    waiting.extend(_parts(value))
    return digest.hexdigest()[:32]


def _parts(value: Any) -> Iterable[Any]:
    module = str(type(value).__module__)
    if isinstance(value, CodeType):  # Without its file and lines, which a move or a comment changes.
        return [value.co_code, *value.co_names, *value.co_varnames, *value.co_consts]
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, ModuleType):
        return [value.__name__, vars(value).get("__version__")]
    if isinstance(value, type):
        own = [kind for kind in value.__mro__ if _is_own(sys.modules.get(kind.__module__))]
        members = [item for kind in own for item in vars(kind).items() if item[0] not in ("__firstlineno__", "__doc__")]
        return [value.__qualname__, *(part for item in members for part in item)]
    if isinstance(value, dict):
        return [len(value), *(part for item in _sampled(list(dict.items(value))) for part in item), *_attributes(value)]
    if isinstance(value, set | frozenset):  # Their order changes with each session's hash seed.
        return [len(value), *_sampled(sorted(repr(item) for item in value if isinstance(item, (*_PLAIN, tuple))))]
    if isinstance(value, list | tuple | collections.deque):
        return [len(value), *_sampled(list(value)), *_attributes(value)]
    if isinstance(value, np.ndarray):
        return _sampled(list(value.flat))
    if isinstance(value, numbers.Number | os.PathLike):
        return [str(value)]
    if any(module == name or module.startswith(name + ".") for name in _VOLATILE):
        return []
    if module.partition(".")[0] in _ARRAY_LIBRARIES and hasattr(type(value), "__array__"):
        return [np.asarray(value.detach().cpu() if module.startswith("torch") else value)]
    if callable(value) or isinstance(value, classmethod):
        for wrapped in ("__wrapped__", "pyfunc"):  # As a compiler, a cache and numpy.vectorize leave it.
            if (inner := getattr(value, wrapped, None)) is not None and not _is_own(sys.modules.get(module)):
                return [inner]
    name = value.__name__ if isinstance(value, np.ufunc | type(len)) else None
    return [type(value), name, *_attributes(value)]


def _function_parts(function: FunctionType) -> list[Any]:
    parts = [function.__code__, function.__defaults__, function.__kwdefaults__, *_attributes(function)]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It is empty.
            parts.append(cell.cell_contents)
    if not is_own_file(function.__code__.co_filename):
        return parts
    # Each name may be a global, a module that it imports, or an attribute of one of the user's modules.
    names = _names(function.__code__)
    parts += [function.__globals__[name] for name in names if name in function.__globals__]
    parts += [sys.modules[name] for name in names if _is_own(sys.modules.get(name))]
    modules = set()
    for part in parts:
        if _is_own(part) and part not in modules:
            modules.add(part)
            parts += [vars(part)[name] for name in names if name in vars(part)]
    return parts


def _names(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner))]


def _is_own(module: Any) -> bool:
    if not issubclass(type(module), ModuleType):
        return False
    file = vars(module).get("__file__")
    return module.__name__ == "__main__" or isinstance(file, str) and is_own_file(file)


def _attributes(value: Any) -> list[Any]:
    fields = dict(getattr(value, "__dict__", {}))
    for kind in type(value).__mro__:
        slots = vars(kind).get("__slots__", ())
        fields |= {name: getattr(value, name, None) for name in ([slots] if isinstance(slots, str) else slots)}
    own = _is_own(sys.modules.get(type(value).__module__))
    kept = [name for name in sorted(fields) if own or not any(word in name for word in _SCRATCH)]
    return [part for name in kept for part in (name, fields[name])]


def _sampled(items: list[Any]) -> list[Any]:
    if len(items) > _MOST_ITEMS and set(map(type, items)) <= {float, int}:
        return [np.array(items)]
    return items[:: 1 + len(items) // _MOST_ITEMS]
