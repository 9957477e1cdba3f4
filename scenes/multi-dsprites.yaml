# Multi-dSprites (Kabra et al. 2019): one to four coloured sprites.
worldgen: 1
name: multi-dsprites
factors:
  count: {levels: [1, 2, 3, 4]}
  background_red:   {range: [0, 1]}
  background_green: {range: [0, 1]}
  background_blue:  {range: [0, 1]}
  for i in 1..4:  # A later sprite hides an earlier one.
    object<i>_shape:    {labels: [square, ellipse, heart], when: count >= <i>}
    object<i>_scale:    {levels: {from: 0.5, to: 1, count: 6}, when: count >= <i>}
    object<i>_rotation: {range: [0, 360], period: 360, unit: degree, when: count >= <i>}
    object<i>_x:        {range: [0.2, 0.8], when: count >= <i>}
    object<i>_y:        {range: [0.2, 0.8], when: count >= <i>}
    object<i>_red:      {range: [0, 1], when: count >= <i>}
    object<i>_green:    {range: [0, 1], when: count >= <i>}
    object<i>_blue:     {range: [0, 1], when: count >= <i>}
render:
  renderer: canvas
  size: [64, 64]
  layers: [mask]
  inputs:
    for i in 1..4:
      object<i>:
        present: count >= <i>
        width: pick(object<i>_shape, square=0.3, ellipse=0.4, heart=0.3)
        height: pick(object<i>_shape, square=0.3, ellipse=0.225, heart=0.3)
