"""Carry each pixel of a mask from its thing's frame to the same thing's frame in the next view."""

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, Team, device, inline

from ...kit.teams import member, members, own_rows
from ..drawing.coverage import Window, clamped
from ..drawing.outlines import Row
from .bending import bent, pair_at, squared
from .frames import FRAME


@inline
def _differ(before: Row, after: Row, start: int, end: int) -> bool:
    differ = False
    for column in range(start, end):
        differ |= before[column] != after[column]
    return differ


@inline
def _stretch(before: Row, after: Row, axis: int) -> float:
    side = FRAME.sides + axis
    return float(after[side] / before[side]) if before[side] and not after[FRAME.shape] else 1.0


@inline
def _window(frame: Row, width: int, height: int) -> Window:
    """Pixels among which are all of the thing's own. A heart reaches a little beyond half its height."""
    across, down = 0.52 * frame[FRAME.sides], 0.52 * frame[FRAME.sides + 1]
    for column in range(FRAME.size, FRAME.size + 2 * int(frame[FRAME.points]), 2):
        across = max(across, abs(frame[column]) + 0.5 * frame[FRAME.thickness])
        down = max(down, abs(frame[column + 1]) + 0.5 * frame[FRAME.thickness])
    cosine, sine = abs(frame[FRAME.turn]), abs(frame[FRAME.turn + 1])
    x, y = frame[FRAME.centre], frame[FRAME.centre + 1]
    across, down = cosine * across + sine * down + 1.0, sine * across + cosine * down + 1.0
    return Window(
        int(clamped(x - across, 0.0, float(width))),
        int(clamped(y - down, 0.0, float(height))),
        int(clamped(x + across + 1.0, 0.0, float(width))),
        int(clamped(y + down + 1.0, 0.0, float(height))),
    )


@device
def _carry_thing(before: Row, after: Row, number: int, mask: NDArray[np.uint8], flow: NDArray[np.float32]) -> None:
    is_bent = 0.0 < before[FRAME.shape] == after[FRAME.shape] and _differ(before, after, FRAME.thickness, len(before))
    if not (is_bent or _differ(before, after, 0, FRAME.shape)):
        return
    centre, turn = pair_at(before, FRAME.centre), pair_at(before, FRAME.turn)
    next_centre, next_turn = pair_at(after, FRAME.centre), pair_at(after, FRAME.turn)
    back, window = turn.conjugate() * (1.0 / squared(turn)), _window(before, mask.shape[1], len(mask))
    wider, higher = _stretch(before, after, 0), _stretch(before, after, 1)
    for y in range(window.top + member(), window.bottom, members()):
        for x in range(window.left, window.right):
            if mask[y, x] == number:
                pixel = complex(x + 0.5, y + 0.5)
                own = (pixel - centre) * back
                own = bent(own, before, after) if is_bent else complex(own.real * wider, own.imag * higher)
                step = next_centre + next_turn * own - pixel
                flow[y, 2 * x], flow[y, 2 * x + 1] = step.real, step.imag


@device
def _carry_views(
    frames: NDArray[np.float64], has_next: NDArray[np.bool_], masks: NDArray[np.uint8], flows: NDArray[np.float32]
) -> None:
    """A device function, unlike the kernel, does not count references to the arrays that it slices."""
    for row in own_rows(len(masks)):
        for number in range(frames.shape[1] if has_next[row] else 0):
            if frames[row, number, FRAME.present] and frames[row + 1, number, FRAME.present]:
                _carry_thing(frames[row, number], frames[row + 1, number], number, masks[row], flows[row])


def _carry(
    frames: NDArray[np.float64], has_next: NDArray[np.bool_], masks: NDArray[np.uint8], flows: NDArray[np.float32]
) -> None:
    _carry_views(frames, has_next, masks, flows)


KERNEL = Kernel(
    "the canvas's flow",
    _carry,
    "void(f8[:, :, ::1], b1[::1], u1[:, :, ::1], f4[:, :, ::1])",
    team=Team(32, with_lanes=False),  # Each member takes whole lines.
)
