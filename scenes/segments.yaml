# Nonstationary sources, after the simulations of iVAE (Khemakhem et al. 2020).
worldgen: 1
name: segments
parameters: {draw: 0}  # Another whole number gives other spreads and another mixing.
confounders:
  segment: {levels: {from: 0, to: 39, count: 40}}
factors:
  # The digits of a sine stand in for a uniform draw: each segment gives each source a spread from 0.5 to 3.
  for i in 1..5:
    source<i>:
      range: [-inf, inf]
      is: normal(0, 0.5 + 2.5 * (1000 * sin(200 * draw + 5 * segment + <i>) % 1))
render:
  renderer: mixing
  inputs: {seed: draw, depth: 2}
