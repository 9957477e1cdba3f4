# Temporal Causal3DIdent (Lippe et al. 2022). At each step a factor goes halfway to a goal that the last frame sets.
worldgen: 1
name: causal3dident-temporal
factors:
  shape:
    labels: [teapot, hare, dragon, cow, armadillo, horse, head]
    next:  # It is drawn again in 5% of steps.
      given: [prev(shape)]
      table:
        teapot:    [134, 1, 1, 1, 1, 1, 1]
        hare:      [1, 134, 1, 1, 1, 1, 1]
        dragon:    [1, 1, 134, 1, 1, 1, 1]
        cow:       [1, 1, 1, 134, 1, 1, 1]
        armadillo: [1, 1, 1, 1, 134, 1, 1]
        horse:     [1, 1, 1, 1, 1, 134, 1]
        head:      [1, 1, 1, 1, 1, 1, 134]
  x:
    range: [-2, 2]
    next: normal(lerp(prev(x), 1.5 * sin(prev(beta)), 0.5), 0.1)
  y:
    range: [-2, 2]
    next: normal(lerp(prev(y), 1.5 * sin(prev(alpha)), 0.5), 0.1)
  z:
    range: [-2, 2]
    next: normal(lerp(prev(z), 1.5 * cos(prev(alpha)), 0.5), 0.1)
  alpha: &angle
    range: [0, 2 * pi]
    period: 2 * pi
    unit: radian
    next: normal(lerp(prev(alpha), prev(ground_hue), 0.5), 0.15)
  beta:
    <<: *angle
    next: normal(lerp(prev(beta), prev(object_hue), 0.5), 0.15)
  spot_angle:
    <<: *angle
    next: normal(lerp(prev(spot_angle), atan2(prev(x), prev(y)), 0.5), 0.15)
  object_hue:
    <<: *angle
    next: >-
      normal(lerp(prev(object_hue),
                  pick(prev(shape), teapot=0, armadillo=0.4 * pi, cow=0.8 * pi, head=1.2 * pi, horse=1.6 * pi,
                       hare=lerp(prev(spot_hue), prev(ground_hue), 0.5),
                       dragon=lerp(prev(spot_hue), prev(ground_hue), 0.5) + pi),
                  0.5), 0.15)
  spot_hue:
    <<: *angle
    next: normal(lerp(prev(spot_hue), -prev(ground_hue), 0.5), 0.15)
  ground_hue:
    <<: *angle
    next: normal(prev(ground_hue), 0.15)
render:
  renderer: studio
  size: [64, 64]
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
    object1_x: x
    object1_y: y
    object1_z: z + (4.045208 if shape == cow else 4.442117) / 2
    object1_rotation_x: alpha * 180 / pi
    object1_rotation_y: beta * 180 / pi
    # The original teapot and cow turn about their files' origins.
    object1_pivot_x: -0.1179 / 4.442117 if shape == teapot else 0
    object1_pivot_y: 0.1179 / 4.442117 if shape == teapot else -0.2553 / 4.045208 if shape == cow else 0
    object1_pivot_z: -0.1394 / 4.442117 if shape == teapot else -0.4475 / 4.045208 if shape == cow else 0
    object1_hue: object_hue / (2 * pi)

    ground_material: rubber
    ground_z: -4.045208 if shape == cow else -4.442117
    ground_size: 1500
    ground_hue: ground_hue / (2 * pi)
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
    lamp3_x: 4 * sin(spot_angle)
    lamp3_y: 4 * cos(spot_angle)
    lamp3_z: 6 + (4.045208 if shape == cow else 4.442117)
    lamp3_target_x: x
    lamp3_target_y: y
    lamp3_target_z: z + (4.045208 if shape == cow else 4.442117) / 2
    lamp3_power: 3000
    lamp3_size: 1
    lamp3_cone: 35
    lamp3_blend: 0.1
    lamp3_hue: spot_hue / (2 * pi)
    lamp3_saturation: 0.8
