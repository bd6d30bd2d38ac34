"""A likelihood that is a sum of named terms."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._emulator import Emulator
from ._errors import InputError
from ._likelihood import Likelihood, LogLike
from ._priors import Space
from ._vectors import elements


@dataclass(frozen=True)
class Term:
    """One term of a sum.

    Attributes:
        source: A function, a result's ``emulator``, or the path of a saved one.
        params: The parameters that it receives, in order, and the derived ones that it returns.
            By default they are those that a function's arguments name, or else all but the derived.
    """

    source: LogLike | str | os.PathLike[str]
    params: Sequence[str] | None = None


Terms = Mapping[str, Term | LogLike]


class Sum:
    def __init__(self, terms: Terms, space: Space, vectorized: bool, gradient: bool, identity: str) -> None:
        if space.mapping is not None:
            raise InputError("a sum of terms takes no prior_transform, and only the distributions that a run file has")
        declared = {entry["name"]: entry for entry in space.entries}
        inputs = [name for name, entry in declared.items() if "prior" in entry or "value" in entry]
        scalars = {name: {**entry, "name": name} for entry in space.entries for name in elements(entry)}
        entries = {name: {key: entry[key] for key in entry.keys() - {"shape"}} for name, entry in scalars.items()} | declared
        self._terms: dict[str, tuple[list[str], Likelihood | str]] = {}
        for name, given in terms.items():
            term = given if isinstance(given, Term) else Term(given)
            names = list(term.params or _arguments(term.source, inputs))
            if unknown := [parameter for parameter in names if parameter not in entries]:
                raise InputError(
                    f"the term {name!r} lists {unknown[0]!r}, but params and derived name only {', '.join(declared)}"
                )
            source = term.source.path if isinstance(term.source, Emulator) else term.source
            if callable(source):
                own = Space([entries[parameter] for parameter in names])
                self._terms[name] = names, Likelihood(source, own, vectorized, gradient, identity)
            else:
                self._terms[name] = names, os.path.abspath(os.path.expanduser(source))

    def entries(self, command: Callable[[Likelihood], list[str]]) -> list[dict[str, Any]]:
        """Returns the run file's terms, given the command that serves a function."""
        terms: list[dict[str, Any]] = []
        for name, (names, source) in self._terms.items():
            term: dict[str, Any] = {"name": name, "params": names}
            if isinstance(source, str):
                term["emulator"] = source
            else:
                term["command"] = command(source)
            terms.append(term)
        return terms


def _arguments(source: Any, inputs: list[str]) -> list[str]:
    if isinstance(source, Emulator):
        return source.names
    try:
        arguments = list(inspect.signature(source).parameters.values())
    except (TypeError, ValueError):
        return inputs
    named = [a.name for a in arguments if a.name in inputs]
    required = [a.name for a in arguments if a.default is a.empty]
    return named if named and set(required) <= set(named) else inputs
