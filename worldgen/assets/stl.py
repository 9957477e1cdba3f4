"""STL, which has bare triangles."""

import io
from pathlib import Path

import numpy as np
from trimesh.exchange.stl import load_stl_ascii, load_stl_binary

from ..errors import WorldgenError
from . import limits
from .files import blocks_of
from .parts import Part

_HEADER_BYTES, _TRIANGLE_BYTES = 84, 50


def read_parts(path: Path) -> list[Part]:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        count = int.from_bytes(header[-4:], "little")
        size = _HEADER_BYTES + count * _TRIANGLE_BYTES
        if 0 <= path.stat().st_size - size < _TRIANGLE_BYTES:  # Some programs pad it. Its first word may be "solid".
            limits.at_most(limits.TRIANGLES, count, "triangles")
            loaded = load_stl_binary(io.BytesIO(header + file.read(size - _HEADER_BYTES)))
        else:
            loaded = load_stl_ascii(io.StringIO(_text(path)))
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return [Part(solid["vertices"].astype(np.float64), solid["faces"].astype(np.int64)) for solid in solids]


def _text(path: Path) -> str:
    count = 0
    for block in blocks_of(path):
        count += block.lower().count("endloop")
        limits.at_most(limits.TRIANGLES, count, "triangles")
    text = "".join(blocks_of(path)).strip().lower()
    if not text.startswith("solid") or not text.rpartition("\n")[2].lstrip().startswith("endsolid"):
        raise WorldgenError("it is cut short, or is not an STL file")
    return text
