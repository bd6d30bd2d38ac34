# Rosenbrock's curved valley in 2 dimensions. The true ln Z is -5.8041.
params:
  x1: &x {prior: {min: -5, max: 5}}
  x2: *x
likelihood:
  command: go run .
method: galilean
