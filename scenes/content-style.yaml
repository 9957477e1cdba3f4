# Content and style, after the simulations of von Kügelgen et al. 2021.
worldgen: 1
name: content-style
parameters:
  causal: 0  # At 1, content causes style. The coefficients were drawn from a standard normal.
  draw: 0    # Another whole number gives another mixing.
factors:
  for i in 1..5:
    content<i>: {range: [-inf, inf], is: "normal(0, 1)"}
  style1:
    range: [-inf, inf]
    is: normal(causal * (0.1 * content1 - 0.1 * content2 + 0.6 * content3 + 0.1 * content4 - 0.5 * content5), 1)
  style2:
    range: [-inf, inf]
    is: normal(causal * (0.4 * content1 + 1.3 * content2 + 0.9 * content3 - 0.7 * content4 - 1.3 * content5), 1)
  style3:
    range: [-inf, inf]
    is: normal(causal * (-0.6 * content1 - 2.3 * content3 - 0.2 * content4 - 1.2 * content5), 1)
  style4:
    range: [-inf, inf]
    is: normal(causal * (-0.7 * content1 - 0.5 * content2 - 0.3 * content3 + 0.4 * content4 + 1.0 * content5), 1)
  style5:
    range: [-inf, inf]
    is: normal(causal * (-0.1 * content1 + 1.4 * content2 - 0.7 * content3 + 0.4 * content4 + 0.9 * content5), 1)
render:
  renderer: mixing
  inputs:
    seed: draw
    depth: 2
    leaky_slope: 0.2
    for i in 1..5:
      source<i>: content<i>
    source6: style1
    source7: style2
    source8: style3
    source9: style4
    source10: style5
