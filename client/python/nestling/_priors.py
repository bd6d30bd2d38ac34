"""Turns ranges, scipy distributions and prior transforms into a run file's parameters."""

import hashlib
import numbers
import random
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._errors import InputError
from ._frames import Array
from ._vectors import elements

Params = Mapping[str, Any] | Sequence[Any] | int
Transform = Callable[[Array], Any]

# The scipy.stats distributions that nestling applies by itself.
_NATIVE = {"uniform", "norm", "truncnorm", "halfnorm", "lognorm", "loguniform", "expon", "gamma", "beta", "cauchy", "randint"}
_NATIVE |= {"halfcauchy", "rayleigh"}
# It applies these too, if their shape argument is within its limits.
_NATIVE_SHAPES = {"t": "df", "invgamma": "a", "powerlaw": "a", "vonmises": "kappa"}
_LEAST_SHAPE, _GREATEST_SHAPE = 1e-4, 1e6
_ALIASES = {"reciprocal": "loguniform", "vonmises_line": "vonmises"}


@dataclass
class Space:
    """A run's parameters, and the part of the prior that the worker has to apply."""

    entries: list[dict[str, Any]]  # As in a run file.
    mapping: Callable[[Array], Array] | None = None  # From rows of inputs to their physical values.
    identity: str = ""  # Changes with the mapping, so that a stored run can refuse another.
    # For each mapped parameter, from its values to unit coordinates, or None if that is not known.
    inverses: dict[str, Transform | None] = field(default_factory=dict)

    @property
    def _inputs(self) -> list[dict[str, Any]]:
        return [entry for entry in self.entries if "prior" in entry or "value" in entry]

    @property
    def inputs(self) -> list[str]:
        return [name for entry in self._inputs for name in elements(entry)]

    @property
    def sampled(self) -> list[str]:
        return [name for entry in self.entries if "prior" in entry for name in elements(entry)]

    @property
    def derived(self) -> list[str]:
        return [name for entry in self.entries if "prior" not in entry and "value" not in entry for name in elements(entry)]

    @property
    def vectors(self) -> set[str]:
        return {entry["name"] for entry in self.entries if "shape" in entry}

    @property
    def parents(self) -> set[str]:
        """The parameters that other priors name, and the vectors of which they name elements."""
        arguments = [value for entry in self.entries for key, value in entry.get("prior", {}).items() if key != "dist"]
        items = [item for value in arguments for item in (value if isinstance(value, list | tuple) else [value])]
        named = {item for item in items if isinstance(item, str)}
        return named | {entry["name"] for entry in self.entries if named.intersection(elements(entry))}

    @property
    def mapped(self) -> list[int]:
        """The places, among the inputs, of those that arrive as unit coordinates."""
        priors = [entry.get("prior") for entry in self._inputs for _ in elements(entry)]
        return [i for i, prior in enumerate(priors) if isinstance(prior, dict) and prior.get("dist") == "worker"]


