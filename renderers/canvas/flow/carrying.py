"""Carry each pixel of a mask from its thing's frame to the same thing's frame in the next view."""

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, Team, device, inline

from ...kit.teams import member, members, own_rows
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


@device
def _carry_run(before: Row, after: Row, y: int, start: int, end: int, flow: NDArray[np.float32]) -> None:
    is_bent = 0.0 < before[FRAME.shape] == after[FRAME.shape] and _differ(before, after, FRAME.thickness, len(before))
    if not (before[FRAME.present] and after[FRAME.present] and (is_bent or _differ(before, after, 0, FRAME.shape))):
        return
    centre, turn = pair_at(before, FRAME.centre), pair_at(before, FRAME.turn)
    next_centre, next_turn = pair_at(after, FRAME.centre), pair_at(after, FRAME.turn)
    back = turn.conjugate() * (1.0 / squared(turn))
    wider, higher = _stretch(before, after, 0), _stretch(before, after, 1)
    for x in range(start, end):
        pixel = complex(x + 0.5, y + 0.5)
        own = (pixel - centre) * back
        own = bent(own, before, after) if is_bent else complex(own.real * wider, own.imag * higher)
        step = next_centre + next_turn * own - pixel
        flow[2 * x], flow[2 * x + 1] = step.real, step.imag


@device
def _carry_view(
    before: NDArray[np.float64], after: NDArray[np.float64], mask: NDArray[np.uint8], flow: NDArray[np.float32]
) -> None:
    for y in range(member(), len(mask), members()):
        line, highest = mask[y], np.uint8(0)
        for x in range(len(line)):  # This loop runs as SIMD, and spares most lines the next.
            highest = max(highest, line[x])
        start = 0
        while (highest or before[0, FRAME.present]) and start < len(line):
            number, end = np.int64(line[start]), start + 1
            while end < len(line) and line[end] == number:
                end += 1
            if before[number, FRAME.present]:
                _carry_run(before[number], after[number], y, start, end, flow[y])
            start = end


def _carry(
    frames: NDArray[np.float64], has_next: NDArray[np.bool_], masks: NDArray[np.uint8], flows: NDArray[np.float32]
) -> None:
    for row in own_rows(len(masks)):
        if has_next[row]:
            _carry_view(frames[row], frames[row + 1], masks[row], flows[row])


KERNEL = Kernel(
    "the canvas's flow",
    _carry,
    "void(f8[:, :, ::1], b1[::1], u1[:, :, ::1], f4[:, :, ::1])",
    team=Team(32, with_lanes=False),  # Each member takes whole lines.
)
