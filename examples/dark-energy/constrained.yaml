# The same as w0wa.yaml, with the cut as a part of the prior.
params:
  Om: {prior: {min: 0.01, max: 0.99}, latex: '\Omega_\mathrm{m}'}
  hrd: {prior: {min: 10, max: 1000}, latex: 'h r_\mathrm{d}'}
  w0: {prior: {min: -3, max: 1}, latex: w_0}
  wa: {prior: {min: -3, max: 2}, latex: w_a}
  M: {prior: {min: -1, max: 1}}
likelihood:
  command: go run ../desi-w0wa
constraints:
  - w0 + wa < 0
