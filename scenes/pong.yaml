# Interventional Pong (Lippe et al. 2022): a ball, two paddles and the score.
# The court is 28 wide and high, with (0, 0) in its middle and y up. Every cause acts with a lag of one frame.
worldgen: 1
name: pong
parameters:
  speed: 2
  edge: 12.8  # The ball bounces off a wall this far out, and scores this far out on either side.
let:
  # Where the ball would go if nothing were in its way.
  free_x: prev(ball_x) + speed * sin(prev(ball_direction))
  free_y: prev(ball_y) + speed * cos(prev(ball_direction))
  point: abs(free_x) > edge
  hits_wall: abs(free_y) > edge
  bounced_y: 2 * clip(free_y, -edge, edge) - free_y
  # The paddles are 11 out, 2 wide and 6 high, and the ball's radius is 1.2.
  hits_paddle: 8.8 < abs(free_x) < 12 and abs(bounced_y - (prev(paddle_left_y) if free_x < 0 else prev(paddle_right_y))) <= 3
  bounced_x: 2 * clip(free_x, -8.8, 8.8) - free_x if hits_paddle else free_x
  bounced_direction: (pi - prev(ball_direction) if hits_wall else prev(ball_direction)) * (-1 if hits_paddle else 1)
  # After a point the ball starts from the middle. So wide a normal is uniform, round the circle or between its bounds.
  ball_noise: 0 if point else 0.2
  turn_noise: 10 if point else 0.1
  paddle_noise: 10000 if point else 0.5
  paddle_bound: 12 if point else 100
  next_left: prev(score_left) + (free_x > edge)
  next_right: prev(score_right) + (free_x < -edge)
  new_game: max(next_left, next_right) == 5
factors:
  ball_x:
    range: [-14, 14]
    is: uniform(-8.8, 8.8)
    next: normal(0 if point else bounced_x, ball_noise)
  ball_y:
    range: [-edge, edge]
    next: normal(0 if point else bounced_y, ball_noise)
  ball_direction:  # Clockwise from straight up.
    range: [-pi, pi]
    period: 2 * pi
    unit: radian
    next: normal(bounced_direction, turn_noise)
  paddle_left_y:
    range: [-14, 14]
    next: >-
      truncnormal(clip(prev(ball_y), prev(paddle_left_y) - 1.5, prev(paddle_left_y) + 1.5),
      paddle_noise, -paddle_bound, paddle_bound)
  paddle_right_y:
    range: [-14, 14]
    next: >-
      truncnormal(clip(prev(ball_y), prev(paddle_right_y) - 1.5, prev(paddle_right_y) + 1.5),
      paddle_noise, -paddle_bound, paddle_bound)
  score_left:
    levels: [0, 1, 2, 3, 4]
    next: 0 if new_game else next_left
  score_right:
    levels: [0, 1, 2, 3, 4]
    next: 0 if new_game else next_right
task:  # The agent plays on the left, until one side has five points.
  action: [paddle_left_y]
  reward: (free_x > edge) - (free_x < -edge)
  terminated: new_game
  steps: 1000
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
