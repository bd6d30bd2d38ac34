"""Puts a run's MultiNest files where a PyMultiNest script looks for them, in the layout that its arguments give."""

import contextlib
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import _owned
from .._errors import InputError
from .._frames import Array
from ._allowed import Allowed
from .analyse import Analyzer

_SUFFIXES = [".txt", "post_equal_weights.dat", "post_separate.dat", "stats.dat", "summary.txt"]
_SUFFIXES += ["ev.dat", "phys_live.points", "dead-birth.txt", "phys_live-birth.txt"]
_APART = 2  # Two modes differ in a parameter if their means are this many times the sum of their sds apart.


def paths(root: str) -> list[str]:
    return [root + suffix for suffix in _SUFFIXES]


def remove_leftover(root: str) -> None:
    """If the root is a folder, ``rm -r ROOT*`` spares the hidden ``.txt``, and deletes the record that it is the run's."""
    if root.endswith(os.sep) and [path for path in [*paths(root), root + "nestling"] if os.path.exists(path)] == [root + ".txt"]:
        with contextlib.suppress(InputError):  # It is somebody else's, which the run's own check then says.
            _owned.save(None, root + ".txt", owner=root)


@dataclass
class Region:
    """The whole posterior, or one mode."""

    log_evidence: float
    error: float
    figures: Array  # Rows of the means, the sds, the best fit and the heaviest sample.
    max_log_like: float
    table: Array  # Rows of weight, -2 ln L and the parameters.


@dataclass
class Layout:
    """The arguments that shape the files."""

    importance: bool
    multimodal: bool
    mode_tolerance: float
    clustering_params: int | None  # None if it is all of them.


def read_regions(chain: str, allowed: Allowed) -> list[Region]:
    """Reads the whole posterior and then its modes from nestling's own chain, with the evidences as MultiNest defines them."""
    stats = Analyzer(0, chain, verbose=False).get_mode_stats()
    errors = [stats["global evidence error"], *(mode["local log-evidence error"] for mode in stats["modes"])]
    texts = [Path(chain + ".txt").read_text(), *re.split(r"(?m)^\n\n", Path(chain + "post_separate.dat").read_text())[1:]]
    regions = []
    for row, error, text in zip(np.loadtxt(chain + "summary.txt"), errors, texts, strict=True):
        figures = row[:-2].reshape(4, -1)
        table = np.loadtxt(text.splitlines(), ndmin=2) if text.strip() else np.empty((0, 2 + figures.shape[1]))
        regions.append(Region(*allowed.normalize(row[-2], error), figures, row[-1], table))
    return regions


def write_files(folder: Path, chain: str, root: str, regions: list[Region], layout: Layout, allowed: Allowed) -> None:
    whole, *modes = regions
    files = {suffix: path.read_text() for suffix in _SUFFIXES if (path := Path(chain + suffix)).exists()}
    stats, summary = _evidence("Nested Sampling Global Log-Evidence           :", whole), _summary_row(whole)
    if layout.multimodal and not layout.importance:  # MultiNest separates no modes with importance sampling.
        if layout.clustering_params is not None:
            modes = [_merged(group, allowed) for group in _alike(modes, layout.clustering_params)]
        modes = sorted((mode for mode in modes if mode.log_evidence > layout.mode_tolerance), key=lambda m: -m.log_evidence)
        stats += f"\nLocal Mode Properties\n{'-' * 43}\n\nTotal Modes Found:{len(modes):12d}\n"
        for number, mode in enumerate(modes, 1):
            stats += f"\n\nMode{number:4d}\n" + _evidence("Strictly Local Log-Evidence", mode)
            stats += _evidence("Local Log-Evidence", mode) + _figures(mode)
        files["post_separate.dat"] = "".join("\n\n" + "".join(_reals(*row) + "\n" for row in m.table.tolist()) for m in modes)
    else:
        modes = [whole]
        if layout.importance:
            stats += _evidence("Nested Importance Sampling Global Log-Evidence:", whole)
            summary += _reals(whole.log_evidence, whole.error)
        stats += _figures(whole)
        del files["post_separate.dat"]
    files["stats.dat"] = stats
    files["summary.txt"] = "\n".join([summary, *map(_summary_row, modes)]) + "\n"
    with tempfile.TemporaryDirectory(prefix="nestling-") as drafts:
        for suffix, text in files.items():
            Path(drafts, suffix).write_text(text)
        _owned.put(folder, {root + suffix: Path(drafts, suffix) if suffix in files else None for suffix in _SUFFIXES})
        if root.endswith(os.sep):  # A second record, for remove_leftover.
            _owned.save(Path(drafts, ".txt"), root + ".txt", owner=root)


def _alike(modes: list[Region], count: int) -> list[list[Region]]:
    """Groups the modes that the first parameters do not tell apart."""

    def near(a: Region, b: Region) -> bool:
        return not (abs(a.figures[0] - b.figures[0]) > _APART * (a.figures[1] + b.figures[1]))[:count].any()

    groups: list[list[Region]] = []
    for mode in modes:
        apart, joined = [], [mode]
        for group in groups:
            if any(near(mode, other) for other in group):
                joined += group
            else:
                apart.append(group)
        groups = [*apart, joined]
    return groups


def _merged(modes: list[Region], allowed: Allowed) -> Region:
    if len(modes) == 1:
        return modes[0]
    log_evidences = np.array([mode.log_evidence for mode in modes])
    total = float(np.logaddexp.reduce(log_evidences))
    shares = np.exp(log_evidences - total)
    # The allowed fraction's error is common to the modes, so it does not average out.
    variance = shares**2 @ np.array([mode.error**2 - allowed.error**2 for mode in modes]) + allowed.error**2
    table = np.vstack([mode.table for mode in modes])
    table[:, 0] *= np.repeat(shares, [len(mode.table) for mode in modes])
    mean = table[:, 0] @ table[:, 2:]
    sd = np.sqrt(table[:, 0] @ (table[:, 2:] - mean) ** 2)
    best = max(modes, key=lambda mode: mode.max_log_like)
    figures = np.array([mean, sd, best.figures[2], table[table[:, 0].argmax(), 2:]])
    return Region(total, float(np.sqrt(variance)), figures, best.max_log_like, table)


def _reals(*values: float) -> str:
    return "".join(f"{value:28.17E}" for value in values)


def _evidence(label: str, region: Region) -> str:
    sign = "  +/- " if "Global" in label else " +/- "
    return f"{label}{_reals(region.log_evidence)}{sign}{_reals(region.error)}\n"


def _summary_row(region: Region) -> str:
    return _reals(*region.figures.flat, region.log_evidence, region.max_log_like)


def _figures(region: Region) -> str:
    def table(rows: Array) -> str:
        return "".join(f"{i:4d}{_reals(*column)}\n" for i, column in enumerate(rows.T, 1))

    return (
        f"\nDim No.       Mean        Sigma\n{table(region.figures[:2])}"
        f"\nMaximum Likelihood Parameters\nDim No.        Parameter\n{table(region.figures[2:3])}"
        f"\nMAP Parameters\nDim No.        Parameter\n{table(region.figures[3:])}"
    )
