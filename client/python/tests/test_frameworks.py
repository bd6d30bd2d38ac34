import contextlib
import math
import os
import shutil
import signal
from pathlib import Path

import bilby
import cobaya
import getdist
import numpy as np
import pytest
import yaml
from support import BOX, BOX_EVIDENCE, EXAMPLES, SAME, check, check_desi, check_evidence, check_moments, gaussian, python

import nestling


@pytest.mark.parametrize("ranks", [False, True])
def test_the_cobaya_example(ranks, folder):
    shutil.copytree(EXAMPLES / "desi-cobaya", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.out"))
    Path("desi.yaml").write_text(Path("desi.yaml").read_text().replace("nestling:", "nestling: {seed: 1}"))
    python("-m", "cobaya", "run", "desi.yaml", ranks=ranks)
    evidence = yaml.safe_load(Path("desi.out/chain.logZ").read_text())
    chain = cobaya.load_samples("desi.out/chain", combined=True)
    check_desi(evidence["logZ"], evidence["logZstd"], chain["omega_m"], chain["hrd"], chain["weight"])
    assert getdist.loadMCSamples("desi.out/chain").mean("omega_lambda") == pytest.approx(1 - 0.29787, abs=0.001)


def cobaya_input(**options):
    return {
        "likelihood": {"first": "lambda x: -x**2 / 2", "second": "lambda z: -z**2 / 8"},
        "prior": {"half": "lambda x: np.log(3) if x > 0 else -np.inf"},
        "params": {
            "x": {"prior": {"min": -10, "max": 10}, "ref": 1, "proposal": 0.5},
            "y": {"prior": {"dist": "laplace", "loc": 0, "scale": 500}, "drop": True},
            "z": {"value": "lambda y: 2 * y"},
            "s": {"derived": "lambda x, z: x + z"},
        },
        "sampler": {"nestling": {"seed": 1, **options}},
        "output": "chains/a",
    }


def test_cobaya_priors_columns_workers_resume_and_force():
    truth = math.log(3 / 2 * 2 * math.pi / 20 * (1 - math.sqrt(2 / math.pi) / 500) / 1000)
    _, sampler = cobaya.run(cobaya_input(workers=1))
    products = sampler.products()
    check_evidence(products["logZ"], products["logZstd"], truth)
    row = products["sample"].data.iloc[0]
    at = cobaya.get_model({**cobaya_input(), "output": None}).logposterior([row["x"], row["y"]])
    assert [row["minuslogpost"], row["chi2__second"], row["s"]] == pytest.approx(
        [-at.logpost, -2 * at.loglikes[1], at.derived[1]]
    )
    check_moments(products["sample"]["z"], products["sample"]["weight"], 0, 2)
    assert len(sampler.products(to_getdist=True)["clusters"]) == 1

    with pytest.raises(cobaya.LoggedError, match="force"):
        cobaya.run(cobaya_input())
    _, extended = cobaya.run(cobaya_input(target={"ess": 4000}), resume=True)
    assert extended.result.ess >= 4000 and extended.result.calls < 2 * sampler.result.calls
    assert len(cobaya.load_samples("chains/a", combined=True)) == len(extended.result.weights)
    _, forced = cobaya.run(cobaya_input(seed=2), force=True)
    assert forced.result.summary["seed"] == 2


@pytest.mark.parametrize("ranks", [False, True])
def test_the_bilby_example(ranks):
    Path("fit.py").write_text((EXAMPLES / "bilby-line/fit.py").read_text().replace("outdir=", "seed=1, outdir="))
    python("fit.py", ranks=ranks)
    result = bilby.read_in_result(outdir="fit.out", label="line")
    check_evidence(result.log_evidence, result.log_evidence_err, -7.3004)
    check_moments(result.nested_samples["slope"], result.nested_samples["weights"], 2.0093, 0.09485)
    assert result.posterior["intercept"].mean() == pytest.approx(1.0014, abs=0.03)


def test_bilby_constraints_boundaries_and_workers():
    class Likelihood(bilby.Likelihood):
        def log_likelihood(self, parameters):
            return 50 * math.cos(parameters["phase"]) - (parameters["x"] ** 2 + parameters["y"] ** 2) / parameters["two"]

        def noise_log_likelihood(self):
            return -7.0

    priors = bilby.prior.PriorDict(conversion_function=lambda p: {**p, "gap": p["x"] - p["y"]})
    priors.update(x=bilby.prior.Uniform(-10, 10), y=bilby.prior.Uniform(-10, 10), two=2, gap=bilby.prior.Constraint(0, 20))
    priors["phase"] = bilby.prior.Uniform(0, 2 * np.pi, boundary="periodic")
    result = bilby.run_sampler(Likelihood(), priors, sampler="nestling", npool=2, npoints=300, seed=1, save=False)
    # The constraint halves both the integral and the prior's norm.
    check_evidence(result.log_evidence, result.log_evidence_err, BOX_EVIDENCE + math.log(np.i0(50)))
    assert result.log_bayes_factor == pytest.approx(result.log_evidence + 7)
    assert (result.posterior["x"] > result.posterior["y"]).all()
    own = nestling.load("outdir/nestling_label")
    assert len(own.modes) == 1 and own.summary["nested_sampling"]["live_points"] == 300


@pytest.mark.parametrize(("number", "npool"), [(signal.SIGTERM, 1), (signal.SIGINT, 1), (signal.SIGALRM, 2)])
def test_bilby_saves_and_exits_on_a_signal(number, npool, capsys):
    caller, handler = os.getpid(), signal.getsignal(number)

    class Likelihood(bilby.Likelihood):
        calls = 0

        def log_likelihood(self, parameters):
            Likelihood.calls += 1
            if Likelihood.calls == 500:
                with contextlib.suppress(FileExistsError), open("signalled", "x"):
                    os.kill(caller, number)
            return gaussian([parameters["x"], parameters["y"]])

    def fit():
        priors = {name: bilby.prior.Uniform(*ends) for name, ends in BOX.items()}
        return bilby.run_sampler(Likelihood(), priors, sampler="nestling", npool=npool, exit_code=77, seed=1, save=False)

    with pytest.raises(SystemExit) as stop:
        fit()
    assert stop.value.code == 77 and signal.getsignal(number) == handler
    result = fit()
    assert "resuming the run" in capsys.readouterr().err
    check_evidence(result.log_evidence, result.log_evidence_err, BOX_EVIDENCE)


def test_bilby_joint_and_conditional_priors():
    class Likelihood(bilby.Likelihood):
        def log_likelihood(self, parameters):
            return -parameters["d"]

    def above(reference_params, c):
        return {"minimum": c, "maximum": c + 1}

    joint = bilby.prior.MultivariateGaussianDist(["a", "b"], mus=[[1, 2]], covs=[[[1, 0.5], [0.5, 1]]])
    priors = {name: bilby.prior.MultivariateGaussian(joint, name) for name in "ab"}
    priors.update(c=bilby.prior.Uniform(0, 1), d=bilby.prior.ConditionalUniform(above, minimum=0, maximum=1))
    result = bilby.run_sampler(Likelihood(), bilby.prior.ConditionalPriorDict(priors), sampler="nestling", nlive=100, seed=1)
    check_evidence(result.log_evidence, result.log_evidence_err, 2 * math.log(1 - math.exp(-1)))
    samples = result.nested_samples
    check_moments(samples["b"] - samples["a"], samples["weights"], 1, 1)


class Picky(cobaya.Theory):
    """Like CAMB, it rejects a point on purpose, unless it is told to stop at errors."""

    params = {"x": None, "size": {"derived": True}}

    def calculate(self, state, want_derived=True, **values):
        if values["x"] < 0 and self.stop_at_error:
            raise ArithmeticError("out of range")
        state["derived"] = {"size": abs(values["x"])}
        return bool(values["x"] >= 0)


def fragile(x, y):
    if x < 0:
        raise ZeroDivisionError("no spectrum")
    return gaussian([x, y])


def run_cobaya(likelihood, theory=None, stop_at_error=False, **options):
    info = {"params": {name: {"prior": list(ends)} for name, ends in BOX.items()}, "likelihood": {"own": likelihood}}
    info |= {"theory": theory or {}, "stop_at_error": stop_at_error, "sampler": {"nestling": {**SAME, **options}}}
    return cobaya.run(info)[1].result


@pytest.mark.parametrize("workers", [0, 1])
def test_an_error_that_cobaya_swallows_is_a_failed_call(workers):
    with pytest.raises(ZeroDivisionError, match="no spectrum"):
        run_cobaya(fragile, workers=workers)


def test_cobaya_excludes_only_on_purpose():
    excluded = run_cobaya(fragile, on_failure="exclude")
    rejected = run_cobaya(lambda x, y: gaussian([x, y]), {"picky": Picky})
    for result in (excluded, rejected):
        check(result, BOX_EVIDENCE - math.log(2))
    assert excluded.failed_calls > 0 and rejected.failed_calls == 0


def test_stop_at_error_reaches_the_workers_of_cobaya():
    with pytest.raises(ArithmeticError, match="out of range"):
        run_cobaya(lambda x, y: gaussian([x, y]), {"picky": Picky}, stop_at_error=True, workers=1)


def test_bilby_repeats_under_constraints():
    class Likelihood(bilby.Likelihood):
        def log_likelihood(self, parameters):
            return gaussian([parameters["x"], parameters["y"]])

    def fit(label):
        priors = bilby.prior.PriorDict(conversion_function=lambda p: {**p, "gap": p["x"] - p["y"]})
        priors.update(x=bilby.prior.Uniform(-5, 5), y=bilby.prior.Uniform(-5, 5), gap=bilby.prior.Constraint(1, 20))
        result = bilby.run_sampler(Likelihood(), priors, sampler="nestling", nlive=50, seed=1, save=False, label=label)
        return result, bilby.core.utils.random.rng.random()

    (first, draw), (second, next_draw) = fit("a"), fit("b")
    assert (first.log_evidence, first.log_evidence_err) == (second.log_evidence, second.log_evidence_err)
    assert first.posterior.equals(second.posterior)
    assert draw != next_draw  # The script's own draws are not reseeded.
