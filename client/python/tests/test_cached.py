import subprocess
import sys

SCRIPT = """
import functools, math, nestling

@functools.lru_cache(maxsize=1)
def spectrum(x):
    return x if x > 0 else -spectrum(-x) if x else 0.0

def loglike(x, y):
    return -(spectrum(x) ** 2 + y**2) / 2

result = nestling.run(loglike, {"x": (-5, 5), "y": (-5, 5)}, workers=1, seed=1, parallel=16, progress=False)
assert abs(result.log_evidence - math.log(2 * math.pi / 100)) < 4 * result.log_evidence_error
"""


def test_a_scripts_cached_function_reaches_the_workers(tmp_path):
    (tmp_path / "fit.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "fit.py"], cwd=tmp_path, check=True)
