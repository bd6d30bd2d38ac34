"""Carries functions to other processes, and exceptions back."""

import contextlib
import io
import linecache
import marshal
import pickle
import sys
import threading
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from ._errors import InputError

_registry = threading.Lock()  # Cloudpickle's list of modules is global.


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # Cloudpickle would drop the name of the code's file, which tracebacks need.
        return (marshal.loads, (marshal.dumps(value),)) if isinstance(value, CodeType) else super().reducer_override(value)


def _dumps(value: Any) -> bytes:
    with io.BytesIO() as data:
        _Pickler(data).dump(value)
        return data.getvalue()


def pack(value: Any) -> bytes:
    """Pickles a value along with the closures and the notebook code that it uses."""
    # A notebook's cells are in no file, and tracebacks should quote them.
    cells = {name: entry for name, entry in linecache.cache.copy().items() if len(entry) == 4 and entry[1] is None}
    with _registry:
        # Importing the user's own modules afresh would lose what the script has set in them.
        modules = [m for m in _own_modules() if m.__name__ not in cloudpickle.list_registry_pickle_by_value()]
        try:
            for module in modules:
                cloudpickle.register_pickle_by_value(module)
            with contextlib.suppress(Exception):
                return _dumps((value, cells))
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        try:
            return _dumps((value, cells))
        except Exception as error:
            raise InputError(
                f"the likelihood cannot be sent to other processes: {error}. Make that object in a module that the "
                "likelihood imports, or pass workers=0 to call the likelihood in this process"
            ) from error


def _own_modules() -> list[ModuleType]:
    """Lists the imported single files that are not installed libraries."""
    libraries = {Path(prefix) / "lib" for prefix in (sys.prefix, sys.base_prefix)} | {Path(linecache.__file__).parent}
    found = []
    for name, module in sys.modules.copy().items():
        if type(module) is ModuleType and name != "__main__" and "." not in name and module.__name__ == name:
            file = Path(vars(module).get("__file__") or "")
            installed = {"site-packages", "dist-packages"} & set(file.parts) or libraries & set(file.parents)
            if file.name == f"{name}.py" and not installed:
                found.append(module)
    return found


def unpack(data: bytes) -> Any:
    value, cells = pickle.loads(data)
    linecache.cache.update(cells)
    return value


def pack_exception(error: BaseException) -> bytes | None:
    """Returns None for an exception that cannot or should not be raised again."""
    gist = "".join(traceback.format_exception_only(type(error), error)).strip().splitlines()[-1]
    try:
        return _dumps((gist, error)) if isinstance(error, Exception) else None
    except Exception:
        return None


def find_exception(packed: Iterable[bytes], message: str) -> Exception | None:
    """Picks the exception that a run's last message is about."""
    for data in packed:
        with contextlib.suppress(Exception):  # Many exception classes cannot be rebuilt.
            gist, error = pickle.loads(data)
            if gist.strip()[-200:] in message and isinstance(error, Exception):
                return error
    return None
