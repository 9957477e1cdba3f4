# In the manner of Causal3DIdent (von Kügelgen et al. 2021). docs/room.md says where it differs.
worldgen: 1
name: causal3d
factors:
  shape: {labels: [cube, cylinder, capsule, cone, ellipsoid, crank]}
  light_azimuth: {range: [-90, 90]}
  light_hue: {range: [0, 1], period: 1}
  wall_hue: {range: [0, 1], period: 1}
  object1_x:
    range: [-1, 1]
    is: normal(pick(shape, cube=-0.5, cylinder=0.5, capsule=0, cone=-0.5, ellipsoid=0.5, crank=0) + light_azimuth / 180, 0.3)
  object1_y:
    range: [0.4, 1.4]
    is: normal(pick(shape, cube=0.6, cylinder=0.6, capsule=0.6, cone=1.2, ellipsoid=1.2, crank=1.2) + light_azimuth / 450, 0.15)
  object1_z:
    range: [-1, 1]
    is: normal(pick(shape, cube=0, cylinder=-0.5, capsule=0.5, cone=0.5, ellipsoid=0, crank=-0.5) - light_azimuth / 180, 0.3)
  object1_rotation_x:
    range: [-40, 40]
    is: normal(pick(shape, cube=-20, cylinder=20, capsule=-20, cone=20, ellipsoid=0, crank=0) + light_azimuth / 9, 12)
  object1_rotation_z:
    range: [-40, 40]
    is: normal(pick(shape, cube=20, cylinder=0, capsule=-20, cone=-20, ellipsoid=20, crank=0) - light_azimuth / 9, 12)
  object_hue:
    range: [0, 1]
    period: 1
    is: normal(pick(shape, cube=0, cylinder=1/6, capsule=2/6, cone=3/6, ellipsoid=4/6, crank=5/6) + 0.15 * sin(2 * pi * light_hue) + 0.1 * sin(2 * pi * wall_hue), 0.1)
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
    wall_saturation: 0.6
    object1_value: 0.7
