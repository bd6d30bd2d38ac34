import math
import shutil
from pathlib import Path

import bilby
import cobaya
import getdist
import numpy as np
import pytest
import yaml
from support import BOX_EVIDENCE, EXAMPLES, check_desi, check_evidence, check_moments, python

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
