# Flat ΛCDM from DESI alone.
params:
  Om: {prior: {min: 0.01, max: 0.99}, latex: '\Omega_\mathrm{m}'}
  hrd: {prior: {min: 10, max: 1000}, latex: 'h r_\mathrm{d}'}
  w0: -1
  wa: 0
likelihood:
  command: go run ../desi-w0wa -only bao
