worldgen: 1
name: mixing
confounders:
  segment: {levels: {from: 0, to: 15, count: 16}}
factors:
  # Independent within a segment, each with a spread of its own there.
  source1: {range: [-5, 5], is: "truncnormal(0, 1 + 0.6 * sin(1 * segment))"}
  source2: {range: [-5, 5], is: "truncnormal(0, 1 + 0.6 * sin(2 * segment))"}
  source3: {range: [-5, 5], is: "truncnormal(0, 1 + 0.6 * sin(3 * segment))"}
  source4: {range: [-5, 5], is: "truncnormal(0, 1 + 0.6 * sin(4 * segment))"}
  source5: {range: [-5, 5], is: "truncnormal(0, 1 + 0.6 * sin(5 * segment))"}
render:
  renderer: mixing
  inputs:
    seed: 0
    depth: 3
