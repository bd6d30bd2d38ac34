import subprocess
import sys
from pathlib import Path

from support import PATIENCE, address_of, background, until

SCRIPT = """
import pathlib, time, nestling
def loglike(x):
    pathlib.Path("begun").touch()
    while not pathlib.Path("go").exists():
        time.sleep(0.01)
    pathlib.Path("ended").touch()
    return 0.0
nestling.serve(loglike, listen="127.0.0.1:0", drain=3600)
"""


def test_serve_finishes_its_call_after_sigterm(binary):
    with background(sys.executable, "-c", SCRIPT, stderr=subprocess.PIPE) as worker:
        Path("run.yaml").write_text(f"likelihood: {{address: '{address_of(worker.stdout)}'}}\nparams: {{x: [0, 1]}}")
        with background(binary, "run", "run.yaml"):
            until(Path("begun").exists)
            worker.terminate()
            assert any("stopping" in line for line in worker.stderr)
            Path("go").touch()
            assert worker.wait(PATIENCE) == 0
    assert Path("ended").exists()
