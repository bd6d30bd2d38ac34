# ΛCDM with curvature, fitted to DESI DR2 BAO and the Union3 supernovae.
params:
  Om: {prior: {min: 0.01, max: 0.99}, latex: '\Omega_\mathrm{m}'}
  hrd: {prior: {min: 10, max: 1000}, latex: 'h r_\mathrm{d}'}
  Ok: {prior: {min: -0.3, max: 0.3}, latex: '\Omega_k'}
  M: {prior: {min: -1, max: 1}}
  w0: -1
  wa: 0
likelihood:
  command: go run ../desi-w0wa -curved
method: bambi
multinest: {live_points: 1000}
