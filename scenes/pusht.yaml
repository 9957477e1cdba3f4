# PushT (Chi et al. 2023): a disc has to push a T onto its goal.
# The arena is 512 wide, with y down.
worldgen: 1
name: pusht
parameters: {goal_x: 256, goal_y: 256, goal_angle: 0.7853981633974483, wobble: 6}
let:
  # The T's two boxes are the bar, 120 by 30, and the stem, 30 by 90. These are their centres.
  for i in 1..2:
    box<i>_x: block_x - (60 * <i> - 45) * sin(block_angle)
    box<i>_y: block_y + (60 * <i> - 45) * cos(block_angle)
    goal<i>_x: goal_x - (60 * <i> - 45) * sin(goal_angle)
    goal<i>_y: goal_y + (60 * <i> - 45) * cos(goal_angle)
    width<i>: 120 if <i> == 1 else 30
    height<i>: 30 if <i> == 1 else 90
  # The logging policy circles the block until it is on the side away from the goal, and then pushes.
  middle_x: (box1_x + box2_x) / 2
  middle_y: (box1_y + box2_y) / 2
  bearing: atan2(agent_y - middle_y, agent_x - middle_x)
  distance: sqrt((agent_x - middle_x) ** 2 + (agent_y - middle_y) ** 2)
  to_go: (atan2(2 * middle_y - goal1_y - goal2_y, 2 * middle_x - goal1_x - goal2_x) - bearing + pi) % (2 * pi) - pi
  radius: distance - 40 if abs(to_go) < 0.6 else clip(110, distance - 60, distance + 60)
  heading: bearing + clip(to_go, -0.6, 0.6)
  aim_x: middle_x + radius * cos(heading)
  aim_y: middle_y + radius * sin(heading)
factors:
  agent_x: {range: [0, 512], is: "uniform(50, 450)"}
  agent_y: {range: [0, 512], is: "uniform(50, 450)"}
  # The original places the block, and then turns it about its centre of mass.
  block_x: {range: [-inf, inf], is: "uniform(100 + 45 * sin(block_angle), 400 + 45 * sin(block_angle))"}
  block_y: {range: [-inf, inf], is: "uniform(145 - 45 * cos(block_angle), 445 - 45 * cos(block_angle))"}
  block_angle: {range: [0, 2 * pi], period: 2 * pi, unit: radian}
  target_x: {range: [0, 512], is: agent_x, next: "normal(prev(aim_x), wobble)"}
  target_y: {range: [0, 512], is: agent_y, next: "normal(prev(aim_y), wobble)"}
physics:
  dimensions: 2
  frame_rate: 10
  steps: 10
  overlap: soft
  walls: {x_min: 7, x_max: 504, y_min: 7, y_max: 504}
  bodies:
    agent: {kind: driven, shape: circle, width: 30, target: {x: target_x, y: target_y}, stiffness: 100, drag: 20}
    block:
      parts: [{shape: rectangle, width: 120, height: 30, y: 15}, {shape: rectangle, width: 30, height: 90, y: 75}]
      mass: 1
      inertia: 3000
      centre: {x: 0, y: 45}
      friction: 0
      damping: 1e9  # It moves only while it is pushed.
      spin_damping: 1e9
outcomes:
  coverage:
    range: [0, 1]
    is: >-
      sum(shared_area(box<i>_x, box<i>_y, width<i>, height<i>, block_angle,
      goal<j>_x, goal<j>_y, width<j>, height<j>, goal_angle) for i in 1..2 for j in 1..2) / 6300
  reward: {range: [0, 1], is: "min(coverage / 0.95, 1)"}
  solved: {levels: [0, 1], is: coverage > 0.95}
task: {action: [target_x, target_y], reward: reward, terminated: solved, steps: 300}
render:
  renderer: canvas
  size: [96, 96]
  inputs:
    view_width: 512
    background_value: 1
    for i in 1..2:
      object<i>: {shape: rectangle, x: goal<i>_x, y: goal<i>_y, width: width<i> + 1, height: height<i> + 1}
      object<i>_rotation: -goal_angle * 180 / pi
      object<i>_red: 144 / 255
      object<i>_green: 238 / 255
      object<i>_blue: 144 / 255
    # The walls.
    object3: {shape: rectangle, x: 6.2, y: 256, width: 3.55, height: 503.1, value: 211 / 255}
    object4: {shape: rectangle, x: 505.8, y: 256, width: 3.55, height: 503.1, value: 211 / 255}
    object5: {shape: rectangle, x: 256, y: 6.2, width: 503.1, height: 3.55, value: 211 / 255}
    object6: {shape: rectangle, x: 256, y: 505.8, width: 503.1, height: 3.55, value: 211 / 255}
    # The agent and the block are each drawn twice, for their darker rims.
    object7: {x: agent_x, y: agent_y, width: 30, red: 65 / 255, green: 105 / 255, blue: 225 / 255}
    object8: {x: agent_x, y: agent_y, width: 22, red: 78 / 255, green: 126 / 255, blue: 1}
    object9: {x: box1_x, y: box1_y, width: 124.5, height: 34.5, red: 119 / 255, green: 136 / 255, blue: 153 / 255}
    object10: {x: box2_x, y: box2_y, width: 34.5, height: 94.5, red: 119 / 255, green: 136 / 255, blue: 153 / 255}
    object11: {x: box1_x, y: box1_y, width: 115.5, height: 25.5, red: 143 / 255, green: 163 / 255, blue: 184 / 255}
    object12: {x: box2_x, y: box2_y, width: 25.5, height: 85.5, red: 143 / 255, green: 163 / 255, blue: 184 / 255}
    for i in 9..12:
      object<i>: {shape: rectangle, rotation: -block_angle * 180 / pi}
