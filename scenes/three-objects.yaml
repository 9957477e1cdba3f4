worldgen: 1
name: three-objects
factors:
  floor_hue: {range: [0, 1], period: 1}
  wall_hue:  {range: [0, 1], period: 1}
  for i in 1..3:
    object<i>_shape: {labels: [cube, cylinder, sphere, capsule, cone, ellipsoid, crank]}
    object<i>_hue:   {range: [0, 1], period: 1}
    object<i>_scale: {range: [0.7, 1.0]}
    object<i>_shift: {range: [-0.45, 0.45]}
    object<i>_z:     {range: [-1.5, 1.5]}
noise:
  light_azimuth: {range: [-180, 180], period: 360}
render:
  renderer: room
  size: [64, 64]
  layers: [mask, depth]
  inputs:
    # Each object keeps to its own lane, so that its number can be told from the image.
    for i in 1..3:
      object<i>_x: 1.9 * (<i> - 2) + object<i>_shift
      object<i>_rotation_y: 25
    camera_elevation: 25
    camera_distance: 8.5
    camera_fov: 48
    camera_target_y: 1
    floor_saturation: 0.5
    wall_saturation: 0.5
