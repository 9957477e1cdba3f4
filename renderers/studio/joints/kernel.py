"""The kernel that follows each object's chain of parents. It always runs on the CPU, where the inputs are."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, device, inline

from ...kit.vectors import Vector, added, along, cross, dot, sine_and_cosine
from ..inputs import JOINT_IN

Quaternion: TypeAlias = tuple[float, Vector]  # Of length 1: w, and (x, y, z).
Columns: TypeAlias = NDArray[np.float64]  # (objects, properties, rows).


@device
def _degrees_of(y: float, x: float) -> float:
    """`atan2` by a series, because the C library's differs between systems in the last bit."""
    larger, smaller = max(abs(x), abs(y)), min(abs(x), abs(y))
    tangent, series = smaller / larger if larger else 0.0, 0.0
    for _ in range(2):  # Each step halves the angle.
        tangent /= 1.0 + math.sqrt(1.0 + tangent * tangent)
    for power in range(21, 0, -2):
        series = 1.0 / power - series * tangent * tangent
    angle = tangent * series * (4.0 * 180.0 / math.pi)
    angle = 90.0 - angle if abs(y) > abs(x) else angle
    angle = 180.0 - angle if x < 0.0 else angle
    return -angle if y < 0.0 else angle


@device
def _after(second: Quaternion, first: Quaternion) -> Quaternion:
    axis = along(along(cross(second[1], first[1]), second[0], first[1]), first[0], second[1])
    return second[0] * first[0] - dot(second[1], first[1]), axis


@device
def _turned(vector: Vector, turn: Quaternion) -> Vector:
    return along(vector, 2.0, cross(turn[1], along(cross(turn[1], vector), turn[0], vector)))


@inline
def _vector(joints: Columns, number: int, column: int, row: int) -> Vector:
    return joints[number, column, row], joints[number, column + 1, row], joints[number, column + 2, row]


@device
def _own_turn(joints: Columns, number: int, row: int) -> Quaternion:
    """An object's three angles, and then its quaternion. A quaternion of zeros turns nothing."""
    w = joints[number, JOINT_IN.quaternion_w, row]
    x, y, z = _vector(joints, number, JOINT_IN.quaternion_x, row)
    length = math.sqrt(w * w + x * x + y * y + z * z)
    if length < 1e-150:
        w = length = 1.0
    turn = w / length, (x / length, y / length, z / length)
    for axis in range(2, -1, -1):
        angle = joints[number, JOINT_IN.rotation_x + axis, row]
        if angle != 0.0:
            sine, cosine = sine_and_cosine(angle / 2.0)
            turn = _after(turn, (cosine, (sine * (axis == 0), sine * (axis == 1), sine * (axis == 2))))
    return turn


@device
def _angles_of(turn: Quaternion) -> Vector:
    """The angles about x, y and z. That about x is measured from the other two, so gimbal lock loses no precision."""
    first, second = _turned((1.0, 0.0, 0.0), turn), _turned((0.0, 1.0, 0.0), turn)
    third, reach = cross(first, second), math.sqrt(first[0] * first[0] + first[1] * first[1])
    level = (-first[1] / reach, first[0] / reach, 0.0) if reach > 1e-150 else (0.0, 1.0, 0.0)
    about_x = _degrees_of(-dot(third, level), dot(second, level))
    return about_x, _degrees_of(-first[2], reach), _degrees_of(-level[0], level[1])


def _follow(joints: Columns, found: Columns) -> None:
    for row in range(joints.shape[2]):
        for number in range(len(joints)):
            position, turn = _vector(joints, number, JOINT_IN.x, row), _own_turn(joints, number, row)
            parent = int(joints[number, JOINT_IN.parent, row]) - 1
            for _ in range(len(joints)):  # No chain is longer.
                if not 0 <= parent < len(joints):
                    break
                outer = _own_turn(joints, parent, row)
                position = added(_vector(joints, parent, JOINT_IN.x, row), _turned(position, outer))
                turn, parent = _after(outer, turn), int(joints[parent, JOINT_IN.parent, row]) - 1
            angles = _angles_of(turn)
            for axis in range(3):
                found[number, JOINT_IN.x + axis, row] = position[axis]
                found[number, JOINT_IN.rotation_x + axis, row] = angles[axis]


KERNEL = Kernel("the studio's joints", _follow, "void(f8[:, :, ::1], f8[:, :, ::1])")
