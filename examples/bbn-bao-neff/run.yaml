# The Hubble constant and the number of neutrino species, from primordial abundances and DESI DR2 BAO.
params:
  ombh2: {prior: {min: 0.015, max: 0.03}, latex: '\Omega_\mathrm{b} h^2'}
  Om: {prior: {min: 0.2, max: 0.4}, latex: '\Omega_\mathrm{m}'}
  H0: {prior: {min: 55, max: 80}, latex: H_0}
  Neff: {prior: {min: 1.5, max: 4.5}, latex: 'N_\mathrm{eff}'}
likelihood:
  # One thread a worker, since the workers already fill the cores.
  command: env OMP_NUM_THREADS=1 python3 likelihood.py
method: gp
