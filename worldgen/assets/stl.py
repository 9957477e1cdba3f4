"""STL, which trimesh parses. It has bare triangles, to which some programs add a colour."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from trimesh.exchange.stl import load_stl_ascii, load_stl_binary

from ..errors import WorldgenError
from ..portable import Floats
from . import limits
from .files import blocks_of
from .parts import Part, linear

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
    colours = _colours(header, loaded["face_attributes"]["stl"]) if "face_attributes" in loaded else None
    return [
        Part(each["vertices"].astype(np.float64), each["faces"].astype(np.int64), colours=colours) for each in solids
    ]


def _colours(header: bytes, attributes: NDArray[Any]) -> Floats | None:
    """Each corner's colour, from five bits a channel. Materialise has one convention, and VisCAM its opposite."""
    channels, is_flagged = (attributes[:, None] >> np.array([0, 5, 10]) & 31) / 31, attributes[:, None] >= 2**15
    if len(usual := header[:80].partition(b"COLOR=")[2]) >= 3:
        colours = np.where(is_flagged | (not attributes.any()), np.array(list(usual[:3])) / 255, channels)
    elif is_flagged.any():
        colours = np.where(is_flagged, channels[:, ::-1], 1.0)
    else:
        return None
    return linear(colours).repeat(3, axis=0)


def _text(path: Path) -> str:
    count = 0
    for block in blocks_of(path):
        count += block.lower().count("endloop")
        limits.at_most(limits.TRIANGLES, count, "triangles")
    text = "".join(blocks_of(path)).strip().lower()
    if not text.startswith("solid") or not text.rpartition("\n")[2].lstrip().startswith("endsolid"):
        raise WorldgenError("it is cut short, or is not an STL file")
    return text
