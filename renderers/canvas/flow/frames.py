"""A thing's *frame* says where it lies in one view. This kernel always runs on the CPU, where the inputs are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, device

from ...kit.records import record
from ..atlas import Atlas
from ..drawing.outlines import Pose, Row
from ..drawing.placing import background_in, object_in, view_of
from ..drawing.stamps import picture_of, size_of
from ..inputs import BACKGROUND, CANVAS, OBJECT, SHAPE

# As complex numbers, a pixel is `centre + turn * own`. A shape without points has `sides`, and 0 as its `shape`. One
# with points has those after the record, and its `sides` are 0.
FRAME = record(present=1, centre=2, turn=2, sides=2, shape=1, thickness=1, points=1)


@device
def _set(frame: Row, place: tuple[float, float, Pose], zoom: float) -> None:
    x, y, pose = place
    frame[FRAME.present], frame[FRAME.centre], frame[FRAME.centre + 1] = 1.0, x, y
    frame[FRAME.turn], frame[FRAME.turn + 1] = zoom * pose.scale * pose.cosine, -zoom * pose.scale * pose.sine
    frame[FRAME.sides], frame[FRAME.sides + 1] = pose.width / zoom, pose.height / zoom


@device
def _set_frames(table: NDArray[np.float64], atlas: Atlas, width: int, height: int, frames: NDArray[np.float64]) -> None:
    canvas = table[0]
    if canvas[CANVAS.background] >= BACKGROUND.size:
        asset = int(canvas[CANVAS.background]) - BACKGROUND.size
        columns, rows = size_of(atlas, picture_of(atlas, asset, canvas[CANVAS.background_index]))
        _set(frames[0], background_in(width, height, canvas, columns, rows), 1.0)
    view = view_of(canvas, width, height)
    for number in range(1, len(table)):
        thing, frame = table[number], frames[number]
        if thing[OBJECT.present] < 0.5:
            continue
        _set(frame, object_in(view, table, number), view.zoom)
        if SHAPE.polygon <= thing[OBJECT.shape] <= SHAPE.curve:
            frame[FRAME.sides] = frame[FRAME.sides + 1] = 0.0
            frame[FRAME.shape], frame[FRAME.thickness] = thing[OBJECT.shape], thing[OBJECT.thickness]
            frame[FRAME.points] = thing[OBJECT.points]
            for column in range(2 * int(thing[OBJECT.points])):
                frame[FRAME.size + column] = thing[OBJECT.x1 + column]


def _find_frames(
    table: NDArray[np.float64],
    places: NDArray[np.int64],
    given: NDArray[np.float64],
    atlas_arrays: tuple[Any, Any, Any, Any],
    width: int,
    height: int,
    frames: NDArray[np.float64],
) -> None:
    """Fill the frames, which start as zeros. The first of each view is that of a background picture."""
    atlas = Atlas(*atlas_arrays)
    for row in range(len(frames)):
        for place in range(len(places)):
            table[places[place, 1], places[place, 2]] = given[places[place, 0], row]
        _set_frames(table, atlas, width, height, frames[row])


KERNEL = Kernel(
    "the canvas's frames",
    _find_frames,
    "void(f8[:, ::1], i8[:, ::1], f8[:, ::1], Tuple((f4[:, ::1], i8[:, ::1], i8[::1], i8[::1])), i8, i8,"
    " f8[:, :, ::1])",
)
