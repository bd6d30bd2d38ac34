# A straight line through five points.
params:
  slope: {prior: {dist: norm, loc: 0, scale: 5}, latex: m}
  intercept: {prior: {dist: norm, loc: 0, scale: 5}, latex: c}
  noise: 0.3 # fixed
  prediction: {derived: true, latex: y(5)}
likelihood:
  command: python3 likelihood.py
