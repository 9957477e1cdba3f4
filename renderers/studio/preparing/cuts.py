"""Where a triangle is not there: behind a one-sided one, and where its material cuts it or lets light through.

A translucent surface is cut too, at a share of the samples. The pattern repeats with each tile of 4x4, and gives every
pixel the same share.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen.assets.decoded import OPACITY_MAP, Mesh
from worldgen.compiling import device, inline

from ...kit.lanes import Lanes, Plane, constant, gather, repeat, truncated
from ...kit.records import record
from ...kit.vectors import Vector, dot, vector_at
from .mipmaps import SAMPLER, opacities_of, texel_before

ONE_SIDED, CUT_OUT = 1, 2  # The bits of a triangle's value in the section `sides`.
# A triangle's record in the section `cuts`. The first three have a value for each corner. Its picture lies
# `start[0] * _RUN + start[1]` into the mesh's opacities, since one float32 cannot count so far.
CUT = record(u=3, v=3, opacity=3, cutoff=1, start=2, width=1, height=1, sampler=SAMPLER.size)
_RUN = 4096

# Samples at pixels' centres come first, so that the layers show all but the faintest surfaces.
_thresholds = constant(each / 32 for each in (4, 18, 4, 22, 26, 9, 26, 13, 4, 18, 4, 22, 30, 15, 30, 11))


def cuts_of(mesh: Mesh, finest: int) -> tuple[NDArray[np.float32], NDArray[np.float32], list[float]]:
    """Each material's CUT, the opacities that those point to, and each material's mean of them."""
    assert mesh.materials is not None
    planes, records, means = (
        {-1: np.ones((2, 2), np.float32)},
        np.zeros((len(mesh.materials), CUT.size), np.float32),
        [],
    )
    starts, end = {-1: 0}, planes[-1].size
    for row, material in zip(records, mesh.materials, strict=True):
        if (number := int(material["maps"][OPACITY_MAP])) not in planes:
            planes[number], starts[number] = opacities_of(mesh.textures[number], finest), end
            end += planes[number].size
        height, width = planes[number].shape
        row[CUT.cutoff : CUT.sampler] = material["cutoff"], *divmod(starts[number], _RUN), width - 1, height - 1
        row[CUT.sampler :] = 0 if mesh.samplers is None or number < 0 else mesh.samplers[number]
        means.append(int(np.count_nonzero(planes[number] >= 0.5)) / planes[number].size)
    return records, np.concatenate([plane.ravel() for plane in planes.values()]), means


@inline
def _texel(values: Plane, at: int, axis: int, weights: Vector) -> tuple[Lanes, Lanes]:
    coordinate, size = (
        dot(vector_at(values, 0, at + CUT.u + 3 * axis), weights),
        repeat(values[0, at + CUT.width + axis]),
    )
    texel, share = texel_before(coordinate, size, values[0, at + CUT.sampler + axis])
    return texel, truncated(share + 0.5) if values[0, at + CUT.sampler + SAMPLER.sharp] else share


@device
def is_left(values: Plane, cuts: int, opacities: int, triangle: int, weights: Vector) -> Any:
    """The mask of the points, given by their corners' weights, at which a triangle is not cut away."""
    at = cuts + triangle * CUT.size
    (column, right), (row, lower) = _texel(values, at, 0, weights), _texel(values, at, 1, weights)
    start = opacities + int(values[0, at + CUT.start]) * _RUN + int(values[0, at + CUT.start + 1])
    stride = repeat(values[0, at + CUT.width]) + 1.0
    above, below = gather(values, 0, start, row, stride, column), gather(values, 0, start, row + 1.0, stride, column)
    upper = above[0] + (above[1] - above[0]) * right
    opacity = upper + (below[0] + (below[1] - below[0]) * right - upper) * lower
    least = repeat(values[0, at + CUT.cutoff]) if values[0, at + CUT.cutoff] > 0.0 else _thresholds()
    return opacity * dot(vector_at(values, 0, at + CUT.opacity), weights) + 1e-5 >= least
