# MOVi-A (Greff et al. 2022): three to ten of CLEVR's solids are thrown towards the middle of a floor.
worldgen: 1
name: movi-a
extends: clevr
parameters: {least_pixels: null}
let:
  for i in 1..10:
    side<i>: pick(object<i>_size, small=0.7, large=1.4)
    # MOVi's first frame comes 1/12 s after its throw, and these starting values are those of that moment.
    reach<i>: (5 - 0.75 * side<i>) * 11 / 12
noise: null  # The camera and lamps are drawn once for each video, so they are confounders.
confounders:
  gravity: {range: [0, 100], is: 10}
  camera_x: {range: [7.48113, 8.48113]}
  camera_y: {range: [-6.50764, -5.50764]}
  camera_z: {range: [5.34367, 6.34367]}
  key_x:    {range: [6.44671, 7.44671]}
  key_y:    {range: [-2.90517, -1.90517]}
  key_z:    {range: [4.2584, 5.2584]}
  fill_x:   {range: [-4.67112, -3.67112]}
  fill_y:   {range: [-4.0136, -3.0136]}
  fill_z:   {range: [3.01122, 4.01122]}
  back_x:   {range: [-1.1685, -0.1685]}
  back_y:   {range: [2.64602, 3.64602]}
  back_z:   {range: [5.81574, 6.81574]}
factors:
  for i in 1..10:
    object<i>_x: null
    object<i>_y: null
    object<i>_rotation: null
    object<i>_density: {range: [0.01, 100], is: "pick(object<i>_material, rubber=1.1, metal=2.7)", when: has_object<i>}
    object<i>_friction: {range: [0, 2], is: "pick(object<i>_material, rubber=0.8, metal=0.4)", when: has_object<i>}
    object<i>_restitution: {range: [0, 1], is: "pick(object<i>_material, rubber=0.7, metal=0.3)", when: has_object<i>}
physics:
  frame_rate: 12
  floor: {friction: 0.3, restitution: 0.5}
  bodies:
    for i in 1..10:
      object<i>:
        x: uniform(-reach<i>, reach<i>)
        y: uniform(-reach<i>, reach<i>)
        z: uniform(0.965 + 0.75 * side<i>, 4.965 - 0.75 * side<i>)
        rotation: random
        velocity_x: uniform(-4 - object<i>_x * 12 / 11, 4 - object<i>_x * 12 / 11)
        velocity_y: uniform(-4 - object<i>_y * 12 / 11, 4 - object<i>_y * 12 / 11)
        velocity_z: -gravity / 12
placement:
  frames: first
  gap: 0
  visible: null
  for i in 1..10:
    object<i>: {at: [object<i>_x, object<i>_y, object<i>_z], radius: 0.867 * side<i>}
render:
  size: [128, 128]
  inputs:
    sweep: null
    ground_size: null
    ground_value: 0.5
    sky_power: 0.05
    for i in 1..10:
      object<i>_z: null
      object<i>_rotation_z: null
      object<i>_rounding: 0 if object<i>_shape == sphere else 0.1 / side<i>
      object<i>_blue: pick(object<i>_color, gray=87, red=35, blue=215, green=20, brown=25, purple=192, cyan=208, yellow=5) / 255
