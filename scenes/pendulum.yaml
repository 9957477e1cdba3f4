# CausalVAE's Pendulum (Yang et al. 2021): the pendulum and the sun cause a shadow.
worldgen: 1
name: pendulum
parameters: {step: pi / 200}  # The angles' unit, in radians.
factors:
  angle:       {levels: {from: -40, to: 43, count: 84}, unit: pi/200 rad}
  light_angle: {levels: {from: 60, to: 147, count: 88}, unit: pi/200 rad}
  # The shadow runs between those of the pivot and of the ball's far end, 9.5 from it.
  shadow_length:
    range: [0, 20]
    is: max(3, 9.5 * abs(cos((light_angle - angle) * step)) / sin(light_angle * step))
  shadow_position:
    range: [0, 20]
    is: 10 + (4.75 * cos((light_angle - angle) * step) - 11 * cos(light_angle * step)) / sin(light_angle * step)
render:
  renderer: canvas
  size: [96, 96]
  inputs:  # In pixels of the original's plot, where (x, y) lies at (12 + 3.72 x, 82.08 - 3.36 y).
    view_width: 96
    clip: {left: 12, top: 12, right: 86, bottom: 85}
    background_value: 1
    object1:  # The rod. When it is upright, the original moves it onto whole pixels.
      shape: line
      thickness: 4
      value: 0
      x: 49 if angle == 0 else 49.2
      y: 47 if angle == 0 else 46.8
      x1: 0
      y1: 0
      x2: 8 * 3.72 * sin(angle * step)
      y2: 8 * 3.36 * cos(angle * step)
    object2:  # The ball.
      x: 49.2 + 8 * 3.72 * sin(angle * step)
      y: 46.8 + 8 * 3.36 * cos(angle * step)
      width: 3 * 3.72 + 4/3
      height: 3 * 3.36 + 4/3
      red: 178/255
      green: 34/255
      blue: 34/255
    object3:  # The sun.
      x: 49.2 + 10 * 3.72 * tan((100 - light_angle) * step)
      y: 13.2
      width: 6 * 3.72 + 4/3
      height: 6 * 3.36 + 4/3
      red: 1
      green: 165/255
    object4:  # The shadow follows its own variables, and not the angles.
      shape: line
      thickness: 3
      value: 0
      x1: round(12 + 3.72 * (shadow_position - shadow_length / 2))
      x2: round(12 + 3.72 * (shadow_position + shadow_length / 2))
      y1: 83.5
      y2: 83.5