def make_space(
    params: Params,
    prior_transform: Transform | None = None,
    derived: Iterable[str] = (),
    periodic: Iterable[str] = (),
    labels: Mapping[str, str] | None = None,
    vectorized: bool = False,
    quick: Iterable[str] = (),
) -> Space:
    space = _from_priors(params) if prior_transform is None else _from_transform(params, prior_transform, vectorized)
    space.entries += [{"name": name, "derived": True} for name in _names(derived)]
    by_name = {entry["name"]: entry for entry in space.entries}
    for option, key, values in (
        ("periodic", "periodic", dict.fromkeys(_names(periodic), True)),
        ("quick", "quick", dict.fromkeys(_names(quick), True)),
        ("labels", "latex", labels or {}),
    ):
        for name, value in values.items():
            if name not in by_name:
                raise InputError(f"{option} names {name!r}, but the parameters are {', '.join(map(str, by_name))}")
            by_name[name][key] = value
    return space


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _from_priors(params: Params) -> Space:
    if isinstance(params, numbers.Integral | int) or not isinstance(params, Mapping) and any(isinstance(p, str) for p in params):
        raise InputError("params has no priors; give them as in {'x': (0, 1)}, or add a prior_transform")
    named = params if isinstance(params, Mapping) else {f"x{i}": prior for i, prior in enumerate(params)}
    space = Space([])
    quantiles: dict[int, Transform] = {}
    for name, given in named.items():
        entry = {**_entry(given), "name": name}
        prior, quantile = entry.get("prior"), None
        if "prior" in entry:
            entry["prior"], quantile = _prior(name, prior)
        _settle_shape(entry)
        if quantile is not None:
            quantiles |= dict.fromkeys(range(first := len(space.inputs), first + len(elements(entry))), quantile)
            space.inverses |= dict.fromkeys([name, *elements(entry)], _inverse(prior, entry["prior"]))
            ref, proposal = entry.pop("ref", None), entry.pop("proposal", None)
            if "shape" in entry and np.ndim(ref):
                raise InputError(f"with such a prior, the ref of {name!r} is one number; give its elements as guesses")
            entry |= _unit_ref(name, ref, proposal, space.inverses[name])
        space.entries.append(entry)
    if quantiles:

        def mapping(points: Array) -> Array:
            for column, quantile in quantiles.items():
                points[:, column] = quantile(points[:, column])
            return points

        space.mapping = mapping
        space.identity = _fingerprint(mapping(_trial_points(len(space.inputs)))[:, list(quantiles)])
    return space


def _entry(given: Any) -> dict[str, Any]:
    if isinstance(given, numbers.Real):
        return {"value": float(given)}
    if not isinstance(given, Mapping):
        return {"prior": given}
    outer = {key: given[key] for key in ("shape", "sorted") if key in given}
    inner = {key: value for key, value in given.items() if key not in outer}
    return dict(given) if "prior" in given or not _is_bare_prior(inner) else {**outer, "prior": inner}


def _settle_shape(entry: dict[str, Any]) -> None:
    """A list of arguments or of values gives the shape, if nothing else does."""
    arguments = [value for key, value in entry.get("prior", {}).items() if key not in ("x", "pdf")]
    lists = [value for value in [*arguments, entry.get("value", 0)] if isinstance(value, list | tuple) or np.ndim(value)]
    given = entry.pop("shape", None)
    if given is None and not lists:
        return
    shape = np.ravel(len(lists[0]) if given is None else given)
    if shape.shape != (1,) or shape.dtype.kind not in "iu" or not 0 < shape[0] <= 1e6:  # The binary has the real limit.
        raise InputError(f"the shape of {entry['name']!r} is {given!r}; give the length of a vector, and reshape it yourself")
    entry["shape"] = int(shape[0])


def _inverse(prior: Any, ends: Mapping[str, Any]) -> Transform | None:
    """A value outside the prior goes outside the unit cube, where the binary ignores it as it does for its own priors."""
    if not hasattr(prior, "cdf"):
        return None

    def inverse(values: Array) -> Array:
        # The middle of the step, if the distribution is discrete.
        units = (prior.cdf(np.nextafter(values, -np.inf)) + prior.cdf(values)) / 2
        return np.where((values >= ends.get("min", -np.inf)) & (values <= ends.get("max", np.inf)), units, -1.0)

    return inverse


def _unit_ref(name: str, ref: Any, proposal: Any, inverse: Transform | None) -> dict[str, float]:
    """Moves a ref and its width to the unit cube, since the server cannot place them in a prior that it does not know."""
    if ref is None:
        return {}
    center, width = ref if np.shape(ref) == (2,) else (ref, None)
    width = width if proposal is None else proposal
    if inverse is None or not isinstance(center, numbers.Real) or not isinstance(width, numbers.Real | None):
        message = (
            f"the ref of {name!r} is ignored: with such a prior it must be a number or (mean, sd), and the prior needs a cdf"
        )
        warnings.warn(message, stacklevel=5)
        return {}
    below, middle, above = inverse(float(center) + float(width or 0) * np.array([-1.0, 0.0, 1.0]))
    spans = [abs(end - middle) for end in (below, above) if end >= 0]
    return {"ref": float(middle), **({"proposal": float(np.mean(spans))} if width and spans else {})}


