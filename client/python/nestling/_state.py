"""The state that a script has set outside its likelihood, and that other processes and threads lack."""

import ast
import contextlib
import decimal
import functools
import linecache
import sys
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from ._modules import is_own_file, own_modules

# What is set in these belongs to one process.
_NOT_CARRIED = {"__main__", "builtins", "os", "sys", "nestling"}


@dataclass
class ThreadState:
    """What even another thread of the same process lacks."""

    errors: Any = field(default_factory=np.geterr)
    decimals: decimal.Context = field(default_factory=lambda: decimal.getcontext().copy())

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        # The other modes need a handler, which stays with the caller.
        errors = {kind: mode for kind, mode in self.errors.items() if mode not in ("call", "log")}
        with np.errstate(**errors), decimal.localcontext(self.decimals):
            yield


def library_settings() -> dict[str, Any]:
    """Plain values, by library. They have to be set before arrays are unpickled, which would else lose precision."""
    settings: dict[str, Any] = {"sys": sys.getrecursionlimit()}
    for name, read in (("jax", _read_jax), ("torch", _read_torch), ("mpmath", lambda mpmath: mpmath.mp.prec)):
        with contextlib.suppress(Exception):  # It is not in use, or is of a version that differs.
            settings[name] = read(sys.modules[name])
    return settings


def _read_jax(jax: Any) -> dict[str, Any]:
    """Only the options that bear on values: those about devices and compiling are each machine's own."""
    words = ("x64", "precision", "dtype", "prng", "threefry", "seed", "promotion", "debug_nans", "debug_infs")
    return {name: getattr(jax.config, name, value) for name, value in jax.config.values.items() if any(w in name for w in words)}


def _read_torch(torch: Any) -> tuple[str, str]:
    return str(torch.get_default_dtype()).removeprefix("torch."), torch.get_float32_matmul_precision()


def apply_library_setting(name: str, value: Any) -> None:
    library = sys.modules[name]
    if name == "sys":
        sys.setrecursionlimit(max(value, sys.getrecursionlimit()))
    elif name == "jax":
        for option, own in _read_jax(library).items():
            if value.get(option, own) != own:
                library.config.update(option, value[option])
    elif name == "torch":
        library.set_default_dtype(getattr(library, value[0]))
        library.set_float32_matmul_precision(value[1])
    else:
        library.mp.prec = value


def raised_warnings() -> list[Any]:
    """The warning filters, if any of them turns a warning into an exception."""
    return list(warnings.filters) if any(action == "error" for action, *_ in warnings.filters) else []


def apply_filter(action: Any, message: Any, category: type[Warning], module: Any, line: int) -> None:
    message, module = (getattr(text, "pattern", text) or "" for text in (message, module))
    warnings.filterwarnings(action, message, category, module, line)


def assignments() -> dict[tuple[str, ...], Any]:
    """Finds what the user's code assigns in modules, as in ``package.config.scale = 3``, by the path from the module.

    The rest of a module stays as importing leaves it: a flag that says "loaded" must not arrive without what was loaded.
    """
    found = {}
    for source, names in _sources():
        with contextlib.suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
                    with contextlib.suppress(Exception):  # It is not in a module, or the line has not run.
                        path = _path(node, names)
                        if path[1:] and path[0].partition(".")[0] not in _NOT_CARRIED:
                            found[path] = functools.reduce(getattr, path[1:], sys.modules[path[0]])
    return found


def assign(path: tuple[str, ...], value: Any) -> None:
    owner = functools.reduce(getattr, path[1:-1], sys.modules[path[0]])
    present = getattr(owner, path[-1], None)
    if type(present) is type(value) is dict and present is not value:  # Other modules may have imported it by name.
        present.clear()
        present.update(value)
    else:
        setattr(owner, path[-1], value)


def _path(node: ast.expr, names: Mapping[str, Any]) -> tuple[str, ...]:
    """An item stands for its whole container. The path starts at the last module on the way."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute | ast.Subscript):
        attributes = [node.attr, *attributes] if isinstance(node, ast.Attribute) else []
        node = node.value
    owner = names[node.id] if isinstance(node, ast.Name) else None
    if isinstance(owner, type):
        owner, attributes = sys.modules[owner.__module__], [*owner.__qualname__.split("."), *attributes]
    if not isinstance(owner, ModuleType):
        return ()
    while len(attributes) > 1 and isinstance(getattr(owner, attributes[0]), ModuleType):
        owner = getattr(owner, attributes.pop(0))
    return (owner.__name__, *attributes)


def _sources() -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The notebook's cells, the user's modules and the files that led to this call, each with its variables."""
    main = vars(sys.modules["__main__"])
    files: dict[str, Mapping[str, Any]] = dict.fromkeys(notebook_cells(), main)
    files |= {str(module.__file__): vars(module) for module in own_modules()}
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if is_own_file(name := frame.f_code.co_filename):
            files[name] = {**frame.f_globals, **frame.f_locals, **files.get(name, {})}
        frame = frame.f_back
    for name, variables in files.items():
        yield "".join(linecache.getlines(name)), variables


def notebook_cells() -> dict[str, Any]:
    """Their entries in linecache, since they are in no file."""
    return {name: entry for name, entry in linecache.cache.copy().items() if len(entry) == 4 and entry[1] is None}
