"""The shapes of a scene's bodies, as the kernel's tables. Sums are exact, and no product goes through BLAS."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .hulls import Hull, hull_of
from .records import CUBE, CYLINDER, FACE_ROWS, HULL, PART, SHAPE, SPHERE
from .vectors import Quaternion, Vector, axes_of

Floats: TypeAlias = NDArray[np.float64]

# At size 1: the volume, and the variance along each axis.
_SOLIDS = {
    "cube": (CUBE, 1.0, (1 / 12, 1 / 12, 1 / 12)),
    "sphere": (SPHERE, math.pi / 6, (1 / 20, 1 / 20, 1 / 20)),
    "cylinder": (CYLINDER, math.pi / 4, (1 / 16, 1 / 16, 1 / 12)),
}


class Part(NamedTuple):
    """One convex piece of a shape, in the shape's own axes."""

    solid: str | NDArray[np.floating[Any]]  # "cube", "sphere", "cylinder" about z, or a mesh's vertices.
    size: Vector = (1.0, 1.0, 1.0)  # Whole sides and diameters, or factors on the vertices.
    position: Vector = (0.0, 0.0, 0.0)
    quaternion: Quaternion = (1.0, 0.0, 0.0, 0.0)


class _Mass(NamedTuple):
    volume: float
    centre: Floats
    spread: Floats


class Shapes:
    """Each shape is a rigid group of one or more parts. Where parts overlap, the volume counts twice.

    In a `flat` world parts turn only about z, and collide as their outlines seen from above.
    """

    def __init__(self, shapes: Sequence[Sequence[Part]], flat: bool = False) -> None:
        self.is_flat = flat
        self.most_parts = max(map(len, shapes))
        self.shapes, self.parts = np.zeros(len(shapes), SHAPE), np.zeros(sum(map(len, shapes)), PART)
        self.hulls: Floats = np.zeros((0, 3))
        first = 0
        for record, parts in zip(self.shapes, shapes, strict=True):
            record["first_part"], record["parts"] = first, len(parts)
            masses = [self._add(self.parts[first + number], part) for number, part in enumerate(parts)]
            record["volume"], record["centre"], record["spread"] = _joined(masses)
            first += len(parts)

    def _add(self, record: np.void, part: Part) -> _Mass:
        size, axes = np.array(part.size, np.float64), np.array(axes_of(part.quaternion), np.float64)
        if isinstance(part.solid, str):
            solid, volume, variances = _SOLIDS[part.solid]
            mass, middle = _Mass(volume, np.zeros(3), np.diag(variances)), np.zeros(3)
            record["solid"], record["half"] = SPHERE if self.is_flat and solid == CYLINDER else solid, size / 2
        else:
            hull = hull_of(np.asarray(part.solid, np.float64))
            mass = _mass_of(hull)
            middle = self._add_hull(record, _prism(hull) if self.is_flat else hull)
            record["solid"], record["half"] = HULL, size
        to_shape = size[:, None] * axes
        record["own_centre"] = part.position + _times(middle[None], to_shape)[0]
        record["own_axes"], record["is_turned"] = axes, part.quaternion[1:] != (0, 0, 0)
        return _Mass(
            mass.volume * math.prod(part.size),
            part.position + _times(mass.centre[None], to_shape)[0],
            _times(to_shape.T, _times(mass.spread, to_shape)),
        )

    def _add_hull(self, record: np.void, hull: Hull) -> Floats:
        """Its vertices are kept relative to a point inside it, which this returns."""
        middle = _mass_of(hull).centre
        vertices, faces = hull.vertices - middle, np.zeros((len(hull.faces), FACE_ROWS, 3))
        for rows, (normal, corners) in zip(faces, hull.faces, strict=True):
            rows[0], rows[1], rows[2 : 2 + len(corners)] = normal, len(corners), vertices[corners]
        record["first_vertex"], record["vertices"], record["faces"] = len(self.hulls), len(vertices), len(faces)
        record["thickness"] = _times(faces[:, 0] * faces[:, 2], np.ones((3, 1))).min()
        self.hulls = np.concatenate([self.hulls, vertices, faces.reshape(-1, 3)])
        return middle


def _prism(hull: Hull) -> Hull:
    outline = hull.vertices * (1, 1, 0)
    up = np.array([0, 0, np.ptp(outline, axis=0).max() / 2])
    return hull_of(np.concatenate([outline - up, outline + up]))


def _times(a: Floats, b: Floats) -> Floats:
    product: Floats = a[:, :1] * b[0] + a[:, 1:2] * b[1] + a[:, 2:] * b[2]
    return product


def _outer(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None, :]


def _total(rows: Floats) -> Floats:
    return np.apply_along_axis(math.fsum, 0, rows)


def _joined(masses: Sequence[_Mass]) -> _Mass:
    if len(masses) == 1:
        return masses[0]
    volumes, centres, spreads = (np.array(column) for column in zip(*masses, strict=True))
    volume = math.fsum(volumes)
    centre = _total(volumes[:, None] * centres) / volume
    return _Mass(volume, centre, _total(volumes[:, None, None] * (spreads + _outer(centres - centre))) / volume)


def _mass_of(hull: Hull) -> _Mass:
    """From the tetrahedra between the triangles and one vertex."""
    apex = hull.vertices[0]
    a, b, c = (hull.vertices[hull.triangles[:, corner]] - apex for corner in range(3))
    volumes = _times(a * np.cross(b, c), np.ones((3, 1)))[:, 0] / 6
    middles = (a + b + c) / 4
    spreads = (_outer(middles) + _outer(a - middles) + _outer(b - middles) + _outer(c - middles)) / 20
    return _joined([_Mass(*own) for own in zip(volumes, middles + apex, spreads, strict=True)])