def _is_bare_prior(given: Mapping[str, Any]) -> bool:
    """In a run file, a min and a max alone would make a derived parameter, which nobody means here."""
    return "dist" in given or given.keys() == {"min", "max"}


def _prior(name: str, given: Any) -> tuple[dict[str, Any], Transform | None]:
    """Returns the run file's form of a prior, and its quantile function if the worker has to apply it."""
    if isinstance(given, Mapping):
        return dict(given), None
    if isinstance(given, tuple | list | np.ndarray) and np.shape(given) == (2,):
        if any(isinstance(end, str) for end in given):
            return {"min": given[0], "max": given[1]}, None
        if not np.isfinite(np.array(given, float)).all():
            raise InputError(f"the range of {name!r} is {given}, but a flat prior needs two finite ends to have an evidence")
        return {"min": float(given[0]), "max": float(given[1])}, None
    if _is_family(given):
        raise InputError(f"the prior of {name!r} lacks its arguments; give them, as in stats.norm(0, 1)")
    if native := _native(given):
        return native, None
    if _names_parents(given):
        raise InputError(
            f"the prior of {name!r} has a name for an argument, which only these distributions take: "
            f"{', '.join(sorted({*_NATIVE, *_NATIVE_SHAPES} - {'randint'}))}; use one of them, or a prior_transform"
        )
    quantile = getattr(given, "ppf", None) or getattr(given, "icdf", None)
    if quantile is None and hasattr(given, "rvs"):
        raise InputError(
            f"the prior of {name!r} is not a distribution of one variable; for such a joint prior, use prior_transform"
        )
    if quantile is None:
        raise InputError(f"the prior of {name!r} is {given!r}; give a range (min, max), a scipy distribution, or a fixed number")
    if np.shape(median := quantile(0.5)) != () or not np.isfinite(median):
        raise InputError(f"the prior of {name!r} has the median {median}; check its arguments, and give each parameter its own")
    return _by_worker(*(given.support() if hasattr(given, "support") else (np.nan, np.nan))), quantile


def _is_family(given: Any) -> bool:
    """True of stats.norm itself, but not of a histogram or a user's own distribution, which need no arguments."""
    stats = sys.modules.get("scipy.stats")
    return hasattr(given, "ppf") and getattr(stats, str(getattr(given, "name", "")), None) is given


def _names_parents(frozen: Any) -> bool:
    arguments = [*getattr(frozen, "args", ()), *getattr(frozen, "kwds", {}).values()] if hasattr(frozen, "dist") else []
    return any(isinstance(item, str) for value in arguments for item in np.asarray(value, object).flat)


def _argument(value: Any) -> Any:
    """A number, a name, or a list of those."""
    if isinstance(value, str):
        return str(value)
    return [_argument(item) for item in value] if np.ndim(value) else float(value)


def _native(frozen: Any) -> dict[str, Any] | None:
    family: Any = getattr(frozen, "dist", frozen)
    if not type(family).__module__.startswith("scipy.stats"):
        return None
    if type(frozen).__name__ == "dirichlet_frozen":
        return {"dist": "dirichlet", "alpha": frozen.alpha.tolist()}
    if type(frozen).__name__ == "multivariate_normal_frozen":
        return {"dist": "multivariate_normal", "mean": frozen.mean.tolist(), "cov": frozen.cov.tolist()}
    name = str(getattr(family, "name", ""))
    name = _ALIASES.get(name, name)
    if family is frozen or name not in {*_NATIVE, *_NATIVE_SHAPES}:
        return None
    order = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {**dict(zip(order, frozen.args, strict=False)), **frozen.kwds}
    arguments = {key: _argument(value) for key, value in given.items()}
    shape = arguments.get(_NATIVE_SHAPES.get(name, ""))
    if isinstance(shape, float) and not _LEAST_SHAPE <= shape <= _GREATEST_SHAPE and not _names_parents(frozen):
        return None
    open_cuts = [("a", -np.inf), ("b", np.inf)] if name == "truncnorm" else []
    return {"dist": name, **{key: value for key, value in arguments.items() if (key, value) not in open_cuts}}


