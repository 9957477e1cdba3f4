"""glTF 2 and GLB, as a viewer shows the default scene before any animation plays.

No library is used. trimesh drops skins, morphs and sparse accessors, rounds colours to bytes, and transforms through
BLAS, which rounds differently from one CPU to the next. The others only wrap the JSON.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import WorldgenError
from ..parts import Part
from .document import Document, Json
from .nodes import Placed, placed_primitives, skinned, transformed
from .surfaces import surface_of

_TRIANGLES, _STRIP = 4, 5


def read_parts(path: Path) -> list[Part]:
    document = Document(path)
    placed = list(placed_primitives(document))
    made: dict[tuple[int, tuple[float, ...]], Part] = {}
    parts = []
    for each in placed:
        if (key := (id(each.primitive), each.weights)) not in made:
            made[key] = _part(document, each)
        matrix = skinned(document, each) if each.joints is not None else each.matrix
        parts.append(transformed(made[key], matrix).trimmed())
    return _with_shells_opened(parts, [document.material_of(each.primitive) for each in placed])


def _part(document: Document, placed: Placed) -> Part:
    primitive = placed.primitive
    material, factor, uv_set = surface_of(document, primitive)
    columns = {}
    for name, field in {"POSITION": "vertices", "NORMAL": "normals", "COLOR_0": "colours", uv_set: "uvs"}.items():
        if name in primitive["attributes"]:
            columns[field] = document.accessor(primitive["attributes"][name]).copy()
            for weight, target in zip(placed.weights, primitive.get("targets", ()), strict=False):
                if weight and name in target:
                    change = document.accessor(target[name])
                    columns[field][:, : change.shape[1]] += weight * change
    count = len(columns["vertices"])
    given, colours = columns.pop("colours", np.ones((count, 3))), np.tile(factor, (count, 1))
    if len(given) != count:
        raise WorldgenError("its colours are incomplete")
    colours[:, : given.shape[1]] *= given
    corners = document.accessor(primitive["indices"]).ravel() if "indices" in primitive else np.arange(count)
    if (mode := primitive.get("mode", _TRIANGLES)) != _TRIANGLES:
        first = np.arange(len(corners) - 2)
        strip = [first + first % 2, first + 1 - first % 2, first + 2]
        corners = corners[np.stack(strip if mode == _STRIP else [0 * first, first + 1, first + 2], axis=1)]
    faces, opacities = corners.astype(np.int64).reshape(-1, 3), colours[:, 3:] if material.cutoff else None
    return Part(faces=faces, colours=colours[:, :3], opacities=opacities, material=material, **columns)


def _with_shells_opened(parts: list[Part], materials: list[Json]) -> list[Part]:
    """Leave out the backs of a one-sided shell that faces inward and holds another part, as a drawn outline does.

    All other backs are drawn. Few files mean their open or flipped surfaces to vanish from the image and the mask.
    """
    ends = np.array([(part.vertices.min(0, initial=np.inf), part.vertices.max(0, initial=-np.inf)) for part in parts])
    for number, (part, material) in enumerate(zip(parts, materials, strict=True)):
        if len(parts) == 1 or material.get("doubleSided") or not len(part.faces):
            continue
        a, b, c = (part.vertices[corner] - ends[number, 0] for corner in part.faces.T)
        low, high = ends[number] + np.array([[-0.01], [0.01]]) * np.ptp(ends[number], axis=0).max()
        if (np.cross(b, c) * a).sum() < 0 and ((ends[:, 0] >= low) & (ends[:, 1] <= high)).all(axis=1).sum() > 1:
            parts[number] = replace(part, material=part.material._replace(one_sided=_is_closed(part)))
    return parts


def _is_closed(part: Part) -> bool:
    """Whether nearly every edge has a face on its other side."""
    starts = np.unique(part.vertices, axis=0, return_inverse=True)[1].ravel()[part.faces]
    ends, count = np.roll(starts, 1, axis=1), len(part.vertices)
    return bool(np.isin(starts * count + ends, ends * count + starts).mean() > 0.9)
