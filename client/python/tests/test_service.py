import json
import math
import subprocess
import sys
from pathlib import Path

import pytest
from support import BOX, BOX_EVIDENCE, PATIENCE, ROOT, address_of, background, check, check_evidence, execute, python

import nestling


@pytest.fixture
def service(binary):
    with background(binary, "serve", "--listen", "127.0.0.1:0", "--data", "data", stderr=subprocess.STDOUT) as process:
        yield address_of(process.stdout)


def test_a_client_with_a_worker_that_dials_in(service):
    Path("model.py").write_text("def loglike(y, x):\n    return -(x * x + y * y) / 2")
    with nestling.Client(service) as client:
        run = client.submit(BOX, pool="test", seed=1, parallel=64)
        assert client.cancel(run).state == "cancelled"
        with pytest.raises(nestling.Stopped):
            client.result(run)
        with background(sys.executable, "-m", "nestling", "worker", "--server", service, "model:loglike", "--pool", "test"):
            client.resume(run, parallel=64)
            assert list(client.watch(run))[-1].state == "finished"
            emulated = client.submit(BOX, pool="test", method="gp", seed=1, parallel=1, name="with a GP")
            assert client.result("with a GP").emulator([1, 1]) == pytest.approx(-1, abs=0.05)
        assert client.predict("with a GP", [[1, 1]]).log_likelihood == pytest.approx([-1], abs=0.05)
        check(client.result(run, "out"), BOX_EVIDENCE)
        Path("theirs").mkdir()
        Path("theirs/table.tex").write_text("mine")
        for folder, name in (("theirs", "table.tex"), ("out", "out")):
            with pytest.raises(nestling.InputError, match=name):
                client.result(emulated, folder)
        assert Path("theirs/table.tex").read_text() == "mine"
        check(client.result(run, "out"), BOX_EVIDENCE)
        client.delete(emulated)
        assert [state.id for state in client.runs()] == [run]
        with pytest.raises(nestling.InputError):
            client.get("absent")
    with nestling.Client(service, token="wrong") as stranger, pytest.raises(nestling.NestlingError, match="token"):
        stranger.runs()


@pytest.mark.parametrize("workers", [0, 1])
def test_a_run_on_a_service_brings_its_own_workers(service, workers):
    result = nestling.run(lambda x, y: -(x * x + y * y) / 2, BOX, server=service, workers=workers, seed=1, parallel=64)
    check(result, BOX_EVIDENCE)
    with nestling.Client(service) as client:
        assert client.runs()[-1].pool.startswith("private/")
    with pytest.raises(nestling.NestlingError, match="token"):
        nestling.run(lambda x, y: 0.0, BOX, server=service, token="wrong", workers=workers)


def test_serve_listens_and_applies_a_transform(binary):
    script = "import nestling; nestling.serve(lambda v: -v @ v / 2, ['x'], "
    script += "prior_transform=lambda u: 20 * u - 10, listen='127.0.0.1:0')"
    with background(sys.executable, "-c", script) as worker:
        source = f"likelihood: {{address: '{address_of(worker.stdout)}'}}\n"
        Path("run.yaml").write_text(source + "params: {x: {prior: {dist: worker}}}")
        summary = json.loads(execute(binary, "run", "run.yaml", "--json", "--seed=1", "--parallel=64"))
        Path("flat.yaml").write_text(source + "params: {x: [0, 1]}")
        refused = subprocess.run([binary, "run", "flat.yaml"], capture_output=True, text=True)
    check_evidence(summary["log_evidence"], summary["log_evidence_error"], math.log(math.sqrt(2 * math.pi) / 20))
    assert summary["parameters"][0]["sd"] == pytest.approx(1, abs=0.08)
    assert refused.returncode == 2 and "dist: worker" in refused.stderr


def test_a_worker_with_no_such_module_says_so():
    command = [sys.executable, "-m", "nestling", "worker", "absent:loglike", "--listen", "127.0.0.1:0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode != 0 and "no module 'absent'" in done.stderr


def test_the_stubs_are_current(folder):
    python(ROOT / "client/python/generate.py", folder)

    def read(root):
        return {path.name: path.read_text() for path in (root / "nestling/v1").glob("*_pb2*")}

    assert read(ROOT / "client/python") == read(folder), "run python client/python/generate.py"
