# A quick stand-in for Temporal Causal3DIdent (Lippe et al. 2022).
worldgen: 1
name: causal3d-temporal
factors:
  shape:
    labels: [cube, cylinder, capsule, cone, ellipsoid, crank]
  wall_hue:
    range: [0, 1]
    period: 1
    next: normal(prev(wall_hue), 0.03)
  light_hue:
    range: [0, 1]
    period: 1
    next: normal(lerp(prev(light_hue), prev(wall_hue) + 0.5, 0.3), 0.03)
  object_hue:
    range: [0, 1]
    period: 1
    next: >
      normal(lerp(prev(object_hue),
                  pick(prev(shape), cube=0, cylinder=1/3, capsule=2/3, cone=prev(wall_hue) + 0.5,
                       ellipsoid=prev(light_hue), crank=prev(light_hue) + 0.5),
                  0.3), 0.03)
  object1_rotation_y:
    range: [0, 360]
    period: 360
    next: normal(lerp(prev(object1_rotation_y), 360 * prev(wall_hue), 0.3), 10)
  object1_rotation_z:
    range: [-40, 40]
    next: normal(lerp(prev(object1_rotation_z), 30 * sin(2 * pi * prev(object_hue)), 0.5), 5)
  object1_x:
    range: [-1, 1]
    next: normal(lerp(prev(object1_x), 0.8 * sin(prev(object1_rotation_y) * pi / 180), 0.5), 0.1)
  object1_y:
    range: [0.4, 1.4]
    next: normal(lerp(prev(object1_y), 0.9 + prev(object1_rotation_z) / 100, 0.5), 0.06)
  object1_z:
    range: [-1, 1]
    next: normal(lerp(prev(object1_z), 0.8 * cos(prev(object1_rotation_y) * pi / 180), 0.5), 0.1)
  light_azimuth:
    range: [-90, 90]
    next: normal(lerp(prev(light_azimuth), 70 * prev(object1_x), 0.5), 8)
render:
  renderer: room
  size: [64, 64]
  inputs:
    camera_elevation: 20
    camera_distance: 7
    camera_fov: 42
    camera_target_y: 1.3
    light_x: 0
    light_y: 9
    light_z: -3
    light_saturation: 0.5
    floor_saturation: 0
    floor_value: 0.75
    wall_saturation: 0.5
    wall_value: 0.8
    object1_value: 0.7
    object1_rotation_x: 25
