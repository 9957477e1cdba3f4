# The class is the shape. The paint usually agrees with it, and is far easier to see.
worldgen: 1
name: shortcut
parameters: {agreement: 0.95}
factors:
  shape: {labels: [cube, sphere]}
  paint:
    labels: [red, blue]
    given: [shape]
    table:
      cube:   {red: agreement, blue: 1 - agreement}
      sphere: {red: 1 - agreement, blue: agreement}
  scale: {range: [0.75, 1.25]}
  orientation: {range: [-30, 30], unit: degree}
outcomes:
  target: {levels: [0, 1], is: shape == 'cube'}
render:
  size: 16
  inputs: {object_hue: "pick(paint, red=0, blue=2/3)", pixel_noise: 0.2}
