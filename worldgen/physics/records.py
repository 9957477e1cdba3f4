"""The columns that a caller fills, and the records that the kernel works on."""

import math
from typing import Any

import numpy as np

# Each column's name and default, in order.
BODY = {
    "present": 1.0,
    "driven": 0.0,  # Nothing pushes it, not even gravity.
    "shape": 0.0,  # A position in `Shapes`.
    **dict.fromkeys(("scale_x", "scale_y", "scale_z"), 1.0),  # Equal wherever a part would lose its form.
    "friction": 0.5,  # Those of two things multiply, as do their restitutions.
    "restitution": 0.0,
    "density": 1.0,
    "mass": 0.0,  # Or 0, to go by the density.
    "inertia": 0.0,  # About every axis; or 0, to go by the shape.
    **dict.fromkeys(("centre_x", "centre_y", "centre_z"), math.nan),  # Of mass, in its axes; or NaN for the shape's.
    "damping": 0.0,  # Each step divides the velocity by 1 + damping * seconds.
    "spin_damping": 0.0,
    **dict.fromkeys(("target_x", "target_y", "target_z"), 0.0),
    "stiffness": 0.0,  # A driven body's acceleration is stiffness * (target - position) - drag * velocity.
    "drag": 0.0,
}
SPACE = {
    **dict.fromkeys(("gravity_x", "gravity_y", "gravity_z"), 0.0),
    "floor_present": 1.0,
    "floor_z": 0.0,
    "floor_friction": 1.0,
    "floor_restitution": 1.0,
    "walls_x_min": -math.inf,
    "walls_x_max": math.inf,
    "walls_y_min": -math.inf,
    "walls_y_max": math.inf,
    "walls_friction": 1.0,
    "walls_restitution": 1.0,
    "soft": 0.0,  # Things push each other only once they overlap, and part slowly, as in Chipmunk.
}

CUBE, SPHERE, CYLINDER, HULL = range(4)
CORNERS = 8  # The most that a face has.
FACE_ROWS = 2 + CORNERS  # In the table of hulls: its normal, its count of corners, and those.

_VECTOR, _MATRIX = ("f8", (3,)), ("f8", (3, 3))


def _record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


GIVEN_BODY = _record(**dict.fromkeys(BODY, "f8"))
GIVEN_SPACE = _record(**dict.fromkeys(SPACE, "f8"))

SHAPE = _record(
    first_part="i8",
    parts="i8",
    volume="f8",
    centre=_VECTOR,
    spread=_MATRIX,  # The covariance of its points.
)

# One convex part of a shape. `Shapes` fills the first fields, and the kernel scales a copy of them for each body.
PART = _record(
    solid="i8",
    half=_VECTOR,  # Half its sides; or for a hull, the factors on its vertices.
    own_centre=_VECTOR,  # In the body's axes.
    own_axes=_MATRIX,
    is_turned="i8",
    first_vertex="i8",  # Rows of the table of hulls. The faces follow the vertices.
    vertices="i8",
    faces="i8",
    thickness="f8",  # Half its least width, which sets its tolerances.
    radius="f8",  # Of a ball about its centre that holds it.
    centre=_VECTOR,
    axes=_MATRIX,
)

# Floor and walls are one more body, which never moves.
MOVING_BODY = _record(
    velocity=_VECTOR,
    spin=_VECTOR,
    inverse_mass="f8",  # 0 if nothing pushes it.
    response=_MATRIX,  # The inverse of its inertia, in the world's axes.
    changed="i8",  # When an impulse last mattered to it.
    origin=_VECTOR,
    quaternion=("f8", (4,)),
    angle="f8",  # In a flat world.
    axes=_MATRIX,
    own_centre=_VECTOR,  # Of mass.
    centre=_VECTOR,
    inertia=_MATRIX,
    own_response=_MATRIX,
    is_even="?",  # Its inertia is the same about every axis that it can turn about.
    is_pressed="?",  # In this step.
    is_struck="?",
    number="i8",  # Among the caller's bodies.
    first_part="i8",
    parts="i8",
    radius="f8",  # Of a ball about its centre of mass that holds it.
    lever="f8",  # How far its outline can move when it turns by a radian.
    thickness="f8",  # The largest of its parts'.
    sweep="f8",  # How far its spin can move its outline in this step.
    friction="f8",
    restitution="f8",
    kept="f8",  # The share of its velocity that a step's damping leaves.
    kept_spin="f8",
    kick=_VECTOR,  # What gravity adds to its velocity in a step.
    free_velocity=_VECTOR,  # Before this step's impulses.
    free_spin=_VECTOR,
    moving=_VECTOR,  # The velocity at which it travels in this step, which a bounce does not change.
    turning=_VECTOR,
    island="i8",
    # Of the island that it is the first of:
    residual="f8",  # The squared changes of this pass.
    last_residual="f8",
    is_unsettled="?",
    holder="i8",  # One of the bodies that push it and do not yield.
    is_between="?",  # There are several.
    is_driven_on="?",  # One of them moves.
)

CONTACT = _record(
    a="i8",
    b="i8",
    seen="i8",  # When it was last relaxed.
    normal=_VECTOR,  # From b to a.
    arm_a=_VECTOR,
    arm_b=_VECTOR,
    yielding=_VECTOR,  # What a unit of pressure adds to the relative velocity.
    normal_mass="f8",
    tangent_mass="f8",
    target="f8",  # The least speed at which the two must part.
    friction="f8",
    pressure="f8",  # This step's impulse along the normal,
    grip=_VECTOR,  # and across it.
    has_acted="?",
    change=_VECTOR,  # Of its impulse, in the last pass.
    enough="f8",  # The least change that counts.
    heading=_VECTOR,
    key="i8",  # It finds the same contact in the next step. Keys ascend.
    column="i8",  # Where b stands in the caller's table of touches.
    gap="f8",
    slop="f8",  # A gap or an overlap that counts as none.
    restitution="f8",
    arrival=_VECTOR,  # The relative velocity before this step's impulses.
    next_pressure="f8",  # Where the next step starts from.
    next_grip=_VECTOR,
)
