import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import numpy as np
from nbclient import NotebookClient
from scipy import stats
from support import EXAMPLES, PATIENCE, ROOT, check, check_desi, check_moments, execute, python

import nestling


def fit_desi(interpreter):
    shutil.copy(EXAMPLES / "desi-python/bao.py", ".")
    Path("fit.py").write_text((EXAMPLES / "desi-python/fit.py").read_text().replace("out=", "seed=1, parallel=64, out="))
    assert "converged" in execute(interpreter, "fit.py")
    result = nestling.load("fit.out")
    check_desi(result.log_evidence, result.log_evidence_error, result["omega_m"], result["hrd"], result.weights)


def test_the_desi_fit_from_a_wheel_in_a_new_environment(folder, monkeypatch):
    python("-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", "dist", ROOT)
    (wheel,) = Path("dist").glob("*.whl")
    assert "-none-any" not in wheel.name
    assert {"nestling/py.typed", "nestling/bin/nestling"} <= set(zipfile.ZipFile(wheel).namelist())
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    monkeypatch.delenv("NESTLING_BINARY")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python("-m", "pip", "--python", "venv/bin/python", "install", "--no-compile", wheel)
    fit_desi(folder / "venv/bin/python")
    assert "converged" in execute("venv/bin/nestling", "show", "fit.out")
    # The stubs have to load with the newest gRPC too.
    execute("venv/bin/python", "-W", "error", "-c", "import nestling; nestling.Client")


def test_the_jax_hierarchy():
    script = (EXAMPLES / "jax-hierarchy/fit.py").read_text().replace("out=", "seed=1, parallel=64, out=")
    Path("fit.py").write_text(script + 'np.savez("data", days=days, counts=counts)')
    python("fit.py")
    result, data = nestling.load("fit.out"), np.load("data.npz")

    # Given mu and tau the sites are independent, so three grids do the integral.
    mu, tau, log_rate, step = np.arange(-1, 3, 0.02), np.arange(0.01, 3, 0.02), np.arange(-3, 5, 0.02), 0.02
    sites = stats.poisson.pmf(data["counts"], data["days"] * np.exp(log_rate[:, None]))
    masses = (stats.norm.pdf(log_rate, mu[:, None, None], tau[:, None]) @ sites * step).prod(axis=-1)
    masses *= np.outer(stats.norm.pdf(mu, 0, 2), stats.halfnorm.pdf(tau)) * step**2
    check(result, np.log(masses.sum()))
    mean = np.average(tau, weights=masses.sum(axis=0))
    check_moments(result["tau"], result.weights, mean, np.sqrt(np.average((tau - mean) ** 2, weights=masses.sum(axis=0))))
    assert not result.warnings


def test_the_notebook():
    notebook = nbformat.read(EXAMPLES / "notebook/line.ipynb", 4)
    repeatable = "import functools, nestling\nnestling.run = functools.partial(nestling.run, seed=1, parallel=64)"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(repeatable))
    notebook.cells.append(nbformat.v4.new_code_cell("nestling.run(lambda point: point[7], priors, on_failure='stop')"))
    NotebookClient(notebook, timeout=PATIENCE, startup_timeout=PATIENCE, allow_errors=True).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    (error,) = [output for output in outputs if output.output_type == "error"]
    assert error.ename == "IndexError" and "point[7]" in error.traceback[1] + error.traceback[2]
    assert float(re.search(r"ln B = (\S+)", "".join(output.get("text", "") for output in outputs))[1]) > 5
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert any(output.output_type == "display_data" for output in outputs)
