"""Hands the running result to the user's callback."""

import json
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ._result import Result

Callback = Callable[[Result], object]


class Watcher:
    """The server replaces a file with each running result, so a slow callback gets only the latest."""

    def __init__(self, callback: Callback | None, folder: Path, scratch: Path) -> None:
        self._callback, self._folder, self._path = callback, folder, scratch / "running"
        self.flags = [] if callback is None else [f"--parent-running={self._path}"]
        self.stopped = False

    def look(self, server: "subprocess.Popen[bytes]") -> None:
        if self._callback is None or self.stopped or not self._path.exists():
            return
        with self._path.replace(self._path.with_suffix(".taken")).open("rb") as file:
            summary, packed = json.loads(file.readline()), np.frombuffer(file.read(), "<f8")
        answer = self._callback(Result(summary, self._folder, packed=packed))
        # Only a truth value counts, since a lambda may return whatever it last called.
        if isinstance(answer, bool | np.bool_) and answer:
            self.stopped = True
            server.send_signal(signal.SIGUSR1)  # Unlike SIGINT, it leaves time for the samples to be written.
