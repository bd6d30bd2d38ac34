"""Runs the binary as a private server, which has no port and stops when this process does."""

import contextlib
import json
import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

from . import _binary
from ._progress import Display

_STOP_SECONDS = 10


@dataclass
class Server:
    process: "subprocess.Popen[bytes]"
    lines: list[str] = field(default_factory=list)  # Of its last message.

    @property
    def message(self) -> str:
        return "".join(self.lines).strip().removeprefix("nestling: ") or f"nestling ended with status {self.process.returncode}"


@contextlib.contextmanager
def started(
    arguments: list[str], display: Display, output: IO[bytes], environment: dict[str, str] | None, inherited: Sequence[int] = ()
) -> Iterator[Server]:
    """Waits for the server at the end of the block. An exception, such as Ctrl-C's, makes it save and stop first."""
    command = [_binary.path(), f"--parent={os.getpid()}", *arguments]
    # In a session of its own, it is stopped in the same way from a terminal and from a notebook.
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.PIPE,
        env=environment,
        pass_fds=inherited,
        start_new_session=True,
    )
    server = Server(process)
    reader = threading.Thread(target=_follow, args=(server, display), name="nestling progress", daemon=True)
    try:
        reader.start()
        yield server
        process.wait()
    finally:
        try:
            process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
        finally:
            process.kill()  # Its workers die with it.
            process.wait()
        reader.join()
        display.close()


def _follow(server: Server, display: Display) -> None:
    assert server.process.stderr is not None
    with server.process.stderr as lines:
        for line in lines:
            if line.startswith(b'{"progress":'):
                display.update(json.loads(line)["progress"])
            elif line.startswith(b'{"notice":'):
                display.say(json.loads(line)["notice"])
            else:
                server.lines.append(line.decode(errors="replace"))
