"""A glTF file's JSON, and the buffers, accessors and images that it points to. Each is read when first needed."""

import base64
import json
import struct
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from ...errors import WorldgenError, quoted
from ...portable import Floats
from .. import limits
from ..files import open_text, optional, referred_to
from ..materials import Source

Json: TypeAlias = dict[str, Any]

_JSON_BYTES = 2**28
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_COMPRESSIONS = {
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "KHR_texture_basisu",
}
_UNDERSTOOD = {
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_lights_punctual",  # The scene has its own lamps.
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_unlit",
    "KHR_materials_variants",  # A viewer starts with none of them.
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
}


def extension(owner: Json, name: str) -> Json:
    return dict(owner.get("extensions", {}).get(name, {}))


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.tree, self._binary_at = _tree_of(path)
        asset = self.tree["asset"]
        if not str(asset["version"]).startswith("2") or str(asset.get("minVersion", "2.0")) != "2.0":
            raise WorldgenError("only version 2.0 of glTF can be read")
        required = set(self.tree.get("extensionsRequired", ()))
        if needed := required & _COMPRESSIONS:
            raise WorldgenError(f"it is compressed with {min(needed)}; export it without compression")
        if needed := required - _UNDERSTOOD:
            raise WorldgenError(
                f"it needs the extension {quoted(min(needed))}, which cannot be drawn; export it without"
            )
        size = sum(abs(each["byteLength"]) for each in self.tree.get("buffers", ()))
        limits.at_most(limits.FILE_BYTES, size, "bytes in its buffers")
        self._buffers: dict[int, bytes] = {}
        self._accessors: dict[int, Floats] = {}
        self._images: dict[int, Source | None] = {}
        self._elements = 0

    def item(self, kind: str, number: int) -> Json:
        if not 0 <= number < len(self.tree.get(kind, ())):
            raise WorldgenError(f"it refers to number {number} of its {kind}, which it does not have")
        found: Json = self.tree[kind][number]
        return found

    def material_of(self, primitive: Json) -> Json:
        return self.item("materials", primitive["material"]) if "material" in primitive else {}

    def accessor(self, number: int) -> Floats:
        """Its elements, one in each row."""
        if number not in self._accessors:
            accessor = self.item("accessors", number)
            self._elements += abs(accessor["count"])
            limits.at_most(5 * limits.VERTICES, self._elements, "indices and vertex attributes")
            kind, shape = (
                np.dtype(_COMPONENTS[accessor["componentType"]]),
                (accessor["count"], _WIDTHS[accessor["type"]]),
            )
            values = self._array(accessor, kind, shape).astype(float) if "bufferView" in accessor else np.zeros(shape)
            if "sparse" in accessor:
                indices, count = accessor["sparse"]["indices"], accessor["sparse"]["count"]
                rows = self._array(indices, np.dtype(_COMPONENTS[indices["componentType"]]), (count, 1))
                values[rows.ravel()] = self._array(accessor["sparse"]["values"], kind, (count, shape[1]))
            if accessor.get("normalized") and kind.kind != "f":
                values = np.maximum(values / np.iinfo(kind).max, -1.0)
            self._accessors[number] = values
        return self._accessors[number]

    def image(self, number: int) -> Source | None:
        if number not in self._images:
            if "bufferView" in (image := self.item("images", number)):
                self._images[number] = bytes(self._view(image["bufferView"]))
            elif image["uri"].startswith("data:"):
                self._images[number] = base64.b64decode(image["uri"].partition(",")[2])
            else:
                self._images[number] = optional(self.path, unquote(image["uri"]), is_picture=True)
        return self._images[number]

    def _array(self, place: Json, kind: np.dtype[Any], shape: tuple[int, int]) -> NDArray[Any]:
        view, start, size = self._view(place["bufferView"]), place.get("byteOffset", 0), kind.itemsize * shape[1]
        stride = self.item("bufferViews", place["bufferView"]).get("byteStride") or size
        if start < 0 or stride < size or start + stride * (shape[0] - 1) + size > len(view):
            raise WorldgenError("one of its accessors reaches beyond its data")
        return np.ndarray(shape, kind, view, start, (stride, kind.itemsize))

    def _view(self, number: int) -> memoryview:
        view = self.item("bufferViews", number)
        if (buffer := view["buffer"]) not in self._buffers:
            self._buffers[buffer] = self._read(self.item("buffers", buffer))
        start = view.get("byteOffset", 0)
        return memoryview(self._buffers[buffer])[start : start + view["byteLength"]]

    def _read(self, buffer: Json) -> bytes:
        if buffer.get("uri", "").startswith("data:"):
            return base64.b64decode(buffer["uri"].partition(",")[2])
        if (source := referred_to(self.path, unquote(buffer["uri"])) if "uri" in buffer else self.path) is None:
            raise WorldgenError(f"its buffer {quoted(buffer['uri'])} is missing")
        with source.open("rb") as file:
            file.seek(0 if "uri" in buffer else self._binary_at)
            if len(data := file.read(buffer["byteLength"])) != buffer["byteLength"]:
                raise WorldgenError("one of its buffers is cut short")
        return data


def _tree_of(path: Path) -> tuple[Json, int]:
    """Read a file's JSON, and find the position of a GLB file's binary chunk."""
    with path.open("rb") as file:
        if file.read(4) == b"glTF":
            version, size, length, _ = struct.unpack("<4I", file.read(16))
            if version != 2:
                raise WorldgenError("only version 2.0 of glTF can be read")
            if size > path.stat().st_size:
                raise WorldgenError("it is cut short")
            limits.at_most(_JSON_BYTES, length, "bytes of JSON")
            return json.loads(file.read(length).rstrip(b"\0").decode(errors="replace")), file.tell() + 8
    limits.at_most(_JSON_BYTES, path.stat().st_size, "bytes of JSON")
    with open_text(path) as text:
        return json.load(text), path.stat().st_size
