from bao import loglike

import nestling

result = nestling.run(
    loglike,
    {"omega_m": (0.01, 0.99), "hrd": (10, 1000)},
    labels={"omega_m": r"\Omega_\mathrm{m}", "hrd": r"h r_\mathrm{d}"},
    out="fit.out",
)
print(result)
