"""Finding the binary, and telling a launcher's ranks from a program that is alone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import nestling
from nestling import _mpi

SLURM_SHELL = {"SLURM_STEP_NUM_TASKS": "8", "SLURM_PROCID": "0", "SLURM_PTY_PORT": "1234", "PMI_SIZE": "8", "PMIX_RANK": "0"}


def script(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    Path(path).chmod(0o700)
    return os.path.abspath(path)


@pytest.mark.parametrize("named", ["command", "wrapper", None])
def test_the_installed_command_does_not_start_itself(named, binary, monkeypatch):
    # Like the command that pip installs, but it gives up where that would go on for ever.
    count = "import os\nopen('starts', 'a').write('.')\nassert os.path.getsize('starts') < 4\n"
    command = script("bin/nestling", f"#!{sys.executable}\n{count}from nestling._binary import main\nmain()")
    wrapper = script("shims/nestling", f'#!/bin/sh\n{command} "$@"')
    monkeypatch.setenv("PATH", os.pathsep.join(map(os.path.dirname, [wrapper, command, binary])))
    monkeypatch.setenv("NESTLING_BINARY", {"command": command, "wrapper": wrapper, None: ""}[named])
    assert subprocess.check_output([command, "version"], text=True).startswith("nestling ")


@pytest.fixture
def slurm_shell(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)  # Any attempt to start MPI is then an error.
    monkeypatch.delitem(sys.modules, "mpi4py.MPI", raising=False)
    for name, value in SLURM_SHELL.items():
        monkeypatch.setenv(name, value)


def test_a_script_in_a_shell_of_srun_is_alone(slurm_shell, monkeypatch):
    assert _mpi.world() is None
    controller, terminal = os.openpty()
    with open(controller), open(terminal) as typed, subprocess.Popen(["cat"], stdin=typed) as shell:
        monkeypatch.setenv("SLURM_TASK_PID", str(shell.pid))
        try:
            assert _mpi.world() is None
        finally:
            shell.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="Slurm runs on Linux")
@pytest.mark.parametrize("name", ["SLURM_PROCID", "SLURM_TASK_PID", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_SIZE"])
def test_ranks_that_are_launched_from_that_shell_are_not(name, slurm_shell, monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as task:
        monkeypatch.setenv(name, str(task.pid) if name == "SLURM_TASK_PID" else "2")
        with pytest.raises(nestling.NestlingError, match="needs mpi4py"):
            _mpi.world()
