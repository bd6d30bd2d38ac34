params:
  omega_m: {prior: {min: 0.01, max: 0.99}, latex: \Omega_m}
  hrd: {prior: {min: 10, max: 1000}, latex: h r_d} # h times the sound horizon, in Mpc
likelihood:
  command: ./desi
