# The test of concept leakage in Marconato et al. 2022: dSprites that sit in the middle in training, and in a corner after.
worldgen: 1
name: dsprites-leakage
confounders:
  place: {labels: [middle, top_left, bottom_right], weights: [2, 1, 1]}
factors:
  shape:       {labels: [square, ellipse, heart]}
  scale:       {levels: {from: 0.5, to: 1, count: 6}}
  orientation: {levels: {from: 0, to: 2 * pi, count: 40}, unit: radian}
  x: &position  # The two levels from 0.48 to 0.52, the eight below 0.25, or the eight above 0.75.
    levels: {from: 0, to: 1, count: 32}
    is: >-
      uniform(pick(place, middle=0.48, top_left=0, bottom_right=0.76),
      pick(place, middle=0.52, top_left=0.24, bottom_right=1))
  y: *position
outcomes:
  target: {labels: [square, ellipse, heart], is: shape}
holdout: place != middle
render:
  renderer: canvas
  size: [64, 64]
  inputs:
    edges: binary
    object1:
      shape: shape
      width: pick(shape, square=0.3, ellipse=0.4, heart=0.3)
      height: pick(shape, square=0.3, ellipse=0.225, heart=0.3)
      scale: scale
      rotation: orientation * (180 / pi)
      x: 0.25 + x / 2
      y: 0.25 + y / 2
