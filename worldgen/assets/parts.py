"""What the readers of mesh formats give, and how it becomes one `Mesh`.

The arithmetic is elementwise and the sorts are stable, so the arrays have the same bits on every CPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import portable
from ..errors import WorldgenError
from ..portable import Floats
from . import limits
from .decoded import Mesh
from .materials import Material, mesh_fields, moved
from .polygons import triangulated, with_twins_aligned

_PLAIN = Material()


@dataclass(frozen=True)
class Part:
    """Faces that have one number of corners and one material. The other fields mean what they do in a `Mesh`."""

    vertices: Floats
    faces: NDArray[np.int64]
    normals: Floats | None = None
    colours: Floats | None = None
    uvs: Floats | None = None
    opacities: Floats | None = None
    material: Material = _PLAIN

    def __post_init__(self) -> None:
        for name, values, width in self.columns():
            if values is not None and values.shape != (len(self.vertices), width):
                raise WorldgenError(f"its {name} are incomplete")
        if self.faces.size and not 0 <= self.faces.min() <= self.faces.max() < len(self.vertices):
            raise WorldgenError("a face refers to a vertex that the file does not have")
        limits.at_most(limits.CORNERS, self.faces.shape[1], "corners in one face")

    def columns(self) -> list[tuple[str, Floats | None, int]]:
        widths = {"vertices": 3, "normals": 3, "colours": 3, "uvs": 2, "opacities": 1}
        return [(name, getattr(self, name), width) for name, width in widths.items()]

    def trimmed(self) -> "Part":
        """Drop the vertices that no face uses."""
        used, faces = np.unique(self.faces, return_inverse=True)
        kept: dict[str, Any] = {name: values[used] for name, values, _ in self.columns() if values is not None}
        return replace(self, faces=faces.reshape(self.faces.shape), **kept)


def linear(colours: Floats) -> Floats:
    """Convert sRGB colours to linear ones."""
    colours = np.clip(colours, 0.0, 1.0)
    return np.where(colours <= 0.04045, colours / 12.92, portable.exp(2.4 * portable.log((colours + 0.055) / 1.055)))


def from_top(uvs: Floats) -> Floats:
    """Count texture coordinates from the top row, where OBJ and PLY count from the bottom."""
    return np.column_stack([uvs[:, 0], 1.0 - uvs[:, 1]])


def joined(parts: Sequence[Part]) -> Mesh:
    limits.at_most(limits.TRIANGLES, sum(len(part.faces) * (part.faces.shape[1] - 2) for part in parts), "triangles")
    parts = [part.trimmed() for part in parts if len(part.faces) and part.faces.shape[1] >= 3]
    if not parts:
        raise WorldgenError("it has no faces; points and lines cannot be drawn")
    if all(map(_is_invisible, parts)):
        raise WorldgenError("all of its materials are wholly transparent")
    parts = [_mapped(part) for part in parts]
    vertices = _fitted(np.concatenate([part.vertices for part in parts]))
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
    polygons = with_twins_aligned(vertices, [part.faces + start for part, start in zip(parts, starts, strict=True)])
    pieces = [triangulated(vertices, each) for each in polygons]
    triangles = np.concatenate(pieces)
    a, b, c = (vertices[corner] for corner in triangles.T)
    if not np.cross(b - a, c - a).any():
        raise WorldgenError("none of its faces has any area")
    columns = {"vertices": vertices}
    if (normals := _column(parts, "normals", [0.0, 0.0, 0.0])) is not None:
        columns["normals"] = _of_unit_length(normals)
    if (colours := _column(parts, "colours", [1.0, 1.0, 1.0])) is not None:
        columns["colours"] = np.clip(colours, 0.0, 1.0)
    faintest = [1.0 if part.opacities is None else float(part.opacities.min()) for part in parts]
    fields = mesh_fields([part.material for part in parts], [len(piece) for piece in pieces], faintest)
    if "materials" in fields and (opacities := _column(parts, "opacities", [1.0])) is not None:
        columns["opacities"] = np.clip(opacities, 0.0, 1.0)
    if (uvs := _column(parts, "uvs", [0.0, 0.0])) is not None:  # Without a texture too: a scene may give it one.
        columns["uvs"] = np.clip(uvs, -limits.LARGEST_UV, limits.LARGEST_UV)
    elif fields["textures"]:
        columns["uvs"] = np.zeros((len(vertices), 2))
    fields |= _welded(columns, triangles)
    return Mesh(**fields)


def _is_invisible(part: Part) -> bool:
    cutoff = part.material.cutoff
    return bool(cutoff and part.opacities is not None and part.opacities.max() < max(cutoff, 1e-9))


def _mapped(part: Part) -> Part:
    """Apply the material's transform to the texture coordinates. Without any, there is no place for a texture."""
    if part.uvs is None:
        return replace(part, material=part.material.without_maps())
    return replace(part, uvs=moved(part.uvs, part.material.transform))


def _fitted(vertices: Floats) -> Floats:
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    if not np.isfinite(high - low).all():
        raise WorldgenError("some of its vertices are not finite numbers")
    fitted: Floats = (vertices - low - (high - low) / 2) / ((high - low).max() or 1.0)
    return fitted


def _column(parts: Sequence[Part], name: str, default: list[float]) -> Floats | None:
    """Join one attribute of the parts' vertices, or give None if every vertex has the default."""
    own = [getattr(part, name) for part in parts]
    if all(values is None for values in own):
        return None
    filled = [np.tile(default, (len(p.vertices), 1)) if v is None else v for p, v in zip(parts, own, strict=True)]
    values = np.concatenate(filled)
    values[~np.isfinite(values).all(axis=1)] = default
    return values if (values != default).any() else None


def _of_unit_length(vectors: Floats) -> Floats:
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), np.finfo(float).tiny)
    x, y, z = vectors.T
    unit: Floats = vectors / np.maximum(np.sqrt(x * x + y * y + z * z), 1.0)[:, None]
    return unit


def _welded(columns: dict[str, Floats], triangles: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
    """Merge equal vertices, and number them in the order of their first use, whatever order the reader gave them."""
    singles = {name: values.astype(np.float32) + np.float32(0.0) for name, values in columns.items()}  # No -0.
    keys = np.concatenate([values.T for values in singles.values()])
    order = np.lexsort(keys)
    keys = keys[:, order]
    is_new = np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0))
    group = np.empty(len(order), np.int64)
    group[order] = np.cumsum(is_new) - 1
    corners = triangles.ravel()
    first_uses = np.sort(np.unique(group[corners], return_index=True)[1])
    kept, number = corners[first_uses], np.empty(len(order), np.int32)
    number[group[kept]] = np.arange(len(kept))
    return {"triangles": number[group[triangles]], **{name: values[kept] for name, values in singles.items()}}
