import contextlib
import math
import os
import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).absolute().parents[3]
EXAMPLES = ROOT / "examples"

BOX = {"x": (-10, 10), "y": (-10, 10)}
BOX_EVIDENCE = math.log(2 * math.pi / 400)  # Of a unit Gaussian with a peak of one.
SAME = {"seed": 1, "parallel": 64, "progress": False}

PATIENCE = 600  # Seconds. It only ends a test that hangs.

# MPICH and Open MPI then keep to this machine.
LOOPBACK = {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo", "UCX_TLS": "self,sm", "MPIR_CVAR_CH4_NETMOD": "ofi"}
MPIRUN = ["mpirun", "-launcher", "fork", "-iface", "lo", "-n", "3"]


def gaussian(point):
    return -(point[0] ** 2 + point[1] ** 2) / 2


def check_evidence(value, error, truth):
    # A correct sampler misses four standard errors on about 1 seed in 16,000.
    assert 0 < error <= 0.05
    assert abs(value - truth) <= 4 * error + 1e-4


def check(result, truth):
    assert result.status == "converged"
    check_evidence(result.log_evidence, result.log_evidence_error, truth)


def check_moments(values, weights, mean, sd):
    """Allows four standard errors of 2,000 effective samples."""
    got = (values * weights).sum() / weights.sum()
    assert abs(got - mean) <= 0.09 * sd
    assert abs(math.sqrt(((values - got) ** 2 * weights).sum() / weights.sum()) - sd) <= 0.08 * sd


def check_desi(log_evidence, error, omega_m, hrd, weights):
    check_evidence(log_evidence, error, -16.2051)
    check_moments(omega_m, weights, 0.29787, 0.00863)
    check_moments(hrd, weights, 101.517, 0.735)


def execute(*command):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE, env={**os.environ, **LOOPBACK}
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python(*arguments, ranks=False):
    return execute(*(MPIRUN if ranks else []), sys.executable, *arguments)


@contextlib.contextmanager
def background(*command, **options):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


# Each of two processes calls this. Neither goes on before the other has a point too, so both are sure to take part.
MEET = """
import glob, os, pathlib, time
def meet(folder):
    pathlib.Path(folder, f"met {os.getpid()}").touch()
    while len(glob.glob("met *", root_dir=folder)) < 2:
        time.sleep(0.01)
"""


def address_of(stream):
    return next(found[0] for line in stream if (found := re.search(r"127\.0\.0\.1:\d+", line)))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return state != "" and not state.startswith("Z")
