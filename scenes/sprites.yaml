# One anti-aliased sprite, on a grid of dSprites' size.
worldgen: 1
name: sprites
factors:
  shape:    {labels: [square, ellipse, heart]}
  scale:    {levels: {from: 0.5, to: 1, count: 6}}
  rotation: {levels: {from: 0, to: 351, count: 40}, period: 360}
  x:        {levels: {from: 0, to: 1, count: 32}}
  y:        {levels: {from: 0, to: 1, count: 32}}
render:
  renderer: sprites
  size: [64, 64]
