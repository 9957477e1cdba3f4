# A quick stand-in for Causal3DIdent (von Kügelgen et al. 2021), with six solids.
worldgen: 1
name: causal3d
factors:
  shape:         {labels: [cube, cylinder, capsule, cone, ellipsoid, crank]}
  light_azimuth: {range: [-90, 90]}
  light_hue:     {range: [0, 1], period: 1}
  wall_hue:      {range: [0, 1], period: 1}
  object1_x:
    range: [-1.2, 1.2]
    is: normal(0.4 * pick(shape, cube=-1, cylinder=1, capsule=0, cone=-1, ellipsoid=1, crank=0) + light_azimuth / 300, 0.3)
  object1_y:
    range: [0.4, 1.4]
    is: normal(0.9 + 0.15 * pick(shape, cube=0, cylinder=-1, capsule=-1, cone=1, ellipsoid=1, crank=0) + light_azimuth / 750, 0.125)
  object1_z:
    range: [-1.2, 1.2]
    is: normal(0.4 * pick(shape, cube=0, cylinder=-1, capsule=1, cone=1, ellipsoid=0, crank=-1) - light_azimuth / 300, 0.3)
  object1_rotation_x:
    range: [-44, 44]
    is: normal(15 * pick(shape, cube=-1, cylinder=1, capsule=-1, cone=1, ellipsoid=0, crank=0) + light_azimuth / 9, 11)
  object1_rotation_z:
    range: [-44, 44]
    is: normal(15 * pick(shape, cube=1, cylinder=0, capsule=-1, cone=-1, ellipsoid=1, crank=0) - light_azimuth / 9, 11)
  object_hue:
    range: [0, 1]
    period: 1
    is: >-
      normal(pick(shape, cube=0, cylinder=1, capsule=2, cone=3, ellipsoid=4, crank=5) / 6
      + 0.6 * abs(light_hue - 0.5) + 0.4 * abs(wall_hue - 0.5), 0.1)
render:
  renderer: room
  size: [64, 64]
  inputs:
    camera_elevation: 20
    camera_distance: 7
    camera_fov: 42
    camera_target_y: 1.3
    light_x: 0
    light_y: 10
    light_z: -2.5
    light_saturation: 0.5
    floor_saturation: 0
    floor_value: 0.75
    wall_saturation: 0.5
    wall_value: 0.8
    object1_value: 0.75
