# Three solids in a room, with masks and depth.
worldgen: 1
name: three-objects
factors:
  floor_hue: {range: [0, 1], period: 1}
  wall_hue:  {range: [0, 1], period: 1}
  # Each object keeps to its own lane, so that the image tells which is which.
  object1_x: {range: [-2.1, -1.3]}
  object2_x: {range: [-0.4, 0.4]}
  object3_x: {range: [1.3, 2.1]}
  for i in 1..3:
    object<i>_z:     {range: [-1.3, 1.8]}
    object<i>_shape: {labels: [cube, cylinder, sphere, capsule, cone, ellipsoid, crank]}
    object<i>_scale: {range: [0.6, 0.9]}
    object<i>_hue:   {range: [0, 1], period: 1}
noise:
  light_azimuth: {range: [-180, 180], period: 360}
render:
  renderer: room
  size: [64, 64]
  layers: [mask, depth]
  inputs:
    for i in 1..3:
      object<i>_rotation_y: 30
      object<i>_value: 0.8
    camera_elevation: 30
    camera_distance: 8.5
    camera_fov: 43
    camera_target_y: 0.7
    floor_saturation: 0.4
    floor_value: 0.8
    wall_saturation: 0.4
    wall_value: 0.8
