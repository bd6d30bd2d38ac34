"""Carries functions to other processes, and exceptions back."""

import contextlib
import importlib
import io
import linecache
import marshal
import pickle
import threading
import traceback
from collections.abc import Iterable
from types import CodeType
from typing import Any

import cloudpickle

from . import _state
from ._errors import InputError
from ._modules import own_modules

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
    """Pickles a value along with the closures and the notebook code that it uses, and what the script has set in libraries."""
    body, extras = _by_value(value), []
    own = {module.__name__ for module in own_modules()}
    for path, assigned in _state.assignments().items():
        with contextlib.suppress(InputError):  # If it matters, the comparison with the caller shows it.
            # A likelihood may import a package only when it is called. The user's own modules are in the body already.
            wanted = path[0] not in own and path[0].partition(".")[0].encode() in body
            extras.append((path[0] if wanted else None, _by_value((_state.assign, (path, assigned)))))
    for entry in reversed(_state.raised_warnings()):
        with contextlib.suppress(Exception):
            extras.append((None, _dumps((_state.apply_filter, entry))))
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
    _state.apply_library_settings(settings)
    value = pickle.loads(body)
    for module, extra in extras:
        with contextlib.suppress(Exception):  # Its module is not in use here.
            if module is not None:
                importlib.import_module(module)
            function, arguments = pickle.loads(extra)
            function(*arguments)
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
