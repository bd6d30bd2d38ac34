"""Puts a run's MultiNest files where a PyMultiNest script looks for them."""

import re
import tempfile
from pathlib import Path

from .. import _owned
from .._result import Result

_SUFFIXES = [".txt", "post_equal_weights.dat", "post_separate.dat", "stats.dat", "summary.txt"]
_SUFFIXES += ["ev.dat", "phys_live.points", "dead-birth.txt", "phys_live-birth.txt"]


def paths(root: str) -> list[str]:
    return [root + suffix for suffix in _SUFFIXES]


def write_files(result: Result, root: str, multimodal: bool, mode_tolerance: float) -> None:
    sources = {suffix: result.folder / "multinest" / f"chain{suffix}" for suffix in _SUFFIXES}
    files = {suffix: path.read_text() for suffix, path in sources.items() if path.exists()}
    head, *stats = files["stats.dat"].rstrip("\n").split("\n\n\n")
    whole, *rows = files["summary.txt"].splitlines(keepends=True)
    samples = re.split(r"(?m)^\n\n", files["post_separate.dat"])[1:]
    if multimodal:
        count = sum(mode.log_evidence > mode_tolerance for mode in result.modes)
    else:
        count, stats, rows, samples = 1, [_as_one_mode(result, whole)], [whole], [files[".txt"]]
    head = re.sub(r" *\d+$", f"{count:12d}", head)
    files["stats.dat"] = "\n\n\n".join([head, *stats[:count]]) + "\n"
    files["summary.txt"] = "".join([whole, *rows[:count]])
    files["post_separate.dat"] = "".join("\n\n" + table for table in samples[:count])
    with tempfile.TemporaryDirectory(prefix="nestling-") as drafts:
        for suffix, text in files.items():
            Path(drafts, suffix).write_text(text)
        _owned.put(result.folder, {root + suffix: Path(drafts, suffix) if suffix in files else None for suffix in _SUFFIXES})


def _as_one_mode(result: Result, summary_row: str) -> str:
    count, fields = len(result.names), summary_row.split()
    means, sds, best, heaviest = (fields[i * count : (i + 1) * count] for i in range(4))

    def table(*columns: list[str]) -> str:
        return "\n".join(f"{i:4d}" + "".join(f"{x:>28}" for x in row) for i, row in enumerate(zip(*columns, strict=True), 1))

    evidence = f"Log-Evidence{result.log_evidence:28.17E}  +/- {result.log_evidence_error:28.17E}"
    return (
        f"Mode   1\nStrictly Local {evidence}\nLocal {evidence}\n\n"
        f"Dim No.       Mean        Sigma\n{table(means, sds)}\n\n"
        f"Maximum Likelihood Parameters\nDim No.        Parameter\n{table(best)}\n\n"
        f"MAP Parameters\nDim No.        Parameter\n{table(heaviest)}"
    )
