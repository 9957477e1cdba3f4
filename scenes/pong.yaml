worldgen: 1
name: pong
# The court is 28 wide and high, with (0, 0) in its middle and y up. Every cause acts with a lag of one frame.
parameters:
  speed: 2
  edge: 12.8  # The ball bounces off a wall this far out, and scores this far out on either side.
factors:
  ball_x:
    range: [-14, 14]
    is: uniform(-8.8, 8.8)
    next: normal(0 if abs(prev(ball_x)) > edge else prev(ball_x) + speed * sin(prev(ball_direction)), 0.2)
  ball_y:
    range: [-edge, edge]
    next: normal(0 if abs(prev(ball_x)) > edge else prev(ball_y) + speed * cos(prev(ball_direction)), 0.2)
  ball_direction:  # Clockwise from straight up. A paddle or a wall mirrors it, and after a point it is drawn afresh.
    range: [-pi, pi]
    period: 2 * pi
    unit: radian
    next: >-
      normal(atan2(
      abs(sin(prev(ball_direction)))
      if -11 < prev(ball_x) < -8.8 - speed * sin(prev(ball_direction)) and abs(prev(ball_y) - prev(paddle_left_y)) < 4
      else -abs(sin(prev(ball_direction)))
      if 11 > prev(ball_x) > 8.8 - speed * sin(prev(ball_direction)) and abs(prev(ball_y) - prev(paddle_right_y)) < 4
      else sin(prev(ball_direction)),
      cos(prev(ball_direction)) * (-1 if abs(prev(ball_y) + speed * cos(prev(ball_direction))) > edge else 1)),
      10 if abs(prev(ball_x)) > edge else 0.1)
  paddle_left_y:
    range: [-11, 11]
    next: normal(prev(paddle_left_y) + clip(prev(ball_y) - prev(paddle_left_y), -1.5, 1.5), 0.5)
  paddle_right_y:
    range: [-11, 11]
    next: normal(prev(paddle_right_y) + clip(prev(ball_y) - prev(paddle_right_y), -1.5, 1.5), 0.5)
  score_left:  # The fifth point starts a new game.
    levels: [0, 1, 2, 3, 4]
    next: 0 if prev(ball_x) < -edge and prev(score_right) == 4 else (prev(score_left) + (prev(ball_x) > edge)) % 5
  score_right:
    levels: [0, 1, 2, 3, 4]
    next: 0 if prev(ball_x) > edge and prev(score_left) == 4 else (prev(score_right) + (prev(ball_x) < -edge)) % 5
render:
  renderer: canvas
  size: [64, 64]
  inputs:
    view_width: 32
    clip: {left: 2, top: 2, right: 30, bottom: 30}
    background_value: 0.1
    object1: {shape: square, x: 16, y: 16, width: 28, value: 0.9}
    for i in 2..3:  # Each score is a bar that grows from the middle.
      object<i>: {shape: line, thickness: 2, value: 0.5, x: 16, y: 5, y1: 0, y2: 0}
    object2: {x1: -1, x2: -1 - 2 * score_left, present: score_left > 0}
    object3: {x1: 1, x2: 1 + 2 * score_right, present: score_right > 0}
    object4: {shape: rectangle, x: 5, y: 16 - paddle_left_y, width: 2, height: 6, blue: 1}
    object5: {shape: rectangle, x: 27, y: 16 - paddle_right_y, width: 2, height: 6, green: 0.5}
    object6:  # A faint ball shows where the real one is heading.
      x: 16 + ball_x + speed * sin(ball_direction)
      y: 16 - ball_y - speed * cos(ball_direction)
      width: 2.4
      value: 0
      opacity: 0.4
    object7: {x: 16 + ball_x, y: 16 - ball_y, width: 2.4, red: 1}
