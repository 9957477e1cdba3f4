"""Wavefront OBJ.

No library is used. trimesh misreads files with tabs, comments after data, relative indices in several objects or faces
of several forms, and tinyobjloader reads a damaged number as 0.
"""

from array import array
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import WorldgenError
from ..portable import Floats
from . import limits
from .files import blocks_of, statements
from .mtl import Surface, surfaces_of
from .parts import Part, from_top, linear

_DATA = ("v", "vt", "vn")  # In the order of a corner's indices.
_CREASE = 0.45  # The cosine of the sharpest angle that is smoothed. ShapeNet puts even a face's back in its group.
_MOST_NEIGHBOURS = 64
_NO_SUCH_VERTEX = "a face refers to a vertex that the file does not have"
_CUT_SHORT = "it is cut short in the middle of a line; if it is whole, end its last line"


class _Kind(NamedTuple):
    """What the faces of one part share."""

    material: str | None
    corners: int
    data: tuple[str, ...]  # What each corner has an index of.


class _File:
    def __init__(self, path: Path) -> None:
        self.data = {name: array("d") for name in _DATA}  # Three numbers for each.
        self.colours: dict[int, list[str]] = {}
        self.faces: dict[_Kind, array[int]] = defaultdict(lambda: array("q"))
        self.smoothing: dict[_Kind, array[int]] = defaultdict(lambda: array("q"))  # Each face's group, or 0.
        self.libraries: list[str] = []
        self.last: list[str] = []
        self._material: str | None = None
        self._triangles = self._group = 0
        groups = {"off": 0, "0": 0}
        for self.last in statements(path):
            keyword, *words = self.last
            if keyword == "f":
                self._add_face(words)
            elif keyword in self.data:
                self._add_vertex(keyword, words)
            elif keyword == "usemtl":
                self._material = " ".join(words)
            elif keyword == "s" and words:
                self._group = groups.setdefault(words[0].lower(), len(groups))
            elif keyword == "mtllib" and words:
                several = all(word.lower().endswith(".mtl") for word in words)  # Or else one name has spaces.
                self.libraries += words if several else [" ".join(words)]
            elif keyword == "surf":
                raise WorldgenError("it has free-form surfaces, which cannot be drawn; export them as polygons")

    def _add_vertex(self, keyword: str, words: list[str]) -> None:
        if keyword == "vt" and words:
            words = [*words, "0", "0"]
        if len(words) < 3:
            raise WorldgenError("its vertices are incomplete")
        if keyword == "v" and len(words) >= 6:
            self.colours[len(self.data["v"]) // 3] = words[3:6]
        self.data[keyword].extend(map(float, words[:3]))

    def _add_face(self, words: list[str]) -> None:
        if len(words) < 3:
            return
        line, first = " ".join(words), words[0].split("/")
        data = _DATA[:1] if len(first) == 1 else tuple(name for name, each in zip(_DATA, first, strict=False) if each)
        indices = list(map(int, line.replace("/", " ").split()))
        if len(indices) != len(data) * len(words):  # Only some corners have more than a position.
            data, indices = _DATA[:1], [int(word.partition("/")[0]) for word in words]
        if 0 in indices:
            raise WorldgenError("a face has the index 0, but OBJ counts from 1")
        if "-" in line:  # Such an index counts back from the face's own line.
            counts = [len(self.data[name]) // 3 for name in data] * len(words)
            indices = [index if index > 0 else count + 1 + index for index, count in zip(indices, counts, strict=True)]
        self.faces[kind := _Kind(self._material, len(words), data)].extend(indices)
        self.smoothing[kind].append(self._group)
        self.last_kind, self._triangles = kind, self._triangles + len(words) - 2
        if self._triangles > limits.TRIANGLES or len(self.faces) > limits.PARTS:
            limits.at_most(limits.TRIANGLES, self._triangles, "triangles")
            limits.at_most(limits.PARTS, len(self.faces), "parts")

    def table(self, name: str) -> Floats:
        return np.frombuffer(self.data[name]).reshape(-1, 3)

    def indices(self, kind: _Kind, name: str = "v") -> NDArray[np.int64]:
        """Those of one kind of data, as (faces, corners), from 0."""
        found = np.frombuffer(self.faces[kind], np.int64).reshape(-1, kind.corners, len(kind.data))
        found = found[..., kind.data.index(name)] - 1
        if not 0 <= found.min() <= found.max() < len(self.data[name]) // 3:
            raise WorldgenError(_NO_SUCH_VERTEX)
        return found


def read_parts(path: Path) -> list[Part]:
    faces, vertices, block = 0, 0, ""
    for block in blocks_of(path):
        faces, vertices = faces + block.count("\nf "), vertices + block.count("\nv ")
        limits.at_most(limits.TRIANGLES, faces, "triangles")
        limits.at_most(limits.VERTICES, vertices, "vertices")
    if not (file := _File(path)).faces:
        return []
    if _is_cut_short(file, block.rpartition("\n")[2].split()[:1] == file.last[:1]):
        raise WorldgenError(_CUT_SHORT)
    surfaces = surfaces_of(path, file.libraries, [kind.material for kind in file.faces])
    colours = np.full((len(file.table("v")), 3), np.nan)
    if file.colours:
        given = np.array(list(file.colours.values()), np.float64)
        colours[list(file.colours)] = linear(given / 255.0 if given.max() > 1.5 else given)
    smooth = _smooth_normals(file)
    return [_part(file, kind, surfaces[kind.material], colours, smooth.get(kind)) for kind in file.faces]


def _is_cut_short(file: _File, is_unended: bool) -> bool:
    """OBJ has no end marker, and whole files often lack their last line end. So a cut is told by what it leaves."""
    keyword, *words = file.last
    if keyword != "f":
        return is_unended and keyword in _DATA
    is_broken = len(words) < 3 or len({tuple(map(bool, word.split("/"))) for word in words}) > 1
    if not (is_unended or is_broken):
        return False
    faces = [file.indices(kind) for kind in file.faces]
    count, last = len(file.table("v")), file.indices(file.last_kind)[-1]
    edges, uses = np.unique(np.concatenate([_edges(each, count) for each in faces]), return_counts=True)
    open_edges = edges[uses % 2 == 1]
    if is_broken:
        return is_unended or len(open_edges) > 0
    if len(np.unique(np.concatenate([each.ravel() for each in faces]))) < count and len(open_edges):
        return True
    # The face may lack its last corner, or digits of that, if another vertex would then close the surface beside it.
    ends = np.stack(np.divmod(np.setdiff1d(open_edges, _edges(last[None], count)), count), axis=1)
    first, before, final = (set(ends[(ends == corner).any(axis=1)].ravel()) for corner in last[[0, -2, -1]])
    has_fewer = sum(len(each) for each in faces if each.shape[1] <= len(last)) == 1 < len(faces)
    longer = {each for each in (first | before) - set(last) if str(each + 1).startswith(words[-1].partition("/")[0])}
    is_loose = np.isin(_edges(last[None], count)[-2:], open_edges)
    return bool((has_fewer and is_loose[1] and first | final) or (longer and is_loose.all() and words[-1].isdigit()))


def _edges(faces: NDArray[np.int64], vertices: int) -> NDArray[np.int64]:
    following = np.roll(faces, -1, axis=1)
    return np.ravel(np.minimum(faces, following) * vertices + np.maximum(faces, following))


def _smooth_normals(file: _File) -> dict[_Kind, Floats]:
    """For faces without normals: at each corner, the sum of those of like faces there in the same smoothing group."""
    kinds = [kind for kind in file.faces if "vn" not in kind.data and any(file.smoothing[kind])]
    keys, normals, points = [], [], file.table("v")
    for kind in kinds:
        faces, groups = file.indices(kind), np.array(file.smoothing[kind])[:, None]
        sides = points[faces] - points[faces[:, :1]]
        normals.append((np.cross(sides[:, :-1], sides[:, 1:]).sum(axis=1) * (groups > 0)).repeat(kind.corners, axis=0))
        keys.append((groups * len(points) + faces).ravel())
    if not kinds:
        return {}
    order = np.argsort(places := np.concatenate(keys), kind="stable")
    own, sums, first = np.concatenate(normals), np.concatenate(normals), np.arange(len(places))
    for step in range(1, _MOST_NEIGHBOURS):  # Pair each corner with those that follow it at its vertex.
        first = first[first + step < len(places)]
        first = first[places[order[first]] == places[order[first + step]]]
        a, b = order[first], order[first + step]
        product = (own[a] * own[b]).sum(axis=1)
        like = product > _CREASE * np.sqrt(np.square(own[a]).sum(axis=1) * np.square(own[b]).sum(axis=1))
        sums[a[like]] += own[b[like]]
        sums[b[like]] += own[a[like]]
    return dict(zip(kinds, np.split(sums, np.cumsum([len(each) for each in keys])[:-1]), strict=True))


def _part(file: _File, kind: _Kind, surface: Surface, colours: Floats, normals: Floats | None) -> Part:
    faces = file.indices(kind)
    present = [name for name in kind.data[1:] if file.data[name]]  # Some programs index what they did not write.
    if present or normals is not None:  # Each corner needs a vertex of its own.
        used, faces = faces.ravel(), np.arange(faces.size).reshape(faces.shape)
    else:
        used, faces = np.unique(faces, return_inverse=True)
    own = {name: file.table(name)[file.indices(kind, name).ravel()] for name in present}
    plain = (1.0, 1.0, 1.0) if surface.material.colour_map and "vt" in own else surface.colour
    return Part(
        file.table("v")[used],
        faces,
        own.get("vn", normals),
        np.where(np.isnan(colours[used]), plain, colours[used]),
        from_top(own["vt"]) if "vt" in own else None,
        np.full((len(used), 1), surface.opacity),
        surface.material,
    )
