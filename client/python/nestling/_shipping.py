"""Carries functions to other processes, and exceptions back."""

import contextlib
import functools
import io
import linecache
import marshal
import pickle
import threading
import traceback
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

import cloudpickle

from . import _state
from ._errors import InputError
from ._imports import when_imported
from ._modules import own_modules

_registry = threading.Lock()  # Cloudpickle's list of modules is global.
_CACHED = type(functools.cache(int))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # Cloudpickle would drop the name of its file, which tracebacks need.
            return marshal.loads, (marshal.dumps(value),)
        # A cached function is pickled by its name, which in a script means nothing to another process.
        if isinstance(value, _CACHED) and value.__module__ in ("__main__", *cloudpickle.list_registry_pickle_by_value()):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(maxsize=parameters["maxsize"], typed=parameters["typed"])(function)


def _dumps(value: Any) -> bytes:
    with io.BytesIO() as data:
        _Pickler(data).dump(value)
        return data.getvalue()


def pack(value: Any) -> bytes:
    """Pickles a value along with the closures and the notebook code that it uses, and what the script has set in libraries."""
    body, extras = _by_value(value), []
    changes: list[tuple[str, Any]] = [(path[0], (_state.assign, path, new)) for path, new in _state.assignments().items()]
    changes += [(entry[2].__module__, (_state.apply_filter, *entry)) for entry in reversed(_state.raised_warnings())]
    for module, change in changes:
        with contextlib.suppress(InputError):  # If it matters, the comparison with the caller shows it.
            extras.append((module, _by_value(functools.partial(*change))))
    return pickle.dumps((_state.library_settings(), _state.notebook_cells(), body, extras))


def _by_value(value: Any) -> bytes:
    with _registry:
        # Importing the user's own modules afresh would lose what the script has set in them.
        modules = [m for m in own_modules() if m.__name__ not in cloudpickle.list_registry_pickle_by_value()]
        try:
            for module in modules:
                cloudpickle.register_pickle_by_value(module)
            with contextlib.suppress(Exception):
                return _dumps(value)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        try:
            return _dumps(value)
        except Exception as error:
            raise InputError(
                f"the likelihood cannot be sent to other processes: {error}. Make that object in a module that the "
                "likelihood imports, or pass workers=0 to call the likelihood in this process"
            ) from error


def unpack(data: bytes) -> Any:
    settings, cells, body, extras = pickle.loads(data)
    linecache.cache.update(cells)  # Tracebacks should quote a notebook's cells.
    for library, setting in settings.items():
        when_imported(library, functools.partial(_state.apply_library_setting, library, setting))
    value = pickle.loads(body)
    for module, change in extras:
        when_imported(module, functools.partial(_make_change, change))
    return value


def _make_change(packed: bytes) -> None:
    pickle.loads(packed)()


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
