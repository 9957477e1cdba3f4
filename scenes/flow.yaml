# CausalVAE's Flow (Yang et al. 2021): a ball raises the water in a cup, which drives a jet.
worldgen: 1
name: flow
factors:
  ball_radius: {levels: {from: 5/30, to: 34/30, count: 30}}
  height:  # Of the water, which the ball displaces.
    range: [1, 5.5]
    is: uniform(ball_radius ** 3 + 1, ball_radius ** 3 + 3.9)
  hole: {levels: {from: 2, to: 14/3, count: 9}}
  reach:  # Of the jet, where it meets the floor.
    range: [0, 8]
    is: sqrt(1.96 * height * (hole - 0.5))
render:
  renderer: canvas
  size: [96, 96]
  inputs:  # In pixels of the original's plot, where (x, y) lies at (12 + 3.72 x, 85.44 - 3.696 y).
    view_width: 96
    clip: {left: 12, top: 12, right: 86, bottom: 85}
    background_value: 1
    object1:  # The water. Level lines lie on whole pixels, as in the original.
      {shape: line, thickness: 19 + 4/3, red: 135/255, green: 206/255, blue: 250/255,
       x1: 33, y1: 86, x2: 33, y2: round(85.44 - 3.696 * (5 + height)) - 1/6}
    for i in 2..4:  # The left wall, and the right one below and above the hole.
      object<i>: {shape: line, thickness: 8/3, value: 0, x: 23.5 if <i> == 2 else 42.5, x1: 0, x2: 0}
    object2: {y1: 86, y2: 15.5}
    object3: {y1: 86, y2: round(85.44 - 3.696 * hole) + 0.5}
    object4: {y1: 15.5, y2: round(85.44 - 3.696 * (hole + 0.4)) + 0.5}
    object5:  # The ball.
      x: 12 + 3.72 * 5.5
      y: 85.44 - 3.696 * (ball_radius + 0.5)
      width: 2 * 3.72 * ball_radius + 4/3
      height: 2 * 3.696 * ball_radius + 4/3
      red: 178/255
      green: 34/255
      blue: 34/255
    object6:  # The jet is a parabola from the hole to `reach`, whatever the height of the water.
      shape: curve
      thickness: 8/3
      red: 135/255
      green: 206/255
      blue: 250/255
      x: 12 + 3.72 * 8
      y: 85.44 - 3.696 * hole
      x1: -4/3  # Both ends reach half a thickness further, and the middle point makes up for that.
      y1: 0
      x2: 3.72 * reach / 2 + 1
      y2: 0
      x3: 3.72 * reach + 4/3 * reach / sqrt(reach ** 2 + (2 * hole - 1) ** 2)
      y3: 3.696 * (hole - 0.5) + 4/3 * (2 * hole - 1) / sqrt(reach ** 2 + (2 * hole - 1) ** 2)
    object7: {shape: line, thickness: 4/3, value: 0, x1: 12, y1: 84 + 5/6, x2: 86, y2: 84 + 5/6}  # The floor.