def _by_worker(lower: float, upper: float) -> dict[str, Any]:
    ends = {key: float(end) for key, end in (("min", lower), ("max", upper)) if np.isfinite(end)}
    return {"dist": "worker", **({} if lower >= upper else ends)}


def _from_transform(params: Params, transform: Transform, vectorized: bool) -> Space:
    names = [f"x{i}" for i in range(params)] if isinstance(params, numbers.Integral | int) else list(params)
    if isinstance(params, Mapping | str) or not names or not all(isinstance(name, str) for name in names):
        raise InputError("with a prior_transform, params is the list of the parameters' names, or their number")

    def singly(points: Array) -> Array:
        for point in points:
            value = transform(point)
            if value is None or np.size(value) != len(names):
                raise InputError(f"prior_transform returned {value!r}, but has to return {len(names)} values")
            point[:] = np.ravel(value)
        return points

    def together(points: Array) -> Array:
        value = np.array(transform(points), float)
        if value.shape != points.shape:
            raise InputError(f"prior_transform returned the shape {value.shape} for points of the shape {points.shape}")
        return value

    # A transform that was written for one point may run on a batch, and be wrong.
    trial = _trial_points(len(names))
    one_by_one, at_once = _attempt(singly, trial), _attempt(together, trial) if vectorized else None
    batched = vectorized and (one_by_one is None or at_once is not None and np.allclose(at_once, one_by_one, rtol=1e-12, atol=0))
    mapping = together if batched else singly
    values = mapping(trial.copy())
    ends = _ends(mapping, trial, values)
    entries = [{"name": name, "prior": _by_worker(lower, upper)} for name, lower, upper in zip(names, *ends, strict=True)]
    return Space(entries, mapping, _fingerprint(values), dict.fromkeys(names))


def _attempt(mapping: Callable[[Array], Array], points: Array) -> Array | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return mapping(points.copy())
        except Exception:
            return None


def _trial_points(dimensions: int) -> Array:
    """Each axis is covered evenly, in its own order. Python keeps this generator the same in every version."""
    count, generator = 33 if dimensions == 32 else 32, random.Random(1)
    ranks = np.array([generator.random() for _ in range(count * dimensions)]).reshape(count, -1).argsort(axis=0)
    return np.array((ranks + 0.382) / count, float)


def _ends(mapping: Callable[[Array], Array], trial: Array, values: Array) -> Array:
    """Finds each parameter's edges, for limits and plots: where it levels off at a face of the cube, whatever the others are."""
    ends = np.full((2, trial.shape[1]), np.nan)
    for axis in range(trial.shape[1]):
        least, greatest = values[:, axis].min(), values[:, axis].max()
        for near, nearer in ((1e-40, 1e-300), (1 - 1e-15, 1 - 2**-53)):
            points = trial[:4].copy()
            points[:, axis] = near, near, nearer, nearer
            found = _attempt(mapping, points)
            if found is None or not np.isfinite(found[:, axis]).all() or np.ptp(found[:, axis]) > 1e-6 * (greatest - least):
                continue
            end = float(f"{found[-1, axis]:.15g}")  # The last point is a rounding error short of the face.
            if abs(end) < 1e-100 * (greatest - least):
                end = 0.0
            if end <= least or end >= greatest:
                ends[int(end >= greatest), axis] = end
    return ends


def _fingerprint(values: Array) -> str:
    """Rounding allows for other machines' libraries, and the differences show a narrow prior far from zero."""
    text = " ".join([f"{x:.7e}" for x in values.flat] + [f"{x:.3e}" for x in (values - values[0]).flat])
    return "prior transform " + hashlib.sha256(text.encode()).hexdigest()[:12]
