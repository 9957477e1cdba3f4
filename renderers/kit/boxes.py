"""The layers `boxes` and `visible`: the bounds and the number of each object's pixels in the layer `mask`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, Team
from worldgen.devices import Array, Device

from .teams import member, members, team, teams

_TEAM = Team(32, with_lanes=False)  # Each member takes whole images.
_UNWANTED = {"boxes": np.zeros((0, 0, 4), np.int32), "visible": np.zeros((0, 0), np.int32)}


def _enclose(masks: NDArray[np.uint8], boxes: NDArray[np.int32], counts: NDArray[np.int32]) -> None:
    """One that is not wanted has no objects."""
    for row in range(team() * members() + member(), len(masks), teams() * members()):
        for y in range(masks.shape[1]):
            line, highest = masks[row, y], np.uint8(0)
            for x in range(len(line)):  # This loop runs as SIMD, and spares most lines the next.
                highest = max(highest, line[x])
            start = 0
            while highest and start < len(line):
                number, end = np.int64(line[start]), start + 1
                while end < len(line) and line[end] == number:
                    end += 1
                if 0 < number <= boxes.shape[1]:
                    box = boxes[row, number - 1]
                    if box[3] == 0:
                        box[0], box[1] = start, y
                    box[0], box[2], box[3] = min(box[0], start), max(box[2], end), y + 1
                if 0 < number <= counts.shape[1]:
                    counts[row, number - 1] += end - start
                start = end


KERNEL = Kernel("the layer boxes", _enclose, "void(u1[:, :, ::1], i4[:, :, ::1], i4[:, ::1])", team=_TEAM)


@contextmanager
def filling_boxes(on: Device, out: Mapping[str, Array]) -> Iterator[Mapping[str, Array]]:
    """Yields the per-pixel outputs to draw, and then fills any `boxes` and `visible` from their mask.

    If `out` has either and no mask, the outputs gain a mask of zeros. Box i is that of the mask's number i + 1. Right
    and bottom are exclusive, and the box of an object without pixels stays as it starts, zeros.
    """
    if "boxes" not in out and "visible" not in out:
        yield out
        return
    per_pixel = {key: array for key, array in out.items() if key not in _UNWANTED}
    if "mask" not in per_pixel:
        per_pixel["mask"] = on.zeros(out["image"].shape[:3], np.uint8)
    yield per_pixel
    arguments = per_pixel["mask"], *(out.get(key, unwanted) for key, unwanted in _UNWANTED.items())
    on.run(KERNEL, -(-len(out["image"]) // _TEAM.members), arguments)
