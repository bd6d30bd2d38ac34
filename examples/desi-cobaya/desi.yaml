# Flat ΛCDM, fitted to the DESI DR2 baryon acoustic oscillation measurements.
theory:
  desi_bao.Distances: {python_path: .}
likelihood:
  desi_bao.BAO: {python_path: .}
params:
  omega_m:
    prior: {min: 0.01, max: 0.99}
    latex: \Omega_\mathrm{m}
  hrd: # h times the sound horizon, in Mpc
    prior: {min: 10, max: 1000}
    latex: h r_\mathrm{d}
  omega_lambda:
    derived: "lambda omega_m: 1 - omega_m"
    latex: \Omega_\Lambda
sampler:
  nestling:
output: desi.out/chain
