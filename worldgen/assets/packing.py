"""An asset as bytes, for stores and for its hash.

The *plain form* is one line of JSON with each array's name and shape, and then the arrays' little-endian bytes in that
order. A digest is its SHA-256, and a packed asset is the plain form in one Zstandard frame. Stores hold both for good.
A collection has a form of its own, in `collections.packing`, unless it is a bare `Folder`.
"""

import hashlib
import io
import json
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, cast

import numpy as np
import zstandard
from numpy.typing import NDArray

from ..errors import WorldgenError
from . import limits
from .decoded import MATERIAL, MIRRORED, Asset, Collection, Folder, Mesh, Picture

# From a digest to that asset, packed. If it is not to be had, a WorldgenError says why.
PackedAssets: TypeAlias = Callable[[str], bytes]

_MESH_TYPES: dict[str, Any] = {
    "vertices": "<f4",
    "triangles": "<i4",
    "normals": "<f4",
    "colours": "<f4",
    "uvs": "<f4",
    "triangle_textures": "<i4",
    "samplers": "<i4",
    "opacities": "<f4",
    "materials": MATERIAL,
    "triangle_materials": "<i4",
}
_TYPES = {**_MESH_TYPES, "texture": "u1", "pixels": "u1", "picture": "u1"}
_HEADER_BYTES = 40 * limits.PARTS
_MOST_BYTES = 4 * (12 * limits.VERTICES + 5 * limits.TRIANGLES + limits.TEXTURE_PIXELS)


def digest(asset: Asset) -> str:
    if isinstance(asset, Collection) and asset.hashes:
        return hashlib.sha256(_collections().listing_of(asset)).hexdigest()
    total = hashlib.sha256()
    for piece in _plain_form(asset):
        total.update(piece)
    return total.hexdigest()


def pack(asset: Asset) -> bytes:
    if isinstance(asset, Collection) and asset.hashes:
        return bytes(_collections().pack(asset))
    compressor = zstandard.ZstdCompressor(write_checksum=True).compressobj()
    return b"".join([*map(compressor.compress, _plain_form(asset)), compressor.flush()])


def unpack(packed: bytes, expected_digest: str | None = None) -> Asset:
    """Unpack an asset. Whatever the bytes, it keeps every promise of its class, so a kernel can index it unchecked."""
    asset = _unpacked(packed)
    if expected_digest and digest(asset) != expected_digest:
        raise WorldgenError("the asset is damaged: it does not match its hash")
    return asset


def none_packed(digest: str) -> bytes:
    raise WorldgenError("the asset is missing")


def bytes_in(asset: Asset) -> int:
    """The memory that it takes. A collection's reader bounds its own."""
    return 0 if isinstance(asset, Collection) and asset.hashes else sum(map(len, _plain_form(asset)))


def _collections() -> Any:
    """It packs its members with this module."""
    from .collections import packing

    return packing


def _unpacked(packed: bytes) -> Asset:
    try:
        if packed.startswith(_collections().MAGIC):
            collection: Collection = _collections().unpack(packed)
            return collection
        stream: Any = zstandard.ZstdDecompressor().stream_reader(packed)
        plain = io.BufferedReader(stream)
        header = json.loads(plain.readline(_HEADER_BYTES))
        sizes = (math.prod(map(abs, shape)) * np.dtype(_TYPES[name]).itemsize for name, shape in header)
        require(sum(sizes) <= _MOST_BYTES, "it is too large")
        arrays = [(name, np.empty(shape, _TYPES[name])) for name, shape in header]
        for _, array in arrays:
            require(plain.readinto(array.reshape(-1).view(np.uint8).data) == array.nbytes, "it is cut short")
        require(not plain.read(1), "it is too long")
        if [name for name, _ in arrays] == ["pixels"]:
            return _picture(arrays[0][1])
        if {name for name, _ in arrays} == {"picture"}:
            return Folder(tuple(_picture(array) for _, array in arrays))
        textures = tuple(_picture(array) for name, array in arrays if name == "texture")
        return _checked(Mesh(**{name: array for name, array in arrays if name != "texture"}, textures=textures))
    except (zstandard.ZstdError, ValueError, TypeError, KeyError, RecursionError) as error:
        raise WorldgenError(f"the asset is damaged: {error}") from None


def _plain_form(asset: Asset) -> Iterator[Any]:
    if isinstance(asset, Picture):
        arrays = [("pixels", asset.pixels)]
    elif isinstance(asset, Collection):
        arrays = [("picture", picture.pixels) for picture in cast(Folder, asset).pictures]
    else:
        arrays = [(name, array) for name in _MESH_TYPES if (array := getattr(asset, name)) is not None]
        arrays += [("texture", texture.pixels) for texture in asset.textures]
    yield json.dumps([(name, array.shape) for name, array in arrays], separators=(",", ":")).encode() + b"\n"
    for name, array in arrays:
        yield np.ascontiguousarray(array, _TYPES[name]).reshape(-1).view(np.uint8).data


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _picture(pixels: NDArray[np.uint8]) -> Picture:
    fits = pixels.shape[2:] == (4,) and all(0 < side <= limits.PICTURE_SIDE for side in pixels.shape)
    require(fits, "a picture has the wrong shape")
    return Picture(pixels)


def _checked(mesh: Mesh) -> Mesh:
    vertices, triangles = len(mesh.vertices), len(mesh.triangles)
    require(0 < vertices <= limits.VERTICES and 0 < triangles <= limits.TRIANGLES, "it is empty or too large")
    textured = mesh.uvs is not None and mesh.triangle_textures is not None
    require(textured or not mesh.textures, "it has textures and no places for them")
    rules = {
        "vertices": ((vertices, 3), -0.5001, 0.5001),
        "triangles": ((triangles, 3), 0, vertices - 1),
        "normals": ((vertices, 3), -1.0001, 1.0001),
        "colours": ((vertices, 3), 0, 1),
        "uvs": ((vertices, 2), -limits.LARGEST_UV, limits.LARGEST_UV),
        "triangle_textures": ((triangles,), -1, len(mesh.textures) - 1),
        "samplers": ((len(mesh.textures), 3), 0, MIRRORED),
        "opacities": ((vertices, 1), 0, 1),
        "triangle_materials": ((triangles,), 0, -1 if mesh.materials is None else len(mesh.materials) - 1),
    }
    if (materials := mesh.materials) is not None:
        require(materials.ndim == 1 and mesh.triangle_materials is not None, "it has materials and no places for them")
        require((np.abs(materials.view("<f4")) <= limits.LARGEST_UV).all(), "its materials are out of range")
        require(np.isin(materials["maps"], range(-1, len(mesh.textures))).all(), "its materials are out of range")
    for name, (shape, low, high) in rules.items():
        if (array := getattr(mesh, name)) is not None:
            require(array.shape == shape, f"its {name} have the wrong shape")
            require(((array >= low) & (array <= high)).all(), f"its {name} are out of range")
    require(np.ptp(mesh.vertices, axis=0).max() > 0.999, "its longest side is not 1")
    return mesh
