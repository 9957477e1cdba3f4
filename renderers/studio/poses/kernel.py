"""The kernel of poses, cameras and motions. It always runs on the CPU, where the inputs are.

A *frame* is an origin and three axes, which are at right angles and of any length. A view has one for the ground, one
for each object, and lastly the camera's, whose first two axes are a pixel long at a depth of 1.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, device, inline

from ...kit.records import record
from ...kit.vectors import Vector, along, dot, scaled, sine_and_cosine, vector_at
from ..drawing.setting import Table, camera_axes, centre_of, focal_length, own_axis, turns_of
from ..inputs import CAMERA_IN, GROUND_IN, OBJECT_IN, SWEEP_IN, THING
from . import MOTION

FRAME = record(axes=9, origin=3, present=1)
Frames: TypeAlias = NDArray[np.float64]
Floats: TypeAlias = NDArray[np.float32]


@inline
def _put(frames: Frames, number: int, column: int, vector: Vector) -> None:
    frames[number, column], frames[number, column + 1], frames[number, column + 2] = vector


@device
def _set_surfaces(table: Table, frames: Frames) -> None:
    """Every angle counts here, also one that the drawing leaves out because no pixel would show it."""
    for number in range(len(frames) - 1):
        frames[number, FRAME.present] = table[THING.ground + number, OBJECT_IN.present] >= 0.5
    sine, cosine = sine_and_cosine(table[THING.sweep, SWEEP_IN.azimuth])
    _put(frames, 0, FRAME.axes, (cosine, sine, 0.0))
    _put(frames, 0, FRAME.axes + 3, (-sine, cosine, 0.0))
    _put(frames, 0, FRAME.axes + 6, (0.0, 0.0, 1.0))
    _put(frames, 0, FRAME.origin, (0.0, 0.0, table[THING.ground, GROUND_IN.z]))
    for number in range(1, len(frames) - 1):
        if frames[number, FRAME.present]:
            thing = THING.ground + number
            turns = turns_of(vector_at(table, thing, OBJECT_IN.rotation_x))
            _put(frames, number, FRAME.origin, centre_of(table, thing, turns))
            for axis in range(3):
                scale = table[thing, OBJECT_IN.scale] * table[thing, OBJECT_IN.scale_x + axis]
                _put(frames, number, FRAME.axes + 3 * axis, scaled(own_axis(axis, turns), scale))


@device
def _set_camera(table: Table, height: int, width: int, frames: Frames, extrinsics: Floats, intrinsics: Floats) -> None:
    camera, axes, focal = len(frames) - 1, camera_axes(table), focal_length(table, height, width)
    eye = vector_at(table, THING.camera, CAMERA_IN.x)
    _put(frames, camera, FRAME.origin, eye)
    for axis in range(3):
        _put(frames, camera, FRAME.axes + 3 * axis, scaled(axes[axis], 1.0 if axis == 2 else 1.0 / focal))
        for column in range(3):
            extrinsics[axis, column] = axes[axis][column] + 0.0  # Adding 0 gives every zero the same sign.
        extrinsics[axis, 3] = 0.0 - dot(axes[axis], eye)
    intrinsics[0, 0], intrinsics[1, 1], intrinsics[0, 2], intrinsics[1, 2] = focal, focal, width / 2.0, height / 2.0
    extrinsics[3, 3] = intrinsics[2, 2] = 1.0


@inline
def _out_of(frames: Frames, number: int, vector: Vector, weight: float) -> Vector:
    """From a frame to the world. The weight is 1 for a point, and 0 for a direction."""
    result = scaled(vector_at(frames, number, FRAME.origin), weight)
    for axis in range(3):
        result = along(result, vector[axis], vector_at(frames, number, FRAME.axes + 3 * axis))
    return result


@inline
def _into(frames: Frames, number: int, vector: Vector, weight: float) -> Vector:
    way = along(vector, -weight, vector_at(frames, number, FRAME.origin))
    x, y = vector_at(frames, number, FRAME.axes), vector_at(frames, number, FRAME.axes + 3)
    z = vector_at(frames, number, FRAME.axes + 6)
    return dot(way, x) / dot(x, x), dot(way, y) / dot(y, y), dot(way, z) / dot(z, z)


@inline
def _has_moved(before: Frames, after: Frames, number: int) -> bool:
    moved = False
    for column in range(FRAME.present):
        moved |= before[number, column] != after[number, column]
    return moved


@device
def _set_motions(before: Frames, after: Frames, motions: Floats) -> None:
    """A motion stays zeros if nothing has moved, so that its flow is exactly 0."""
    camera = len(before) - 1
    has_camera_moved = _has_moved(before, after, camera)
    for number in range(camera):
        is_in_both = before[number, FRAME.present] and after[number, FRAME.present]
        if not (is_in_both and (has_camera_moved or _has_moved(before, after, number))):
            continue
        motions[number, MOTION.moves] = 1.0
        for column in range(4):
            start, weight = (1.0 * (column == 0), 1.0 * (column == 1), 1.0 * (column == 2)), 1.0 * (column == 3)
            own = _into(before, number, _out_of(before, camera, start, weight), weight)
            end = _into(after, camera, _out_of(after, number, own, weight), weight)
            for axis in range(3):
                motions[number, MOTION.x + 4 * axis + column] = end[axis] - start[axis]


@device
def _set_poses(frames: Frames, poses: Floats) -> None:
    for place in range(len(poses)):
        if frames[place + 1, FRAME.present]:
            for column in range(4):  # The origin follows the axes.
                for axis in range(3):
                    poses[place, axis, column] = frames[place + 1, FRAME.axes + 3 * column + axis] + 0.0
            poses[place, 3, 3] = 1.0


def _pose_rows(
    table: Table,
    places: NDArray[np.int64],
    given: NDArray[np.float64],
    has_next: NDArray[np.bool_],
    height: int,
    width: int,
    two_views: Frames,
    poses: Floats,
    extrinsics: Floats,
    intrinsics: Floats,
    motions: Floats,
) -> None:
    """Fill the last four, which start as zeros."""
    for row in range(len(poses)):
        for column in range(len(places)):
            table[places[column, 0], places[column, 1]] = given[column, row]
        frames = two_views[row & 1]
        _set_surfaces(table, frames)
        _set_camera(table, height, width, frames, extrinsics[row], intrinsics[row])
        _set_poses(frames, poses[row])
        if row and has_next[row - 1]:
            _set_motions(two_views[row - 1 & 1], frames, motions[row - 1])


KERNEL = Kernel(
    "the studio's poses",
    _pose_rows,
    "void(f8[:, ::1], i8[:, ::1], f8[:, ::1], b1[::1], i8, i8, f8[:, :, ::1],"
    " f4[:, :, :, ::1], f4[:, :, ::1], f4[:, :, ::1], f4[:, :, ::1])",
)
