params:
  omega_m: {prior: {min: 0.01, max: 0.99}, latex: \Omega_m}
  hrd: {prior: {min: 10, max: 1000}, latex: h r_d} # h times the sound horizon, in Mpc
  omega_l: {derived: true, latex: \Omega_\Lambda}
likelihood:
  program:
    run: ./chi2 {file}
    template: model.nml
    match: 'chi2 =\s*(\S+)'
    returns: chi2
    reject: Unphysical model
    derived: {omega_l: 'Omega_Lambda =\s*(\S+)'}
  timeout: 1m
