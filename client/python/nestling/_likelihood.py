"""Calls the user's function on a batch of points."""

import math
import os
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._arguments import Arguments
from ._chain_rule import ChainRule
from ._errors import InputError
from ._frames import Answer, Array, Request
from ._priors import Space
from ._shipping import pack_exception
from ._state import ThreadState
from ._vectors import joined, places_of

LogLike = Callable[..., Any]

EXCLUDED = -1e30  # A value this low needs no derived ones.


# Of a vectorized function, a batch is checked whenever it is this many times larger than any checked before.
_GROWTH = 4
_ROWS_CHECKED, _REPEATS, _NOISE_MARGIN = 3, 8, 6

ROW_ADVICE = "With vectorized=True each row is a point: write p[:, 0] for a parameter, and give sums and means axis=1"


class _NotVectorized(Exception):
    """The function's answer for a batch is not that of its rows."""


class _WrongLength(TypeError):
    """The function did not give one ln L for each point."""


@dataclass
class _Batch:
    names: list[str]
    call: Callable[[Array], Any]
    log_likes: Array
    returned: Array  # For each point, the mapped values and then the derived ones.
    gradients: Array | None = None
    errors: list[dict[str, Any]] = field(default_factory=list)
    exception: bytes | None = None


class Likelihood:
    """A function with its calling convention. Without a space, it takes any run's parameters."""

    def __init__(
        self, function: LogLike, space: Space | None, vectorized: bool = False, gradient: bool = False, identity: str = ""
    ):
        if not callable(function):
            raise InputError(f"the likelihood has to be a function, not {function!r}")
        self.function, self.vectorized, self.gradient = function, vectorized, gradient
        self.inputs = space.inputs if space else None
        self.derived = space.derived if space else []
        self.mapping = space.mapping if space else None
        self.mapped = space.mapped if space and space.mapping else []
        self._chain_rule = ChainRule(space.mapping, self.mapped, len(space.inputs)) if space and space.mapping else None
        self.identity = ", ".join(filter(None, [identity, space.identity if space else ""]))
        self._vectors = space.vectors if space else None
        self._parents = space.parents if space else set()
        self._arguments: dict[tuple[str, ...], Arguments] = {}
        self._checked_rows, self._state = 0, ThreadState()
        if self.inputs is not None:
            self._caller(self.inputs)

    def answer_as_caller(self, request: Request) -> Answer:
        """For a thread or a process other than the one that made this object."""
        with self._state.applied():
            return self.answer(request)

    def answer(self, request: Request) -> Answer:
        started, count = time.perf_counter(), len(request.points)
        names, points = self.inputs or request.parameters, request.points
        try:
            if names != request.parameters:
                if sorted(names) != sorted(request.parameters):
                    raise InputError(f"its parameters are {', '.join(names)}, but the run's are {', '.join(request.parameters)}")
                points = points[:, [request.parameters.index(name) for name in names]]
            if self.mapped and (names != request.parameters or request.derived < len(self.mapped)):
                raise InputError(f"it maps the unit cube itself, so the run has to list {', '.join(names)} with dist: worker")
            call = self._caller(names)
        except InputError as error:
            return Answer({"slot": request.slot, "refused": str(error)})
        values = np.full(count * (1 + request.derived), np.nan)
        batch = _Batch(names, call, values[:count], values[count:].reshape(count, request.derived))
        if self.gradient and request.gradients:
            batch.gradients = np.full(points.shape, np.nan)
        try:
            self._compute(batch, points, 0)
            if batch.gradients is not None:
                self._finish_gradients(batch.gradients, points, batch.log_likes > EXCLUDED)
            seconds = time.perf_counter() - started
            if self.vectorized:
                self._check_rows(batch, points)
        except _NotVectorized as error:
            return Answer({"slot": request.slot, "refused": str(error)})
        header = {
            "slot": request.slot,
            "seconds": seconds,
            "identity": self.identity,
            "errors": batch.errors,
        }
        if batch.gradients is not None:
            values = np.append(values, batch.gradients[:, [names.index(name) for name in request.parameters]])
        return Answer(header, values, batch.exception)

    def _caller(self, names: list[str]) -> Callable[[Array], Any]:
        if (key := tuple(names)) not in self._arguments:
            self._arguments[key] = Arguments(self.function, names, self._vectors, self._parents)
        return self._arguments[key].caller(self.function, self.vectorized, self.gradient)

    def _compute(self, batch: _Batch, inputs: Array, first: int) -> None:
        """Fills the batch from a place on. A part that fails as a whole is halved until the points to blame are found."""
        rows, mapped = slice(first, first + len(inputs)), len(self.mapped)
        try:
            points = np.array(inputs, order="C")  # The user's functions may write to it.
            if self.mapping is not None:
                points = self.mapping(points)
                batch.returned[rows, :mapped] = points[:, self.mapped]
            if self.vectorized:
                batch.log_likes[rows] = self._unpack(batch.call(points), batch, rows)
                return
        except (Exception, SystemExit) as error:
            if len(inputs) == 1:
                self._fail(batch, first, error)
                return
            if isinstance(error, _WrongLength):
                raise _NotVectorized(f"given {len(inputs)} rows, {error}. {ROW_ADVICE}") from None
            half = len(inputs) // 2
            self._compute(batch, inputs[:half], first)
            self._compute(batch, inputs[half:], first + half)
            return
        call, log_likes = batch.call, batch.log_likes
        bare = batch.returned.shape[1] == mapped and not self.gradient
        for i, point in enumerate(points, first):
            try:
                value = call(point)
                log_likes[i] = value if bare and isinstance(value, float) else self._unpack(value, batch, i)
            except (Exception, SystemExit) as error:
                self._fail(batch, i, error)

    def _finish_gradients(self, gradients: Array, inputs: Array, allowed: Any) -> None:
        if self._chain_rule is not None and allowed.any():
            gradients[allowed] = self._chain_rule.by_inputs(inputs[allowed], gradients[allowed])
        gradients[np.isnan(gradients) & allowed[:, None]] = np.inf  # To the run, NaN means that none was given.

    def _check_rows(self, batch: _Batch, inputs: Array) -> None:
        """Calls a few rows alone too. Mixing can be slight in a small batch, so much larger ones are checked again."""
        good = np.flatnonzero(batch.log_likes > EXCLUDED)
        if len(inputs) < max(2, _GROWTH * self._checked_rows) or len(good) == 0:
            return

        def table(of: _Batch) -> Array:
            return np.column_stack([of.log_likes, of.returned])

        def again(points: Array) -> Array:
            count = len(points)
            other = _Batch(batch.names, batch.call, np.full(count, np.nan), np.full((count, batch.returned.shape[1]), np.nan))
            self._compute(other, points, 0)
            return table(other)

        together = table(batch)
        rows = good[np.argsort(-batch.log_likes[good])]
        for row in rows[np.linspace(0, len(rows) - 1, min(_ROWS_CHECKED, 1 + len(rows) // 4)).astype(int)]:
            # The tolerance allows for single precision, and for a grid or a step size that the rows share.
            tolerance = 1e-3 * np.abs(together[row]) + np.where(np.arange(together.shape[1]) == 0, 1e-2, _spread(together[good]))
            alone, among = [], [together[row]]
            for repeat in range(_REPEATS):
                alone.append(again(inputs[row : row + 1])[0])
                if repeat >= _REPEATS - 2:  # The noise may be one draw for the whole batch, or grow with it.
                    among.append(again(inputs)[row])
                with np.errstate(invalid="ignore"):
                    noise = np.maximum(np.ptp(alone, axis=0), np.ptp(among, axis=0))
                    differs = np.abs(alone[0] - among[0]) > tolerance + _NOISE_MARGIN * noise
                differs[0] |= all(x[0] > EXCLUDED for x in among) and not any(x[0] > EXCLUDED for x in alone)
                if not differs.any():
                    break
            else:
                column = int(differs.argmax())
                where = ", ".join(f"{name} = {x!r}" for name, x in zip(batch.names, inputs[row].tolist(), strict=True))
                raise _NotVectorized(
                    f"the likelihood mixes the rows of a batch: at {where}, {'a derived value' if column else 'ln L'} is "
                    f"{alone[0][column]:.8g} alone, but {among[0][column]:.8g} among {len(inputs)} rows. {ROW_ADVICE}"
                )
        self._checked_rows = len(inputs)

    def _unpack(self, value: Any, batch: _Batch, rows: int | slice) -> Array:
        """Returns ln L and fills in the rest, for one point or for several."""
        derived, inputs = batch.returned[rows, len(self.mapped) :], len(batch.names)
        shape, count = derived.shape[:-1], derived.shape[-1]
        if value is None:
            raise TypeError("the likelihood returned None; it has to return ln L")
        head, *rest = value if isinstance(value, tuple) else (value,)
        log_like = np.asarray(head).astype(float, casting="same_kind")
        if log_like.size == 1 and math.prod(shape) > 1 and not log_like.item() > EXCLUDED:
            raise ValueError("one row may have excluded the whole batch")
        if log_like.size != math.prod(shape):
            remedy = "one value for each row" if shape else "one number, or a tuple that begins with it"
            raise _WrongLength(f"the likelihood returned ln L of the shape {log_like.shape}; it has to return {remedy}")
        log_like = log_like.reshape(shape)
        if (rest or count or self.gradient) and (log_like > EXCLUDED).any():
            if self.gradient:
                given = rest.pop() if rest else ()
                if isinstance(given, Mapping):
                    given = [given[name] for name in batch.names]
                if np.size(given) != log_like.size * inputs:
                    raise TypeError(f"with gradient=True, the likelihood has to return {inputs} derivatives last, after ln L")
                if batch.gradients is not None:
                    batch.gradients[rows] = _by_point(given, shape, inputs).reshape(*shape, inputs)
            if rest or count:
                derived[...] = self._derived(rest, shape, count)
        return log_like

    def _derived(self, rest: list[Any], shape: tuple[int, ...], count: int) -> Array:
        given = rest[0] if len(rest) == 1 else rest
        names = places_of(self.derived, self._vectors or ())
        if isinstance(given, Mapping):
            if missing := [name for name in names if name not in given]:
                raise TypeError(f"the likelihood returned no value for the derived parameter {missing[0]!r}")
            given = [given[name] for name in names or given]
        if list(names) != self.derived and isinstance(given, list | tuple):
            given = joined(given, shape)
        values = _by_point(given, shape, count)
        if values.size != math.prod(shape) * count or values.ndim == 2 and shape and values.shape != (*shape, count):
            raise TypeError(
                f"the likelihood returned derived values of the shape {values.shape}, where the run expects {(*shape, count)}; "
                "name each of them in derived=[...], or pass gradient=True if they are a gradient"
            )
        return values.reshape(*shape, count)

    def _fail(self, batch: _Batch, index: int, error: BaseException) -> None:
        frames = error.__traceback__
        while frames is not None and os.path.dirname(frames.tb_frame.f_code.co_filename) == os.path.dirname(__file__):
            frames = frames.tb_next
        message = "".join(traceback.format_exception(type(error), error, frames))
        physical = batch.returned[index, : len(self.mapped)]
        if self.mapped and not np.isnan(physical).all():
            where = ", ".join(f"{batch.names[i]} = {x!r}" for i, x in zip(self.mapped, physical.tolist(), strict=True))
            message = f"that is, at {where}\n{message}"
        if self.vectorized and isinstance(error, IndexError):
            message = f"{ROW_ADVICE}\n{message}"
        batch.log_likes[index] = np.nan
        batch.errors.append(
            {"index": index, "message": message if len(message) < 8000 else f"{message[:4000]}\n{message[-4000:]}"}
        )
        batch.exception = batch.exception or pack_exception(error)


def _by_point(given: Any, shape: tuple[int, ...], count: int) -> Array:
    """Turns a list with one array for each parameter into rows."""
    values = np.asarray(given, float)
    return values.T if shape and isinstance(given, list | tuple) and values.shape == (count, *shape) else values


def _spread(values: Array) -> Array:
    """A difference in each column that is too small to matter."""
    return np.asarray(1e-3 * np.ptp(np.where(np.isfinite(values), values, 0), axis=0))
