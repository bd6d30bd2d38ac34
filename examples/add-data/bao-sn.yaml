# The same with the Union3 supernovae, and their offset M.
params:
  Om: {prior: {min: 0.01, max: 0.99}, latex: '\Omega_\mathrm{m}'}
  hrd: {prior: {min: 10, max: 1000}, latex: 'h r_\mathrm{d}'}
  w0: -1
  wa: 0
  M: {prior: {min: -1, max: 1}}
likelihood:
  - {name: bao, command: go run ../desi-w0wa -only bao, params: [Om, hrd, w0, wa]}
  - {name: sn, command: go run ../desi-w0wa -only sn, params: [Om, w0, wa, M]}
