# Evolving dark energy, w(a) = w0 + wa (1 - a), fitted to DESI DR2 BAO and the Union3 supernovae.
params:
  Om: {prior: {min: 0.01, max: 0.99}, latex: '\Omega_\mathrm{m}'}
  hrd: {prior: {min: 10, max: 1000}, latex: 'h r_\mathrm{d}'} # h times the sound horizon, in Mpc
  w0: {prior: {min: -3, max: 1}, latex: w_0}
  wa: {prior: {min: -3, max: 2}, latex: w_a}
  M: {prior: {min: -1, max: 1}} # added to every distance modulus
likelihood:
  command: go run .
method: gp
