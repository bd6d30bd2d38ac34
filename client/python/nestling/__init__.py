"""Bayesian evidence and posteriors, with error bars that fresh calls have verified.

result = nestling.run(lambda x: -x @ x / 2, {"a": (-5, 5), "b": (-5, 5)})
print(result.log_evidence, result.log_evidence_error)
"""

from typing import TYPE_CHECKING, Any

from . import net
from ._compare import Model, compare
from ._emulator import Emulator, Prediction
from ._errors import InputError, LikelihoodError, NestlingError, ResultWarning, Stopped
from ._result import Mode, Plot, Result, load
from ._run import run
from ._serve import serve
from ._terms import Term

if TYPE_CHECKING:
    from ._client import Client, RunState

__all__ = [
    "Client",
    "Emulator",
    "InputError",
    "LikelihoodError",
    "Mode",
    "Model",
    "NestlingError",
    "Plot",
    "Prediction",
    "Result",
    "ResultWarning",
    "RunState",
    "Stopped",
    "Term",
    "compare",
    "load",
    "net",
    "run",
    "serve",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # gRPC is slow to import, and only a client of a service needs it.
        if name in ("Client", "RunState"):
            from . import _client

            return getattr(_client, name)
        raise AttributeError(f"module 'nestling' has no attribute {name!r}")


def get_cobaya_class() -> Any:
    """Cobaya calls this for the sampler named ``nestling``."""
    from .cobaya import Nestling

    return Nestling
