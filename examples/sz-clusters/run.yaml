# The model is one cluster, so each cluster in the map is a mode.
params:
  x: {prior: {min: 0, max: 200}, latex: X}
  y: {prior: {min: 0, max: 200}, latex: Y}
  amplitude: {prior: {min: 0, max: 2}, latex: A}
  radius: {prior: {min: 3, max: 9}, latex: R}
likelihood:
  command: go run .
multinest:
  # Follow every mode that beats an empty map, however little of the total
  # evidence it holds.
  mode_floor: 0
