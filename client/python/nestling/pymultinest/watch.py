"""pymultinest's threads that follow a run by its files."""

import os
import threading
import time
from pathlib import Path

import numpy as np


class ProgressWatcher(threading.Thread):
    """A subclass's ``run`` reads the files ``live`` and ``rejected`` while ``running`` is true."""

    def __init__(
        self, n_params: int, interval_ms: float = 200, outputfiles_basename: str | os.PathLike[str] = "chains/1-"
    ) -> None:
        super().__init__(daemon=True)
        self.n_params, self.interval_ms, self.outputfiles_basename = n_params, interval_ms, os.fspath(outputfiles_basename)
        self.live, self.rejected = self.outputfiles_basename + "phys_live.points", self.outputfiles_basename + "ev.dat"
        self.running = True

    def stop(self) -> None:
        self.running = False


class _OnChange(ProgressWatcher):
    def run(self) -> None:
        shown = None
        while self.running:
            time.sleep(self.interval_ms / 1000)
            try:
                if (written := os.stat(self.live).st_mtime_ns) != shown:
                    self._show()
                    shown = written
            except FileNotFoundError:  # The run has written nothing yet.
                continue

    def _show(self) -> None:
        raise NotImplementedError


class ProgressPrinter(_OnChange):
    """Prints the numbers of dead and live points."""

    def _show(self) -> None:
        dead, live = (Path(path).read_bytes().count(b"\n") for path in (self.rejected, self.live))
        print(f"rejected points: {dead}, live points: {live}")


class ProgressPlotter(_OnChange):
    """Plots the live points' ln L against each parameter, in ``ROOTphys_live.points.pdf``."""

    def _show(self) -> None:
        from matplotlib.figure import Figure  # pyplot is not for threads.

        points, figure = np.loadtxt(self.live, ndmin=2), Figure(figsize=(6, 2 * self.n_params))
        for i in range(self.n_params):
            figure.add_subplot(self.n_params, 1, i + 1).plot(points[:, i], points[:, -2], ".")
        figure.savefig(self.live + ".tmp", format="pdf")
        os.replace(self.live + ".tmp", self.live + ".pdf")
