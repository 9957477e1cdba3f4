"""Arrays as the bytes of files that lose nothing: PNG for pictures of bytes, and NumPy's format for the rest."""

import io
import itertools
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from ..manifest import Array

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {(): 0, (1,): 0, (3,): 2, (4,): 6}  # By a pixel's shape: grey, RGB and RGBA.
_SUB = 1  # PNG's filter that stores each byte less that of the pixel to its left.


def is_layer(array: Array) -> bool:
    """Whether an array has values for each pixel."""
    return array.large and "height" in array.dimensions


def fits_png(array: Array) -> bool:
    pixel = tuple(array.shape[len(array.view_shape) + 2 :])
    return is_layer(array) and array.dtype == "uint8" and pixel in _COLOUR_TYPES


def by_view(array: Array, values: NDArray[Any]) -> NDArray[Any]:
    """A batch's values with one axis for its rows and views."""
    return values.reshape(-1, *array.shape[len(array.view_shape) :])


def view_suffixes(view_shape: Sequence[int], separator: str) -> list[str]:
    """The ends of the names of a row's files, such as _1_07, which sort in the order of the views."""
    axes = ([f"{separator}{place:0{len(str(side - 1))}}" for place in range(side)] for side in view_shape)
    return list(map("".join, itertools.product(*axes)))


def as_pngs(pictures: NDArray[np.uint8]) -> list[bytes]:
    """Encode each picture. Pillow tries every filter on every line and uses zlib, which takes ten times as long."""
    count, height, width, *pixel = pictures.shape
    lines, channels = pictures.reshape(count, height, -1), pixel[0] if pixel else 1
    filtered = np.empty((count, height, 1 + width * channels), np.uint8)
    filtered[..., 0] = _SUB
    filtered[..., 1 : 1 + channels] = lines[..., :channels]
    np.subtract(lines[..., channels:], lines[..., :-channels], out=filtered[..., 1 + channels :])
    start = _SIGNATURE + _chunk(b"IHDR", struct.pack(">IIBB3x", width, height, 8, _COLOUR_TYPES[tuple(pixel)]))
    end = _chunk(b"IEND", b"")
    return [b"".join((start, _chunk(b"IDAT", isal_zlib.compress(one, 1)), end)) for one in filtered]


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = isal_zlib.crc32(content, isal_zlib.crc32(kind))
    return b"".join((len(content).to_bytes(4, "big"), kind, content, checksum.to_bytes(4, "big")))


def as_npys(arrays: NDArray[Any]) -> list[bytes]:
    """Encode each entry of the first axis."""
    np.save(file := io.BytesIO(), first := np.array(arrays[0], order="C"))
    header = file.getvalue()[: file.tell() - first.nbytes]
    return [header + one.tobytes() for one in arrays]
