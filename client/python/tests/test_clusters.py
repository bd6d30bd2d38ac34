import os
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from support import BOX, BOX_EVIDENCE, MEET, SAME, check, check_evidence, gaussian, python

import nestling


def test_threads():
    with ThreadPoolExecutor(3) as executor:
        check(nestling.run(gaussian, BOX, executor=executor, **SAME), BOX_EVIDENCE)


def test_processes_with_a_large_closure_an_exception_and_a_death():
    data = np.zeros(100_000)
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        check(nestling.run(lambda x: gaussian(x) + data[0], BOX, executor=executor, **SAME), BOX_EVIDENCE)
        with pytest.raises(ZeroDivisionError):
            nestling.run(lambda x: 1 / 0, BOX, executor=executor, on_failure="stop", **SAME)
        with pytest.raises(BrokenExecutor):
            nestling.run(lambda x: os._exit(1), BOX, executor=executor, **SAME)


def test_dask(folder):
    from distributed import Client, LocalCluster

    exec(MEET, variables := {})
    meet, caller = variables["meet"], os.getpid()

    def loglike(x):
        if os.getpid() != caller:
            meet(folder)
        return -x @ x / 2, os.getpid()

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster, Client(cluster) as client:
        settings = {**SAME, "parallel": 256, "derived": ["pid"], "executor": client.get_executor()}
        result = nestling.run(loglike, BOX, **settings)
        pids = set(client.run(os.getpid).values())
        assert set(result["pid"]) <= pids == {int(file.name.split()[1]) for file in folder.glob("met *")}
    check(result, BOX_EVIDENCE)


def test_mpi4py_futures():
    Path("script.py").write_text(
        "import nestling\nfrom mpi4py.futures import MPIPoolExecutor\n"
        "if __name__ == '__main__':\n  with MPIPoolExecutor() as executor:\n"
        f"    r = nestling.run(lambda x: -x @ x / 2, {BOX}, executor=executor, seed=1, parallel=256)\n"
        "    print(r.log_evidence, r.log_evidence_error)"
    )
    check_evidence(*map(float, python("-m", "mpi4py.futures", "script.py", ranks=True).split()), BOX_EVIDENCE)


def test_ranks_share_the_result_and_the_error():
    Path("script.py").write_text(
        f"{MEET}import nestling\nfrom mpi4py import MPI\nrank = MPI.COMM_WORLD.rank\n"
        "def loglike(x):\n  rank and meet('.')\n  return -x @ x / 2, rank\n"
        f"r = nestling.run(loglike, {BOX}, derived=['rank'], mpi=True, seed=1, parallel=64)\n"
        "assert set(r['rank']) <= {1, 2} and len(glob.glob('met *')) == 2\n"
        f"try:\n  nestling.run(lambda x: 1 / 0, {BOX}, mpi=True, on_failure='stop')\n"
        "except ZeroDivisionError:\n  pathlib.Path(f'rank{rank}').write_text(f'{r.log_evidence} {r.log_evidence_error}')"
    )
    python("script.py", ranks=True)
    for rank in range(3):
        check_evidence(*map(float, Path(f"rank{rank}").read_text().split()), BOX_EVIDENCE)
