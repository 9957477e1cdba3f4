"""The section `physics`: rigid *bodies* whose motion is the `next` of some variables.

A body's *state* is its position, orientation, velocity and spin, with a variable for each number. A *contact* is a
variable that says whether two things have touched since the frame before. All else is a *property*, an expression.
`outline` finds what the spec says of each, `declarations` adds the variables that it lacks, and `section` checks them.
`drawing` ties the bodies to the renderer's objects.
"""
