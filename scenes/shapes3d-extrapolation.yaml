# Extrapolation (Montero et al. 2021): 240,000 rows of the grid are held out.
worldgen: 1
name: shapes3d-extrapolation
factors:
  floor_hue:   {levels: {from: 0, to: 0.9, count: 10}, period: 1}
  wall_hue:    {levels: {from: 0, to: 0.9, count: 10}, period: 1}
  object_hue:  {levels: {from: 0, to: 0.9, count: 10}, period: 1}
  scale:       {levels: {from: 0.75, to: 1.25, count: 8}}
  shape:       {labels: [cube, cylinder, sphere, capsule]}
  orientation: {levels: {from: -30, to: 30, count: 15}}
holdout: floor_hue >= 0.5
render:
  renderer: room
  size: [64, 64]
