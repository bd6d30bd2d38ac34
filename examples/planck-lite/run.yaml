# Six-parameter ΛCDM, fitted to the Planck 2018 plik-lite bandpowers.
params:
  ombh2: {prior: {min: 0.02, max: 0.025}, latex: '\Omega_\mathrm{b} h^2'}
  omch2: {prior: {min: 0.1, max: 0.14}, latex: '\Omega_\mathrm{c} h^2'}
  H0: {prior: {min: 60, max: 75}, latex: H_0}
  tau: {prior: {min: 0.01, max: 0.11}, latex: \tau}
  logA: {prior: {min: 2.9, max: 3.2}, latex: '\ln(10^{10} A_\mathrm{s})'}
  ns: {prior: {min: 0.92, max: 1.02}, latex: 'n_\mathrm{s}'}
  sigma8: {derived: true, latex: \sigma_8}
likelihood:
  # One thread a worker, since the workers already fill the cores.
  command: env OMP_NUM_THREADS=1 python3 likelihood.py
  cost: 2s
method: gp
