# Rastrigin's lattice of peaks in 2 dimensions. The true ln Z is -7.6217.
params:
  x1: &x {prior: {min: -5.12, max: 5.12}}
  x2: *x
likelihood:
  command: go run .
method: galilean
