# Vectors for nonlinear ICA: five sources, whose spreads a segment sets.
worldgen: 1
name: mixing
confounders:
  segment: {levels: {from: 0, to: 15, count: 16}}
factors:
  # Independent within a segment, each with a spread of its own there.
  for i in 1..5:
    source<i>:
      range: [-5, 5]
      is: truncnormal(0, 1 + 0.6 * sin(<i> * segment))
render:
  renderer: mixing
  inputs:
    seed: 0
    depth: 3
