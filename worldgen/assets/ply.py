"""PLY, with the properties that scanners, MeshLab and Blender write."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import WorldgenError
from . import limits
from .files import optional
from .materials import Material, Texture
from .parts import Part, from_top, linear
from .ply_elements import Element, read_elements

_HEADER = re.compile(rb"\s*ply\s.*?^end_header[ \t]*\r?\n", re.DOTALL | re.MULTILINE | re.IGNORECASE)
_HEADER_BYTES = 2**20
_COLOURS = ("red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
_UVS = ("s t", "u v", "texture_u texture_v", "texture_s texture_t")


def read_parts(path: Path) -> list[Part]:
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
        if not (header := _HEADER.match(start, len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)):
            raise WorldgenError("it does not start with a whole PLY header")
        counts = {name: int(count) for name, count in re.findall(rb"(?m)^\s*element\s+(\w+)\s+(\d+)", header[0])}
        limits.at_most(limits.TRIANGLES, counts.get(b"face", 0), "triangles")
        limits.at_most(limits.VERTICES, counts.get(b"vertex", 0), "vertices")
        if not (counts.get(b"face") or counts.get(b"tristrips")) or not counts.get(b"vertex"):
            return []
        file.seek(header.end())
        elements = read_elements(header[0], file.read())
    if "multi_texture_face" in elements:
        raise WorldgenError("its textures are placed by 'multi_texture_face', which cannot be read; export it as OBJ")
    vertex = {name: np.concatenate([each[name] for each in elements["vertex"]]) for name in elements["vertex"][0]}
    tables = {"vertices": _table(vertex, "x y z"), "normals": _table(vertex, "nx ny nz"), "uvs": _table(vertex, *_UVS)}
    columns = {name: table.astype(np.float64) for name, table in tables.items() if table is not None}
    faces = [*elements.get("face", ()), *map(_unstripped, elements.get("tristrips", ()))]
    for element, colours in zip([columns, *faces], [*_colours([vertex]), *_colours(faces)], strict=True):
        if colours is not None:
            element["colours"] = colours
    names = re.findall(rb"(?im)^\s*comment\s+TextureFile\s+(.*\S)", header[0])
    textures = [optional(path, os.fsdecode(name), is_picture=True) for name in names]
    return [part for face in faces for part in _parts(columns, face, textures)]


def _table(element: Element, *spellings: str) -> NDArray[Any] | None:
    for names in map(str.split, spellings):
        if element.keys() >= set(names):
            return np.column_stack([element[name] for name in names])
    return None


def _colours(groups: list[Element]) -> list[NDArray[Any] | None]:
    tables = [_table(group, *_COLOURS) for group in groups]
    most = max((table.max() for table in tables if table is not None), default=0)
    are_whole = any(table.dtype.kind != "f" for table in tables if table is not None)
    white = 65535.0 if most > 255 else 255.0 if are_whole or most > 1.5 else 1.0
    return [None if table is None else linear(table.astype(np.float64) / white) for table in tables]


def _varies(colours: NDArray[Any]) -> bool:
    """MeshLab writes one grey for all vertices or all faces, if the colours are on the others."""
    return bool((colours != colours[0]).any())


def _polygons(face: Element) -> NDArray[np.int64]:
    return face["vertex_indices" if "vertex_indices" in face else "vertex_index"].astype(np.int64)


def _unstripped(strips: Element) -> Element:
    """Cut strips into triangles. An index of -1 starts a new strip."""
    corners = np.pad(_polygons(strips), ((0, 0), (1, 0)), constant_values=-1).ravel()
    places = np.arange(len(corners))
    first, odd = places[:-2], (places - np.maximum.accumulate(np.where(corners < 0, places, 0)) - 1)[:-2] % 2
    triangles = corners[np.column_stack([first + odd, first + 1 - odd, first + 2])]
    return {"vertex_indices": triangles[(triangles >= 0).all(axis=1)]}


def _parts(columns: dict[str, Any], face: Element, textures: list[Path | None]) -> Iterator[Part]:
    polygons = _polygons(face)
    numbers = face.get("texnumber", np.zeros(len(polygons))).astype(np.int64)
    limits.at_most(limits.PARTS // 100, len(found := np.unique(numbers)), "kinds of face")
    for number in found:
        rows = np.flatnonzero(numbers == number)
        faces, own = polygons[rows], dict(columns)
        texture = textures[number] if 0 <= number < len(textures) else None
        on_corners = "texcoord" in face and face["texcoord"].shape[1] > 0
        on_faces = "colours" in face and (
            "colours" not in own or (_varies(face["colours"]) and not _varies(own["colours"]))
        )
        if on_faces or on_corners:  # Each corner needs a vertex of its own.
            checked = Part(faces=faces, **own).faces.ravel()
            own = {name: column[checked] for name, column in own.items()}
            faces = np.arange(faces.size).reshape(faces.shape)
            if on_faces:
                own["colours"] = face["colours"][rows].repeat(len(faces[0]), axis=0)
            if on_corners:
                own["uvs"] = face["texcoord"][rows].astype(np.float64).reshape(-1, 2)
        if "uvs" in own:
            own["uvs"] = from_top(own["uvs"])
        yield Part(faces=faces, material=Material(colour_map=Texture(texture) if texture else None), **own).trimmed()
