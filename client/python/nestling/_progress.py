"""Shows progress in a terminal, a notebook or a log."""

import shutil
import sys
import time
from typing import Any

# In a log, lines start this far apart and thin out as the run grows old.
_FIRST_INTERVAL, _LAST_INTERVAL = 5.0, 600.0


class Display:
    def __init__(self, enabled: bool) -> None:
        self._enabled, self._stream = enabled and sys.stderr is not None, sys.stderr
        self._terminal = self._enabled and self._stream.isatty()
        self._started = self._shown = time.monotonic()
        self._drawn = 0  # Lines on the terminal.
        self._cell: Any = None
        if self._enabled and "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
            from IPython.display import display

            self._cell = display({"text/plain": "starting"}, raw=True, display_id=True)

    def update(self, lines: list[str]) -> None:
        now = time.monotonic()
        if self._cell is not None:
            self._cell.update({"text/plain": "\n".join(lines)}, raw=True)
        elif self._terminal:
            width = shutil.get_terminal_size().columns - 1  # A line that wrapped could not be erased.
            self._write("".join(line[:width] + "\n" for line in lines))
            self._drawn = len(lines)
        elif now - self._shown >= min(max(_FIRST_INTERVAL, (now - self._started) / 4), _LAST_INTERVAL):
            self._write(", ".join(lines) + "\n")
            self._shown = now

    def say(self, message: str) -> None:
        self._write(f"nestling: {message}\n")

    def close(self) -> None:
        if self._cell is not None:
            self._cell.update({"text/plain": ""}, raw=True)
        self._write("")

    def _write(self, text: str) -> None:
        if not self._enabled:
            return
        try:
            self._stream.write(f"\r\x1b[{self._drawn}A\x1b[J{text}" if self._drawn else text)
            self._stream.flush()
        except (OSError, ValueError):  # A run does not depend on its display.
            self._enabled = False
        self._drawn = 0
