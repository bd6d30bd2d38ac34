"""nestling replaces or deletes only what it wrote for the same run."""

import os
from pathlib import Path

import bilby
import cobaya
import numpy as np
import pymultinest as original
import pytest
from support import BOX, SAME, gaussian

import nestling
import nestling.pymultinest as pymultinest


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def write(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("mine")
    return Path(name)


def run_multinest(resume, library=pymultinest, root="./"):
    def loglike(cube, ndim, nparams):
        return -((cube[0] - 0.5) ** 2 + (cube[1] - 0.5) ** 2) / 0.02

    library.run(loglike, lambda *_: None, 2, outputfiles_basename=root, n_live_points=50, seed=1, resume=resume)


def run_cobaya(resume):
    info = {"params": {"x": {"prior": [-5, 5]}}, "likelihood": {"own": "lambda x: -x**2 / 2"}, "output": "chains/a"}
    cobaya.run({**info, "sampler": {"nestling": SAME}}, resume=resume, force=not resume)


def run_bilby(resume):
    class Likelihood(bilby.Likelihood):
        def log_likelihood(self, parameters):
            return -(parameters["x"] ** 2) / 2

    bilby.run_sampler(Likelihood(), {"x": bilby.prior.Uniform(-5, 5)}, sampler="nestling", seed=1, nlive=50, resume=resume)


@pytest.mark.parametrize(
    ("run", "own", "output"),
    [
        (run_multinest, "nestling", "stats.dat"),
        (run_cobaya, "chains/a_nestling", "chains/a.logZ"),
        (run_bilby, "outdir/nestling_label", "outdir/nestling_label/table.tex"),
    ],
)
def test_starting_afresh_deletes_only_the_run(run, own, output):
    notes = write(f"{own}/notes.txt")
    run(resume=False)
    with Path(own, "run.db").open() as first:
        run(resume=False)
        assert os.fstat(first.fileno()).st_nlink == 0
    assert notes.read_text() == "mine"

    edited = write(output)
    for resume in (False, True):
        with pytest.raises((nestling.InputError, cobaya.LoggedError), match=edited.name):
            run(resume=resume)
    assert edited.read_text() == "mine" and Path(own, "run.db").exists()


@pytest.mark.parametrize("resume", [False, True])
def test_a_run_of_multinest_itself_is_kept(resume):
    run_multinest(False, original, "a-")
    before = contents()
    with pytest.raises(nestling.InputError, match="a-.txt"):
        run_multinest(resume, root="a-")
    assert contents() == before


def test_another_sampler_s_chain_is_kept():
    chain = write("chains/a.2.txt")
    with pytest.raises(cobaya.LoggedError, match=chain.name):
        run_cobaya(resume=False)
    assert chain.read_text() == "mine"


def test_saving_replaces_no_stranger():
    plot = nestling.run(gaussian, BOX, workers=0, **SAME).corner()
    network = nestling.net.train(np.arange(20.0), np.arange(20.0), hidden=[], iterations=1)
    for save in (plot.savefig, network.save):
        with pytest.raises(nestling.InputError, match="theirs.png"):
            save(write("theirs.png"))
        assert Path("theirs.png").read_text() == "mine"
        for _ in range(2):
            save(f"{save.__name__}.png")


def test_a_script_with_no_folder_saves_over_its_own_plot():
    for seed in (1, 2):
        nestling.run(gaussian, BOX, workers=0, seed=seed, parallel=16).corner().savefig("again.svg")
    with pytest.raises(nestling.InputError, match="again.svg"):
        nestling.run(gaussian, BOX, workers=0, out="kept", **SAME).corner().savefig("again.svg")
