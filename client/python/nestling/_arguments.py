"""How a likelihood takes its parameters."""

import difflib
import inspect
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from ._errors import InputError
from ._frames import Array
from ._vectors import Places, joined, places_of


class Arguments:
    """Passes a point, or rows of points, as one array, or as a value for each parameter by name or by position."""

    def __init__(self, function: Callable[..., Any], names: list[str], vectors: Collection[str] | None, parents: Collection[str]):
        """``vectors`` is None if only the names are known. A function need not take the ``parents`` of other priors."""
        self._count, self._places = len(names), places_of(names, vectors or ())
        try:
            self._convention = self._choose(function, vectors or (), parents)
        except InputError:
            # It may take a declared vector's elements one by one, or take as a vector what only the names suggest.
            self._places = places_of(names, None if vectors is None else ())
            if self._places == places_of(names, vectors or ()) or (convention := _convention(function, self._places)) == "array":
                raise
            self._convention = convention
        self._plain = list(self._places) == names

    def _choose(self, function: Callable[..., Any], vectors: Collection[str], parents: Collection[str]) -> str:
        arguments = _signature(function) or []
        own = {a.name for a in arguments if a.kind in (a.POSITIONAL_OR_KEYWORD, a.KEYWORD_ONLY)}
        required = {a.name for a in arguments if a.default is a.empty}
        taken = {name: place for name, place in self._places.items() if name in own or name not in parents}
        if len(taken) < len(self._places) and required <= taken.keys() <= own:
            self._places = taken
            return "named"
        convention = _convention(function, self._places)
        if convention == "array" and arguments and (name := arguments[0].name) in vectors and len(self._places) > 1:
            raise InputError(
                f"the likelihood takes only {name}, but the parameters are {', '.join(self._places)}; give it an argument "
                "for each, or give its argument another name to get one array of all their values"
            )
        if convention == "array" and arguments and len(taken) == 1 < len(self._places):
            _warn_if_misspelled(arguments[0].name, *taken)
        return convention

    def caller(self, function: Callable[..., Any], vectorized: bool, gradient: bool) -> Callable[[Array], Any]:
        split: Any = self._split if not self._plain else np.transpose if vectorized else np.ndarray.tolist
        names = list(self._places)
        calls: dict[str, Callable[[Array], Any]] = {
            "named": lambda x: function(**dict(zip(names, split(x), strict=True))),
            "positional": lambda x: function(*split(x)),
        }
        call: Callable[[Array], Any] = calls.get(self._convention, function)
        return (lambda x: self._with_whole_gradient(call(x), x.shape[:-1])) if gradient and not self._plain else call

    def _split(self, x: Array) -> list[Any]:
        return [x[..., place] if x.ndim > 1 or isinstance(place, slice) else x.item(place) for place in self._places.values()]

    def _with_whole_gradient(self, value: Any, rows: tuple[int, ...]) -> Any:
        """The function gives derivatives by what it takes: one array, or an item for each argument."""
        if not isinstance(value, tuple) or len(value) < 2:
            return value
        *rest, given = value
        if isinstance(given, Mapping):
            given = [given[name] for name in self._places]
        given = joined(given if isinstance(given, list | tuple) else [given], rows)
        columns = np.r_[tuple(self._places.values())]
        if given.shape[-1] != len(columns):  # It is wrong only if the point is not excluded, which the caller checks.
            return (*rest, given)
        whole = np.zeros((*rows, self._count))
        whole[..., columns] = given
        return (*rest, whole)


def _warn_if_misspelled(argument: str, name: str) -> None:
    """It cannot be refused, since an array of all the values may have any name."""
    if difflib.SequenceMatcher(None, argument.lower(), name.lower()).ratio() >= 0.8:
        message = f"the likelihood's argument {argument} gets all the values, with the parents; for {name} alone, name it {name}"
        warnings.warn(message, stacklevel=2)


def _signature(function: Callable[..., Any]) -> list[inspect.Parameter] | None:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return None


def _convention(function: Callable[..., Any], names: Places) -> str:
    if (arguments := _signature(function)) is None:
        return "array"
    named = [a for a in arguments if a.kind not in (a.VAR_POSITIONAL, a.VAR_KEYWORD)]
    required = [a.name for a in named if a.default is a.empty]
    by_name = {a.name for a in named if a.kind != a.POSITIONAL_ONLY}
    takes_any = any(a.kind == a.VAR_KEYWORD for a in arguments)
    takes_array = any(a.kind in (a.POSITIONAL_ONLY, a.POSITIONAL_OR_KEYWORD, a.VAR_POSITIONAL) for a in arguments)
    if set(required) <= set(names) and (by_name >= set(names) and (len(names) > 1 or not takes_array)):
        return "named"
    if takes_any and set(required) <= set(names) & by_name and (len(required) > 1 or not takes_array):
        return "named"
    if len(required) <= 1 and takes_array:
        return "array"
    if len(required) == len(names) and all(a == name or a not in names for a, name in zip(required, names, strict=True)):
        return "positional"
    raise InputError(
        f"the likelihood takes ({', '.join(required)}), but the parameters are {', '.join(names)}; "
        "give it one argument for an array of them, or one for each, and bind any others with functools.partial"
    )
