# In the manner of CLEVRER (Yi et al. 2020): four to six of CLEVR's solids, of which some slide in and hit the others.
worldgen: 1
name: clevrer
extends: clevr
parameters: {least_pixels: null, frame_rate: 25}
let:
  for i in 1..10:
    reach<i>: 7 if object<i>_moves == 1 else 2.2
    pace<i>: object<i>_moves * object<i>_haste
confounders:
  cast: {levels: {from: 1, to: 10, count: 10}, weights: {4: 1, 5: 1, 6: 1}}  # The objects, before one is removed.
  for i in 1..10:
    object<i>_moves: {levels: [0, 1], weights: [<i> > 2, 1]}  # The first two do, and half of the others.
    object<i>_haste: {range: [0.5, 1.3]}
noise: null  # The camera and lamps stand still.
factors:
  count: {levels: {from: 0, to: 10, count: 11}, is: cast - (0 < removed <= cast)}
  for i in 1..10:
    object<i>_size: {labels: [small, large], is: small, when: has_object<i>}
    object<i>_x: {range: [-inf, inf], is: "uniform(-reach<i>, reach<i>)", when: has_object<i>}
    object<i>_y: {range: [-inf, inf], is: "uniform(-reach<i>, reach<i>)", when: has_object<i>}
physics:
  dimensions: 2
  frame_rate: frame_rate
  bodies:
    for i in 1..10:
      object<i>:  # One that moves heads for the middle, the faster the farther out it starts.
        velocity_x: normal(-pace<i> * object<i>_x, 0.3 * pace<i>)
        velocity_y: normal(-pace<i> * object<i>_y, 0.3 * pace<i>)
        density: pick(object<i>_material, rubber=1, metal=2)
        friction: 0.3
        restitution: 0.9
        damping: 0.5
        spin_damping: 1
outcomes:
  for i in 1..9:
    for j in <i> + 1..10:
      object<i>_has_hit_object<j>:
        levels: [0, 1]
        is: 0
        next: max(prev(object<i>_has_hit_object<j>), object<i>_touches_object<j>)
placement:
  frames: first
  visible: null
  for i in 1..10:
    object<i>: {at: [object<i>_x, object<i>_y], radius: "pick(object<i>_size, small=0.5, large=1)"}
render:
  size: [320, 480]
  inputs:
    sweep: null
    ground_size: null
    camera: {x: 7.48113, y: -6.50764, z: 5.34367}
    lamp1: {x: 6.44671, y: -2.90517, z: 4.2584}
    lamp2: {x: -4.67112, y: -4.0136, z: 3.01122}
    lamp3: {x: -1.1685, y: 2.64602, z: 5.81574}
