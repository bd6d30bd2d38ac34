"""Makes an ordinary Cobaya MCMC chain of evolving dark energy, which has no evidence."""

import subprocess

import cobaya

# For each parameter: its prior's ends, a starting point and a step.
PARAMS = {
    "Om": (0.01, 0.99, 0.3, 0.01),
    "hrd": (10, 1000, 100, 1),
    "w0": (-3, 1, -1, 0.05),
    "wa": (-3, 2, 0, 0.2),
    "M": (-1, 1, 0, 0.1),
}

with subprocess.Popen(["go", "run", "../desi-w0wa"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:

    def log_like(**values: float) -> float:
        assert program.stdout is not None
        print(*(values[name] for name in PARAMS), file=program.stdin, flush=True)
        return float(next(line for line in program.stdout if line.startswith("@lnL")).split()[1])

    params = {name: {"prior": [low, high], "ref": start, "proposal": step} for name, (low, high, start, step) in PARAMS.items()}
    likelihood = {"data": {"external": log_like, "input_params": list(PARAMS)}}
    cobaya.run(
        {"params": params, "likelihood": likelihood, "sampler": {"mcmc": {"seed": 1}}, "output": "chain.out/w0wa"}, force=True
    )
