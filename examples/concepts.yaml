# One to three objects. A scene is in the class if it has a red cube and no sphere.
worldgen: 1
name: concepts
factors:
  count: {levels: [1, 2, 3]}
  for i in 1..3:
    object<i>_shape: {labels: [cube, sphere, cylinder], when: count >= <i>}
    object<i>_paint: {labels: [red, blue], when: count >= <i>}
outcomes:
  red_cube:
    levels: [0, 1]
    is: any(<i> <= count and object<i>_shape == 'cube' and object<i>_paint == 'red' for i in 1..3)
  spheres:
    levels: [0, 1, 2, 3]
    is: sum(object<i>_shape == 'sphere' for i in 1..3 if <i> <= count)
  target: {levels: [0, 1], is: red_cube == 1 and spheres == 0}
render:
  inputs:
    for i in 1..3:
      object<i>_present: count >= <i>
      object<i>_hue: pick(object<i>_paint, red=0, blue=2/3)
      object<i>_x: 1.25 * (<i> - 2)
      object<i>_scale: 0.45
