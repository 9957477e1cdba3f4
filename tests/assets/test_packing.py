import hashlib
from dataclasses import replace

import numpy as np
import pytest
import zstandard

import worldgen as wg
from tests.assets.helpers import PIXELS
from worldgen.assets.decoded import MATERIAL, Mesh, Picture
from worldgen.assets.packing import digest, pack, unpack

MESH = Mesh(
    vertices=np.float32([[-0.5, 0, 0], [0.5, 0.25, 0], [0, -0.25, 0]]),
    triangles=np.int32([[0, 1, 2]]),
    normals=np.float32([[0, 0, 1]] * 3),
    colours=np.float32([[1, 0.5, 0]] * 3),
    uvs=np.float32([[0, 0], [2, 0], [0, 1]]),
    textures=(Picture(PIXELS), Picture(PIXELS[:1])),
    triangle_textures=np.int32([1]),
    samplers=np.int32([[0, 1, 0], [2, 0, 1]]),
    opacities=np.float32([[0.25], [1], [0]]),
    materials=np.array([(0.5, 0, 0, (1, 2, 3), 1, (0, -1, 1), np.ones((3, 6)))], MATERIAL),
    triangle_materials=np.int32([0]),
)


def test_an_asset_comes_back_whole():
    mesh = unpack(pack(MESH))
    for name in vars(MESH).keys() - {"textures"}:
        np.testing.assert_array_equal(getattr(mesh, name), getattr(MESH, name), strict=True)
    assert [each.pixels.tolist() for each in mesh.textures] == [PIXELS.tolist(), PIXELS[:1].tolist()]
    assert unpack(pack(Mesh(MESH.vertices, MESH.triangles))).normals is None
    np.testing.assert_array_equal(unpack(pack(Picture(PIXELS[::-1]))).pixels, PIXELS[::-1], strict=True)


def test_a_digest_is_that_of_the_plain_form_and_sees_every_array():
    assert digest(Picture(PIXELS)) == hashlib.sha256(b'[["pixels",[2,3,4]]]\n' + PIXELS.tobytes()).hexdigest()
    changed = [
        replace(
            MESH,
            **{name: array[::-1] if name == "textures" else np.ones_like(array) if name == "materials" else array + 1},
        )
        for name, array in vars(MESH).items()
    ]
    assert len({digest(mesh) for mesh in [MESH, *changed]}) == 12


@pytest.mark.parametrize(
    "changes",
    [
        {"triangles": np.int32([[0, 1, 3]])},
        {"triangles": np.int32([[0, 1, -1]])},
        {"triangles": np.int32([[0, 1]])},
        {"triangles": np.zeros((0, 3), np.int32)},
        {"triangles": None},
        {"vertices": MESH.vertices * np.nan},
        {"vertices": MESH.vertices * 2},
        {"vertices": MESH.vertices * 0},
        {"normals": MESH.normals[:2]},
        {"colours": -MESH.colours},
        {"uvs": MESH.uvs + np.inf},
        {"uvs": None},
        {"triangle_textures": np.int32([2])},
        {"triangle_textures": np.int32([0, 0])},
        {"textures": (Picture(PIXELS), Picture(PIXELS[:0]))},
        {"textures": (Picture(PIXELS), Picture(PIXELS[..., :3]))},
    ],
)
def test_arrays_that_a_kernel_could_not_index_are_refused(changes):
    with pytest.raises(wg.WorldgenError, match="the asset is damaged"):
        unpack(pack(replace(MESH, **changes)))


@pytest.mark.parametrize("plain", [b"", b"5\n", b'[["pixels",[99999,99999,4]]]\n', b'[["pixels",[1,1,4]]]\n12345'])
def test_a_crafted_header_is_refused(plain):
    with pytest.raises(wg.WorldgenError, match="the asset is damaged"):
        unpack(zstandard.compress(plain))


def test_damage_anywhere_is_refused_or_harmless():
    packed, results = pack(MESH), set()
    for place in range(len(packed)):
        for damaged in packed[:place], packed[:place] + bytes([packed[place] ^ 1]) + packed[place + 1 :]:
            try:
                results.add(digest(unpack(damaged)))
            except wg.WorldgenError:
                results.add("refused")
    assert results | {digest(MESH)} == {"refused", digest(MESH)}
