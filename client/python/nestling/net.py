"""Neural networks for regression, classification and autoencoding.

network = nestling.net.train(x, y)
values, errors = network.predict(x_new, errors=True)
"""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _binary, _server
from ._errors import InputError, NestlingError, Stopped
from ._progress import Display

__all__ = ["Network", "load", "train"]

_FILE = "network.nestling"
_Columns = list[tuple[str, NDArray[Any]]]


def train(
    inputs: Any,
    targets: Any = None,
    *,
    task: Literal["regression", "classification", "autoencoder"] | None = None,
    hidden: int | Sequence[int] | None = None,
    features: int | None = None,
    activation: Literal["tanh", "sigmoid", "relu", "linear"] | None = None,
    whiten: Literal["common", "columns", "full"] | None = None,
    pretrain: int | None = None,
    start: "Network | None" = None,
    weights: ArrayLike | None = None,
    holdout: float | None = None,
    stop_by: Literal["error", "correlation", "likelihood", "posterior"] | None = None,
    patience: int | None = None,
    iterations: int | None = None,
    starts: int | None = None,
    batch: int | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> "Network":
    """Trains on arrays with a row a point, on data frames, or on mappings from names to columns.

    Numbers as targets are fitted, and strings, booleans and categories are classes. With no targets it
    trains an autoencoder. The settings are the flags of ``nestling net train``, and ``out`` keeps its folder.
    """
    x, y = _columns(inputs), [] if targets is None else _columns(targets)
    if start is None and not y:
        task = task or "autoencoder"
    elif start is None and (y[0][1].dtype.kind in "USb" or getattr(targets, "dtype", None) == "category"):
        task = task or "classification"
    if not y and (start.task if start else task) != "autoencoder":
        raise InputError("there are no targets; give them after the inputs")
    if start is not None and not all(name for name, _ in x) and len(x) == len(start.inputs):
        x = [(name, column) for name, (_, column) in zip(start.inputs, x, strict=True)]
    x, y = _named(x, "x"), _named(y, "y")
    w = [] if weights is None else [("(weight)", np.asarray(weights))]
    flags = {
        "task": task,
        "hidden": None if hidden is None else ",".join(map(str, np.atleast_1d(hidden))) or "none",
        "features": features,
        "activation": activation,
        "whiten": whiten,
        "pretrain": pretrain,
        "outputs": f"{len(x) + 1}:{len(x) + len(y)}" if y else None,
        "weights": w[0][0] if w else None,
        "holdout": holdout,
        "stop-by": stop_by,
        "patience": patience,
        "iterations": iterations,
        "starts": starts,
        "batch": batch,
        "seed": seed,
    }
    with tempfile.TemporaryDirectory() as scratch:
        table, folder = Path(scratch, "table.npy"), Path(scratch, "out") if out is None else Path(out).expanduser()
        _save(table, x + y + w)
        flags |= {"out": str(folder), "from": str(start._write(scratch)) if start else None}
        arguments = ["net", "train", str(table), *(f"--{name}={value}" for name, value in flags.items() if value is not None)]
        with open(os.devnull, "wb") as output, _server.started(arguments, Display(progress), output, None) as server:
            pass
        if status := server.process.returncode:
            error = {_binary.BAD_INPUT: InputError, _binary.STOPPED: Stopped}.get(status, NestlingError)
            raise error(server.message.replace(str(table), "the data"))
        return load(folder)


def load(path: str | os.PathLike[str]) -> "Network":
    """Reads a network's file, or the folder of its training."""
    path = Path(path).expanduser().absolute()
    shown = json.loads(_binary.call("net", "show", "--json", str(path)))
    if not path.is_dir():
        return Network(path.read_bytes(), shown, None)
    with contextlib.suppress(FileNotFoundError):
        shown = json.loads((path / "training.json").read_bytes()) | shown
    curves = path / "learning.png"
    return Network((path / _FILE).read_bytes(), shown, curves.read_bytes() if curves.exists() else None)


class Network:
    """A trained network. Each call starts a process, so give it many rows at once."""

    def __init__(self, contents: bytes, summary: dict[str, Any], curves: bytes | None) -> None:
        self._contents, self._curves = contents, curves
        self.summary = summary
        self.task: str = summary["task"]
        self.layers: list[int] = summary["layers"]
        self.inputs: list[str] = summary["inputs"]
        self.outputs: list[str] = summary["outputs"]

    def __repr__(self) -> str:
        return f"<Network: {self.task}, {'+'.join(map(str, self.layers))}>"

    def _repr_png_(self) -> bytes | None:
        return self._curves

    @property
    def classes(self) -> NDArray[Any]:
        """The labels, in the order of the probabilities: integers if they all are, and otherwise strings."""
        self._require("classification")
        whole = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in self.outputs)
        return np.array(self.outputs).astype(int if whole else str)

    def predict(self, inputs: Any, *, errors: bool = False) -> Any:
        """Gives values, classes or reconstructions, and with ``errors`` a pair of values and error bars."""
        if errors:
            self._require("regression")
        table, count = self._apply("predict", inputs), len(self.outputs)
        if self.task == "classification":
            return self.classes[table[:, 0].astype(int)]
        if self.task == "autoencoder":
            return table
        values, sds = (table[:, 0], table[:, 1]) if count == 1 else (table[:, :count], table[:, count:])
        return (values, sds) if errors else values

    def probabilities(self, inputs: Any) -> NDArray[np.float64]:
        self._require("classification")
        return self._apply("predict", inputs)[:, 1:]

    def gradient(self, inputs: Any) -> NDArray[np.float64]:
        """The slopes, indexed by row, output and input."""
        shape = len(self.outputs), len(self.inputs)
        return self._apply("predict", inputs, "--gradient")[:, -shape[0] * shape[1] :].reshape(-1, *shape)

    def encode(self, inputs: Any) -> NDArray[np.float64]:
        self._require("autoencoder")
        return self._apply("encode", inputs)

    def decode(self, features: Any) -> NDArray[np.float64]:
        self._require("autoencoder")
        return self._apply("decode", features)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that ``load`` and ``nestling net`` read. It replaces only another network."""
        path = Path(path).expanduser()
        if path.exists():
            try:
                load(path)
            except NestlingError:
                raise InputError(f"{path} exists and is not a network; move or delete it, or choose another name") from None
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            os.replace(self._write(scratch), path)

    def _write(self, folder: str) -> Path:
        path = Path(folder, _FILE)
        path.write_bytes(self._contents)
        return path

    def _require(self, task: str) -> None:
        if self.task != task:
            raise InputError(f"this needs a network trained for the task {task!r}, and this one's is {self.task!r}")

    def _apply(self, verb: str, rows: Any, *flags: str) -> NDArray[np.float64]:
        width = self.layers[len(self.layers) // 2 if verb == "decode" else 0]
        if not _has_names(rows) and np.ndim(rows) == 1 and width > 1:
            rows = [rows]  # One point.
        columns = _columns(rows)
        if not (columns[0][0] and self.summary["named"]) and len(columns) != width:
            raise InputError(f"the rows have {len(columns)} columns, and the network takes {width}")
        with tempfile.TemporaryDirectory() as scratch:
            table, answers = Path(scratch, "table.npy"), Path(scratch, "answers.npy")
            if columns[0][0]:
                _save(table, columns)
            else:
                np.save(table, np.column_stack([column for _, column in columns]))
                flags += (f"--inputs=1:{width}",)
            try:
                _binary.call("net", verb, str(self._write(scratch)), str(table), f"--out={answers}", *flags)
            except InputError as error:
                raise InputError(str(error).replace(str(table), "the data")) from None
            result: NDArray[np.float64] = np.load(answers)
            return result


def _has_names(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns") or isinstance(data, np.ndarray) and bool(data.dtype.names)


def _columns(data: Any) -> _Columns:
    """Splits a table into columns. Their names are empty if it has none but numbers."""
    if isinstance(data, str | os.PathLike):
        raise InputError("give arrays or data frames here; 'nestling net' reads files")
    if _has_names(data):
        keys = list(data.dtype.names or () if isinstance(data, np.ndarray) else getattr(data, "columns", data))
        named = all(isinstance(key, str) for key in keys)
        columns = [(key if named else "", _plain(data[key])) for key in keys]
    else:
        array = np.atleast_1d(_plain(data))
        name = getattr(data, "name", "")
        columns = [(name if isinstance(name, str) else "", c) for c in array.reshape(len(array), -1).T] if array.size else []
    if not columns:
        raise InputError("the data are empty")
    return columns


def _plain(values: Any) -> NDArray[Any]:
    """Turns objects into text, and what is masked or None into what nestling calls missing."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(values.mask, np.array(None), values.data.astype(object))
    array: NDArray[Any] = np.asarray(values)
    if array.dtype != object:
        return array
    array = np.vectorize(lambda item: np.nan if item is None else item, otypes=[object])(array)
    if not any(isinstance(item, str) for item in array.flat):
        with contextlib.suppress(TypeError, ValueError):
            return np.array(array, float)
    return np.array(array, str)


def _named(columns: _Columns, letter: str) -> _Columns:
    return [(name or letter + (str(i + 1) if len(columns) > 1 else ""), column) for i, (name, column) in enumerate(columns)]


def _save(path: Path, columns: _Columns) -> None:
    names, shapes = [name for name, _ in columns], {column.shape for _, column in columns}
    if len(shapes) > 1 or columns[0][1].ndim != 1:
        raise InputError(f"the columns have the shapes {sorted(shapes)}; give each one value a row")
    if len(set(names)) < len(names):
        raise InputError(f"two columns are named {next(name for name in names if names.count(name) > 1)!r}; rename one")
    records = np.rec.fromarrays([column for _, column in columns], dtype=[(name, column.dtype) for name, column in columns])
    with path.open("wb") as file:
        np.lib.format.write_array(file, records, version=(3, 0), allow_pickle=False)  # type: ignore[no-untyped-call, unused-ignore]
