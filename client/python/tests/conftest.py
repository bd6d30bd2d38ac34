import os
import subprocess

import pytest
from support import ROOT


@pytest.fixture(scope="session", autouse=True)
def binary(tmp_path_factory):
    """An installed package's binary may be older than the source."""
    with pytest.MonkeyPatch.context() as patch:
        if not os.environ.get("NESTLING_BINARY"):
            path = tmp_path_factory.mktemp("bin") / "nestling"
            subprocess.run(["go", "build", "-o", path, "./cmd/nestling"], cwd=ROOT, check=True)
            patch.setenv("NESTLING_BINARY", str(path))
        yield os.environ["NESTLING_BINARY"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test has its own working folder and token, and temporary files that can be counted."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NESTLING_TOKEN", os.urandom(16).hex())
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    return tmp_path
