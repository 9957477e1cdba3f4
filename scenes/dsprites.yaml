# dSprites (Matthey et al. 2017): one white shape on black.
worldgen: 1
name: dsprites
# Set one to 1 for disentanglement_lib's Color-dSprites or Noisy-dSprites.
parameters: {color: 0, noisy: 0}
factors:
  shape:       {labels: [square, ellipse, heart]}
  scale:       {levels: {from: 0.5, to: 1, count: 6}}
  orientation: {levels: {from: 0, to: 2 * pi, count: 40}, unit: radian}
  x:           {levels: {from: 0, to: 1, count: 32}}
  y:           {levels: {from: 0, to: 1, count: 32}}
noise:  # The sprite's colour, where `color` is 1.
  red:   {range: [0.5, 1]}
  green: {range: [0.5, 1]}
  blue:  {range: [0.5, 1]}
render:
  renderer: canvas
  size: [64, 64]
  inputs:
    edges: binary
    background: noise if noisy > 0 else plain
    object1:
      shape: shape
      width: pick(shape, square=0.3, ellipse=0.4, heart=0.3)
      height: pick(shape, square=0.3, ellipse=0.225, heart=0.3)
      scale: scale
      rotation: orientation * (180 / pi)
      x: 0.25 + x / 2
      y: 0.25 + y / 2
      red: lerp(1, red, color)
      green: lerp(1, green, color)
      blue: lerp(1, blue, color)
