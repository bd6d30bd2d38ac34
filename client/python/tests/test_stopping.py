import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import BOX_EVIDENCE, PATIENCE, alive, background, check, python, until

import nestling

SCRIPT = """
import os, pathlib, time, nestling

def loglike(x):
    if abs(x).max() < 0.5 and not os.path.exists("go on"):
        pathlib.Path(f"pids {os.getpid()} {os.getppid()}").touch()
        time.sleep(6000)
    return -x @ x / 2

nestling.run(loglike, {"x": (-10, 10), "y": (-10, 10)}, workers=WORKERS, seed=1, parallel=64, out="out")
"""


@pytest.mark.parametrize(("workers", "how"), [(2, signal.SIGINT), (0, signal.SIGINT), (2, signal.SIGKILL)])
def test_a_stopped_run_leaves_no_process_and_resumes(workers, how, folder, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(folder / "tmp"))
    Path("script.py").write_text(SCRIPT.replace("WORKERS", str(workers)))
    with background(sys.executable, "script.py", stderr=subprocess.PIPE) as process:
        until(lambda: list(Path().glob("pids*")))
        process.send_signal(how)
        messages = process.communicate(timeout=PATIENCE)[1]
    if how == signal.SIGINT:
        assert "KeyboardInterrupt" in messages and "resumes the run" in messages
    pids = {int(pid) for file in Path().glob("pids*") for pid in file.name.split()[1:]} - {os.getpid()}
    until(lambda: not any(map(alive, pids)))

    Path("go on").touch()
    Path("script.py").write_text("import sys\nsys.stderr = sys.stdout\n" + Path("script.py").read_text())
    assert "resuming" in python("script.py")
    check(nestling.load("out"), BOX_EVIDENCE)


def test_a_time_limit_is_no_result():
    with pytest.raises(nestling.Stopped, match="resumes"):
        nestling.run(lambda x: -sum(range(100_000)) * 0.0 - x @ x, [(-9, 9)] * 20, workers=0, max_time=0.3, out="out")
