# Flat ΛCDM, fitted to the DESI DR2 baryon acoustic oscillation measurements.
params:
  omega_m:
    prior: {min: 0.01, max: 0.99}
    latex: \Omega_\mathrm{m}
  hrd: # h times the sound horizon, in Mpc
    prior: {min: 10, max: 1000}
    latex: h r_\mathrm{d}
likelihood:
  command: go run .
