# A jointed arm: three boxes and two angles. Each joint swings like a pendulum, from a random start.
worldgen: 1
name: arm
factors:
  shoulder_speed: {range: [-20, 20], is: 0, next: prev(shoulder_speed) - 0.068 * prev(shoulder)}
  elbow_speed: {range: [-50, 50], is: 0, next: prev(elbow_speed) - 0.268 * prev(elbow)}
  shoulder: {range: [-60, 60], unit: degree, is: "uniform(-50, 50)", next: prev(shoulder) + shoulder_speed}
  elbow: {range: [-90, 90], unit: degree, is: "uniform(-70, 70)", next: prev(elbow) + elbow_speed}
render:
  renderer: studio
  size: 128
  layers: [mask, flow, poses]
  inputs:
    object1: {z: 0.4, scale: 0.8, value: 0.3}
    for i in 2..3:
      object<i>: {scale: 1.2, scale_x: 0.25, scale_y: 0.25, pivot_z: -0.5, hue: 0.55 * (<i> - 2)}
    object2_parent: object1
    object2_z: 0.4
    object2_rotation_y: shoulder
    object3_parent: object2
    object3_z: 1.2
    object3_rotation_y: elbow
    camera: {x: 2, y: -7, z: 3, target_z: 1.4}
    ground_value: 0.6
    sky_power: 0.3
