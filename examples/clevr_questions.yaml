# CLEVR with three questions about each image. They name objects 1 and 2 by size and shape.
worldgen: 1
extends: clevr
name: clevr-questions
let:
  # CLEVR's "left" is the camera's, flattened onto the ground. This camera looks at the origin.
  reach: sqrt(camera_x ** 2 + camera_y ** 2)
  leftwards: ((object1_x - object2_x) * camera_y - (object1_y - object2_y) * camera_x) / reach
  for i in 1..2:
    like<i>: sum(has_object<j> and object<j>_size == object<i>_size and object<j>_shape == object<i>_shape for j in 1..10)
outcomes:
  is_left: {labels: [no, yes], is: "'yes' if leftwards > 0.2 else 'no'"}
  is_same: {labels: [no, yes], is: "'yes' if object1_color == object2_color else 'no'"}
texts:
  left_question: Is the {object1_size} {object1_shape} left of the {object2_size} {object2_shape}?
  left_answer: "{is_left}"
  count_question: How many objects are there?
  count_answer: "{count}"
  color_question: Does the {object1_size} {object1_shape} have the same color as the {object2_size} {object2_shape}?
  color_answer: "{is_same}"
render:
  layers: [mask, extrinsics, intrinsics]
