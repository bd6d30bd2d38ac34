# Eighteen sharp peaks of equal height. The true ln Z is 235.8559.
params:
  x: {prior: {min: 0, max: 31.41592653589793}}
  y: {prior: {min: 0, max: 31.41592653589793}}
likelihood:
  command: go run .
