"""Cut polygons into triangles. A fan would fill in a concave polygon's notches."""

import numpy as np
from numpy.typing import NDArray

from ..portable import Floats


def triangulated(vertices: Floats, polygons: NDArray[np.int64]) -> NDArray[np.int64]:
    """Cut polygons, (n, corners), into triangles, (n * (corners - 2), 3), which keep their order and winding."""
    count, corners = polygons.shape
    if corners == 3:
        return polygons
    points = _flattened(vertices[polygons])
    fan = np.array([(0, corner, corner + 1) for corner in range(1, corners - 1)])
    cuts = np.tile(fan, (count, 1, 1))
    folded = (_turn(points[:, :1], points[:, 1:-1], points[:, 2:]) < 0).any(axis=1)
    if folded.any():
        cuts[folded] = _clip_ears(points[folded])
    return np.take_along_axis(polygons, cuts.reshape(count, -1), axis=1).reshape(-1, 3)


def with_twins_aligned(vertices: Floats, groups: list[NDArray[np.int64]]) -> list[NDArray[np.int64]]:
    """Start polygons that have the same corners at the same one, or a bent face and its back would be cut crosswise."""
    if all(polygons.shape[1] == 3 for polygons in groups):
        return groups
    x, y, z = (vertices + 0.0).view(np.uint64).T
    marks = (x ^ x >> 29) * 0x9E3779B97F4A7C15 + (y ^ y >> 31) * 0xBF58476D1CE4E5B9 + (z ^ z >> 27) * 0x94D049BB133111EB
    marks = (marks ^ marks >> 32) * 0xD6E8FEB86659FD93
    keys = [marks[polygons].sum(axis=1) for polygons in groups]
    _, kinds, counts = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
    aligned = []
    for polygons, is_twin in zip(groups, np.split(counts[kinds] > 1, np.cumsum(list(map(len, keys)))), strict=False):
        corners = polygons.shape[1]
        first = marks[polygons].argmin(axis=1) * is_twin * (corners > 3)
        aligned.append(np.take_along_axis(polygons, (first[:, None] + np.arange(corners)) % corners, axis=1))
    return aligned


def _flattened(points: Floats) -> Floats:
    """Each polygon as seen along the axis nearest to its normal, from the side where it runs anticlockwise."""
    points = points - points[:, :1]
    normals = np.cross(points[:, :-1], points[:, 1:]).sum(axis=1)
    axis = np.abs(normals).argmax(axis=1)
    facing = normals[np.arange(len(axis)), axis] > 0
    kept = (axis[:, None] + np.where(facing[:, None], [1, 2], [2, 1])) % 3
    return np.take_along_axis(points, kept[:, None], axis=2)


def _turn(a: Floats, b: Floats, c: Floats) -> Floats:
    """Twice the triangle's area, above 0 if it runs anticlockwise."""
    return (b[..., 0] - a[..., 0]) * (c[..., 1] - a[..., 1]) - (b[..., 1] - a[..., 1]) * (c[..., 0] - a[..., 0])


def _clip_ears(points: Floats) -> NDArray[np.int64]:
    """Each polygon's ring of corners is turned until its second is an ear, which is then cut off."""
    count, corners, _ = points.shape
    rings, cuts = np.tile(np.arange(corners), (count, 1)), []
    simple = np.ones(count, bool)  # One that crosses itself may have no ear. What is left of it becomes a fan.
    for left in range(corners, 2, -1):
        waiting = np.flatnonzero(simple)
        for _ in range(left):
            waiting = waiting[~_starts_with_ear(points[waiting[:, None], rings[waiting]])]
            if not len(waiting):
                break
            rings[waiting] = np.roll(rings[waiting], -1, axis=1)
        simple[waiting] = False
        cuts.append(rings[:, :3].copy())
        rings = np.delete(rings, 1, axis=1)
    return np.stack(cuts, axis=1)


def _starts_with_ear(points: Floats) -> NDArray[np.bool_]:
    a, b, c, others = points[:, :1], points[:, 1:2], points[:, 2:3], points[:, 3:]
    inside = (_turn(a, b, others) >= 0) & (_turn(b, c, others) >= 0) & (_turn(c, a, others) >= 0)
    for corner in a, b, c:  # A polygon with a hole passes twice through some points.
        inside &= (others != corner).any(axis=2)
    is_ear: NDArray[np.bool_] = (_turn(a, b, c)[:, 0] > 0) & ~inside.any(axis=1)
    return is_ear
