"""Small files in each format, written without trimesh."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

from worldgen.assets.reading import read_asset

# A pyramid 4 wide, 2 deep and 1 high, with a quad for its base.
POINTS = [(0, 0, 0), (4, 0, 0), (4, 2, 0), (0, 2, 0), (1, 1, 1)]
FACES = [(0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4), (0, 3, 2, 1)]
TRIANGLES = [*FACES[:4], (0, 3, 2), (0, 2, 1)]
CORNERS = (np.array(POINTS)[np.array(TRIANGLES)] - [2, 1, 0.5]) / 4
PIXELS = np.arange(24, dtype=np.uint8).reshape(2, 3, 4) * 10


def read(folder, name, content):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_asset(path)


def corners(mesh, name="vertices"):
    return getattr(mesh, name)[mesh.triangles]


def png(pixels=PIXELS):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _lines(prefix, rows):
    return "".join(f"{prefix}{' '.join(map(str, row))}\n" for row in rows)


def obj(points=POINTS, faces=FACES):
    return _lines("v ", points) + _lines("f ", ([index + 1 for index in face] for face in faces))


def ply(form="ascii", points=POINTS, faces=FACES):
    header = (
        f"ply\nformat {form} 1.0\nelement vertex {len(points)}\n{_lines('property float ', 'xyz')}"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    if form == "ascii":
        return (header + _lines("", points) + _lines("", ([len(face), *face] for face in faces))).encode()
    order = ">" if "big" in form else "<"
    rows = [struct.pack(f"{order}B{len(face)}i", len(face), *face) for face in faces]
    return header.encode() + np.array(points, f"{order}f4").tobytes() + b"".join(rows)


def stl(binary):
    triangles = np.array(POINTS)[np.array(TRIANGLES)]
    if binary:
        rows = [struct.pack("<12fH", 0, 0, 0, *triangle.ravel(), 0) for triangle in triangles]
        return b"solid \xe9".ljust(80) + struct.pack("<I", len(rows)) + b"".join(rows)
    facets = (f"facet normal 0 0 0\nouter loop\n{_lines('vertex ', each)}endloop\nendfacet\n" for each in triangles)
    return f"solid a\n{''.join(facets)}endsolid a\n".encode()


def gltf_tree(**arrays):
    """A document with one primitive, and its buffer."""
    arrays = {"POSITION": np.float32(POINTS), "indices": np.uint16(TRIANGLES).reshape(-1, 1)} | arrays
    data, views, accessors = b"", [], []
    for array in arrays.values():
        kind = {"float32": 5126, "uint16": 5123, "uint8": 5121, "uint32": 5125}[array.dtype.name]
        shape = ["SCALAR", "VEC2", "VEC3", "VEC4"][array.shape[1] - 1]
        accessors.append({"bufferView": len(views), "componentType": kind, "count": len(array), "type": shape})
        views.append({"buffer": 0, "byteOffset": len(data), "byteLength": array.nbytes})
        data += array.tobytes() + bytes(-array.nbytes % 4)
    attributes = {name: number for number, name in enumerate(arrays)}
    return {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"indices": attributes.pop("indices"), "attributes": attributes}]}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": len(data)}],
    }, data


def data_uri(data):
    return f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"


def gltf(tree, data, uri=None):
    return json.dumps(tree | {"buffers": [{"byteLength": len(data), "uri": uri or data_uri(data)}]}).encode()


def glb(tree, data):
    text = json.dumps(tree).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
