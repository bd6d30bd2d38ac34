# A Cobaya input. It frees the calibration, which is a quick parameter.
theory:
  camb: {extra_args: {mnu: 0.06, num_massive_neutrinos: 1, nnu: 3.044, lens_potential_accuracy: 1}}
likelihood:
  calibrated.PlikLite: {python_path: .}
params:
  ombh2: {prior: {min: 0.02, max: 0.025}}
  omch2: {prior: {min: 0.1, max: 0.14}}
  H0: {prior: {min: 60, max: 75}}
  tau: {prior: {min: 0.01, max: 0.11}}
  logA: {prior: {min: 2.9, max: 3.2}, drop: true}
  As: {value: "lambda logA: 1e-10 * np.exp(logA)", derived: false}
  ns: {prior: {min: 0.92, max: 1.02}}
  A_planck: {prior: {dist: norm, loc: 1, scale: 0.0025}}
sampler:
  nestling:
    cost: 2s
    seed: 1
    workers: 2
output: calibrated.out/chain
