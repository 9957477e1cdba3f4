worldgen: 1
name: coloured-digits
parameters:
  agreement: 0.99               # How often a digit has its own colour.
assets:
  digits: mnist.npz             # Or a folder with one for each digit, of white digits on black.
confounders:
  agrees: {levels: [0, 1], is: bernoulli(agreement)}
  other: {levels: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
factors:
  digit: {levels: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
  colour: {levels: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], is: digit if agrees == 1 else (digit + other) % 10}
  writing: {picks: digits, class: digit}
holdout: 0.2
render:
  renderer: canvas
  size: 28
  inputs:
    object1: {shape: writing, width: 1, ink: light, hue: colour / 10}
