# In the manner of Multimodal3DIdent (Daunhawer et al. 2023). Image and caption share the shape, the place and the colour.
worldgen: 1
name: causal3dident-multimodal
factors:
  shape: {labels: [teapot, hare, dragon, cow, armadillo, horse, head]}
  x: {levels: [-1, 0, 1]}
  y: {levels: [-1, 0, 1]}
  alpha: {range: [-1, 1]}
  beta: {range: [-1, 1]}
  gamma: {range: [-1, 1]}
  spot_angle: {range: [-1, 1]}
  object_hue: {range: [0, 1], period: 1}
  spot_hue: {range: [0, 1], period: 1}
  ground_hue: {range: [0, 1], period: 1}
outcomes:
  row: {labels: [top, middle, bottom], is: top if x == -1 else middle if x == 0 else bottom}
  column: {labels: [left, center, right], is: left if y == -1 else center if y == 0 else right}
  color:
    labels: [red, orange, yellow, green, cyan, blue, purple, magenta]
    is: >-
      red if object_hue < 0.02 else orange if object_hue < 0.1 else yellow if object_hue < 0.21 else
      green if object_hue < 0.4 else cyan if object_hue < 0.58 else blue if object_hue < 0.7 else
      purple if object_hue < 0.76 else magenta if object_hue < 0.96 else red
caption:
  - "The {color} {shape} floats in the {row} {column}."
  - "Look to the {row} {column} for the {color} {shape}."
  - "One {shape}, painted {color}, hangs in the {row} {column}."
  - "In the {row} {column} hovers this {color} {shape}."
  - "This {shape} is {color}, and its place is the {row} {column}."
render:
  renderer: studio
  size: [224, 224]
  layers: [mask]
  inputs:
    bounce: 0
    camera_x: 8
    camera_y: 0
    camera_z: 8
    camera_fov: 71.075

    # The object's longest side also sets the heights of the object, the ground and the spot.
    object1_shape: shape
    object1_material: rubber
    object1_scale: 4.045208 if shape == cow else 4.442117
    object1_x: 3 * x
    object1_y: 3 * y
    object1_z: (4.045208 if shape == cow else 4.442117) / 2
    object1_rotation_x: 90 * alpha
    object1_rotation_y: 90 * beta
    object1_rotation_z: 90 * gamma
    # The original teapot and cow turn about their files' origins.
    object1_pivot_x: -0.1179 / 4.442117 if shape == teapot else 0
    object1_pivot_y: 0.1179 / 4.442117 if shape == teapot else -0.2553 / 4.045208 if shape == cow else 0
    object1_pivot_z: -0.1394 / 4.442117 if shape == teapot else -0.4475 / 4.045208 if shape == cow else 0
    object1_hue: object_hue

    ground_material: rubber
    ground_z: -4.045208 if shape == cow else -4.442117
    ground_size: 1500
    ground_saturation: 0.6

    lamp1_kind: sun
    lamp1_x: 0
    lamp1_y: 0
    lamp1_power: 0.5
    lamp1_size: 11.42

    lamp2_kind: square
    lamp2_x: 0
    lamp2_y: 0
    lamp2_z: 7
    lamp2_power: 50
    lamp2_size: 1

    lamp3_kind: spot
    lamp3_x: 4 * sin(spot_angle * pi / 2)
    lamp3_y: 4 * cos(spot_angle * pi / 2)
    lamp3_z: 6 + (4.045208 if shape == cow else 4.442117)
    lamp3_target_x: 3 * x
    lamp3_target_y: 3 * y
    lamp3_target_z: (4.045208 if shape == cow else 4.442117) / 2
    lamp3_power: 3000
    lamp3_size: 1
    lamp3_cone: 35
    lamp3_blend: 0.1
    lamp3_hue: spot_hue
    lamp3_saturation: 0.8
