# In the manner of Kandinsky Patterns (Müller and Holzinger): do two objects share shape and colour?
worldgen: 1
name: kandinsky
factors:
  count: {levels: [2, 3, 4, 5, 6]}
  for i in 1..6:
    object<i>_shape:  {labels: [circle, square, triangle], when: count >= <i>}
    object<i>_color:  {labels: [red, yellow, blue], when: count >= <i>}
    object<i>_size:   {range: [0.13, 0.26], when: count >= <i>}  # The diameter of a circle that holds it.
    object<i>_x:      {range: [0.15, 0.85], when: count >= <i>}
    object<i>_y:      {range: [0.15, 0.85], when: count >= <i>}
placement:
  gap: 0.02
  for i in 1..6:
    object<i>: {at: [object<i>_x, object<i>_y], radius: object<i>_size / 2}
outcomes:
  target:  # Whether two objects have both the same shape and the same colour.
    levels: [0, 1]
    is: >-
      any(object<i>_shape == object<j>_shape and object<i>_color == object<j>_color
      for i in 1..5 for j in <i> + 1..6 if <j> <= count)
render:
  renderer: canvas
  size: [64, 64]
  layers: [mask, boxes]
  inputs:
    background_value: 150/255
    for i in 1..6:
      object<i>:
        present: count >= <i>
        width: object<i>_size * pick(object<i>_shape, circle=1, square=sqrt(1/2), triangle=1)
        red: object<i>_color != blue
        green: object<i>_color == yellow
        blue: object<i>_color == blue
