# The same model under narrower priors, from the networks that run.yaml saved.
params:
  Om: {prior: {min: 0.2, max: 0.4}, latex: '\Omega_\mathrm{m}'}
  hrd: {prior: {min: 90, max: 110}, latex: 'h r_\mathrm{d}'}
  Ok: {prior: {min: -0.3, max: 0.3}, latex: '\Omega_k'}
  M: {prior: {min: -1, max: 1}}
likelihood:
  emulator: run.out
