import contextlib
import os
import struct
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
import trimesh

import worldgen as wg
from tests.assets.helpers import POINTS, corners, glb, gltf, gltf_tree, obj, ply, png, read, stl
from worldgen.assets import limits
from worldgen.assets.packing import pack, unpack
from worldgen.assets.reading import read_asset

TREE, DATA = gltf_tree()
TEXTURED = "mtllib a.mtl\nusemtl a\nvt 0 0\n" + obj(faces=[]) + "f 1/1 2/1 3/1\n"


def png_claiming(width, height):
    chunk = b"IHDR" + struct.pack(">II", width, height) + png()[24:29]
    return png()[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png()[33:]


def with_accessor(**changes):
    return glb(TREE | {"accessors": [TREE["accessors"][0], TREE["accessors"][1] | changes]}, DATA)


def with_material(**material):
    primitive = TREE["meshes"][0]["primitives"][0] | {"material": 0}
    return glb(TREE | {"meshes": [{"primitives": [primitive]}], "materials": [material]}, DATA)


REFUSED = {
    "empty.obj": (b"", "the file is empty"),
    "a.fbx": (b"x", "ends in one of .obj, .ply"),
    "points.obj": (obj(faces=[]), "no faces"),
    "points.ply": (ply(faces=[]), "no faces"),
    "points.glb": (glb(TREE | {"meshes": [{"primitives": [{"attributes": {}, "mode": 0}]}]}, DATA), "no faces"),
    "flat.obj": (obj(faces=[(0, 1, 1)]), "none of its faces has any area"),
    "nan.obj": (obj([(0, "nan", 0), *POINTS]), "not finite"),
    "comma.obj": (obj([(0, "0,5", 0), *POINTS]), "damaged"),
    "short.obj": (obj([(0, 0), *POINTS]), "vertices are incomplete"),
    "zero.obj": (obj(faces=[(-1, 1, 2)]), "counts from 1"),
    "before.obj": (obj() + "f -1 -2 -6", "a vertex that the file does not have"),
    "past.obj": (obj(faces=[(0, 1, 5)]), "a vertex that the file does not have"),
    "past.ply": (ply(faces=[(0, 1, 5)]), "a vertex that the file does not have"),
    "before.ply": (ply(faces=[(0, 1, -1)]), "a vertex that the file does not have"),
    "cut.ply": (ply().rsplit(b"\n", 2)[0], "cut short"),
    "cut binary.ply": (ply("binary_little_endian")[:-3], "cut short"),
    "cut header.ply": (ply()[:60], "whole PLY header"),
    "cut.stl": (stl(False)[:-40], "cut short"),
    "cut binary.stl": (stl(True)[:-40], "cut short"),
    "cut.glb": (glb(TREE, DATA)[:-8], "cut short"),
    "cut.gltf": (gltf(TREE, DATA)[:-8], "damaged"),
    "cut.png": (png()[:-20], "damaged"),
    "flipped.png": (png()[:45] + b"!" + png()[46:], "damaged"),
    "script.png": (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 5 5\n", "none of PNG, JPEG"),
    "lost.gltf": (gltf(TREE, DATA, "lost.bin"), "buffer 'lost.bin' is missing"),
    "web.gltf": (gltf(TREE, DATA, "https://example.invalid/a.bin"), "never read from the network"),
    "loop.glb": (glb(TREE | {"nodes": [{"mesh": 0, "children": [0]}]}, DATA), "do not form a tree"),
    "draco.glb": (glb(TREE | {"extensionsRequired": ["KHR_draco_mesh_compression"]}, DATA), "without compression"),
    "beyond.glb": (with_accessor(count=21), "reaches beyond its data"),
    "unknown.glb": (glb(TREE | {"extensionsRequired": ["EXT_new"]}, DATA), "needs the extension 'EXT_new'"),
    "later.glb": (glb(TREE | {"asset": {"version": "2.1", "minVersion": "2.1"}}, DATA), "only version 2.0"),
    "glass.glb": (
        with_material(name="pane", extensions={"KHR_materials_transmission": {"transmissionFactor": 1}}),
        "'pane' has KHR_materials_transmission",
    ),
    "unplaced.glb": (with_material(normalTexture={"index": 0}), "no TEXCOORD_0"),
    "clear.glb": (
        with_material(alphaMode="MASK", pbrMetallicRoughness={"baseColorFactor": [1, 1, 1, 0.4]}),
        "wholly transparent",
    ),
    "nurbs.obj": (obj() + "surf 0 1 0 1 1 2 3 4\n", "free-form surfaces"),
    "large.glb": (with_accessor(count=10**10), "more than 4,000,000 triangles"),
    "large.ply": (ply().replace(b"face 5", b"face 4000001"), "more than 4,000,000 triangles"),
    "wide.png": (png_claiming(8193, 1), "more than 8,192 pixels wide"),
    "large.png": (png_claiming(10**5, 10**5), "more than 8,192 pixels wide"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_named_with_the_cause(name, tmp_path):
    content, cause = REFUSED[name]
    with pytest.raises(wg.WorldgenError, match=f"^cannot read .*{name}: .*{cause}"):
        read(tmp_path, name, content)


def test_what_is_not_a_file(tmp_path):
    with pytest.raises(wg.WorldgenError, match="no such file"):
        read_asset(tmp_path / "a.obj")
    os.mkfifo(tmp_path / "a.png")
    with pytest.raises(wg.WorldgenError, match=r"a\.png: it is not a file"):
        read_asset(tmp_path)


def test_without_trimesh_pictures_load_and_meshes_say_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    assert read(tmp_path, "a.png", png()).pixels.shape == (2, 3, 4)
    with pytest.raises(ModuleNotFoundError, match=r"pip install '.\[meshes\]'"):
        read(tmp_path, "a.obj", obj())


@pytest.mark.parametrize(
    "name", ["../secret", "..\\secret", "inner/../../secret", "link", "{0}/secret", "file://{0}/secret"]
)
@pytest.mark.parametrize("referrer", ["library", "texture", "ply", "buffer"])
def test_a_file_reads_nothing_outside_its_folder(referrer, name, tmp_path):
    name, folder = name.format(tmp_path), tmp_path / "folder"
    (folder / "inner").mkdir(parents=True)
    (tmp_path / "secret").write_bytes(DATA if referrer == "buffer" else png())
    (folder / "link").symlink_to(tmp_path / "secret")
    (folder / "a.mtl").write_text(f"newmtl a\nmap_Kd {name}\n")
    file = {
        "library": ("a.obj", f"mtllib {name}\n{obj()}"),
        "texture": ("a.obj", TEXTURED),
        "ply": ("a.ply", ply().replace(b"end_header", f"comment TextureFile {name}\nend_header".encode())),
        "buffer": ("a.gltf", gltf(TREE, DATA, name)),
    }[referrer]
    with pytest.raises(wg.WorldgenError, match="outside its folder"):
        read(folder, *file)


@pytest.mark.parametrize("referrer", ["a.obj", "a.ply"])
def test_only_pictures_are_read_from_the_folders_beside_a_mesh_s_own(referrer, tmp_path):
    def naming(name):
        (folder / "a.mtl").write_text(f"newmtl a\nmap_Kd {name}\n")
        textured = ply().replace(b"end_header", f"comment TextureFile {name}\nend_header".encode())
        return read(folder, referrer, TEXTURED if referrer == "a.obj" else textured)

    folder, refused = (
        tmp_path / "chair/models",
        ["a.png", "images/a.txt", "images/deep/a.png", ".hidden/a.png", "../table/a.png"],
    )
    folder.mkdir(parents=True)
    for name in "images/a.png", *refused:
        (folder.parent / name).parent.mkdir(exist_ok=True)
        (folder.parent / name).write_bytes(png())
    (folder.parent / "images/link.png").symlink_to(tmp_path / "table/a.png")
    assert len(naming("../images/a.png").textures) == (referrer == "a.obj")  # The PLY file has no place for it.
    for name in *refused, "images/link.png":
        with pytest.raises(
            wg.WorldgenError, match=r"outside its folder; put the file .* change the path in a\.(mtl|ply)"
        ):
            naming(f"../{name}")
    with pytest.raises(wg.WorldgenError, match="outside its folder"):
        read(folder, "a.obj", f"mtllib ../images/a.png\n{obj()}")


@pytest.mark.parametrize("corner", ["{0}", "{0}/{0}", "{0}//{0}", "{0}/{0}/{0}"])
@pytest.mark.parametrize("shape", ["ball", "sheet of quads"])
def test_an_obj_file_that_ends_within_a_face_is_refused_unless_no_hole_is_left(shape, corner, tmp_path):
    ball, first = trimesh.creation.icosphere(1), np.arange(36).reshape(6, 6)[:-1, :-1].reshape(-1, 1)
    grid = [(x, y, 0) for x in range(6) for y in range(6)]
    points, faces = (ball.vertices, ball.faces) if shape == "ball" else (grid, first + np.array([0, 6, 7, 1]))
    lines = [" ".join(["f", *(corner.format(index + 1) for index in face)]) for face in faces]
    start = obj(points, []) + "vt 0 0\nvn 0 0 1\n" * len(points)
    whole = read(tmp_path, "a.obj", start + "\n".join(lines))
    loaded = []
    for number in 5, len(lines) // 2, len(lines) - 2, len(lines) - 1:
        for length in range(1, len(lines[number])):
            with contextlib.suppress(wg.WorldgenError):
                mesh = read(tmp_path, "a.obj", start + "\n".join([*lines[:number], lines[number][:length]]))
                if not np.array_equal(corners(mesh), corners(whole)):
                    loaded.append((lines[number], lines[number][:length]))
    assert not loaded


def test_a_texture_named_by_its_author_s_path_is_found_beside_the_mesh(tmp_path, caplog):
    (tmp_path / "a.mtl").write_text("newmtl a\nmap_Kd C:\\Users\\me\\wood.png\n")
    assert not read(tmp_path, "a.obj", TEXTURED).textures
    assert "wood.png', which is missing" in caplog.text
    (tmp_path / "wood.png").write_bytes(png())
    assert len(read(tmp_path, "a.obj", TEXTURED).textures) == 1
    (tmp_path / "wood.png").write_bytes(png()[:-20])
    with pytest.raises(wg.WorldgenError, match=r"its texture 'wood\.png' cannot be read"):
        read_asset(tmp_path / "a.obj")


@pytest.mark.parametrize("name", ["a.obj", "a.stl", "a.glb"])
def test_a_large_file_is_refused_without_being_held(name, tmp_path, caplog):
    count = 2 * limits.TRIANGLES
    read(tmp_path, "first.obj", obj())  # Importing takes memory too.
    with (tmp_path / name).open("wb") as file:
        file.write(b"f 1 2 3\n" * count if name == "a.obj" else bytes(80) + struct.pack("<I", count))
        file.truncate({"a.stl": 84 + 50 * count, "a.glb": limits.FILE_BYTES + 1}.get(name))
    tracemalloc.start()
    try:
        with pytest.raises(wg.WorldgenError, match="which is the limit"):
            read_asset(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 25e6
    finally:
        tracemalloc.stop()
    assert name == "a.glb" or f"reading {name} (" in caplog.text


@pytest.mark.parametrize("name", ["a.obj", "a.ply", "b.ply", "a.stl", "a.glb", "a.png"])
def test_a_file_damaged_at_random_gives_a_sound_asset_or_a_plain_error(name, tmp_path):
    files = {"a.obj": obj().encode(), "a.ply": ply(), "b.ply": ply("binary_big_endian"), "a.stl": stl(False)}
    whole, random, refused = (files | {"a.glb": glb(TREE, DATA), "a.png": png()})[name], np.random.default_rng(0), 0
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] = random.choice(list(b"0159-. \n/\0\xff"))
        try:
            asset = read(tmp_path, name, bytes(damaged))
        except wg.WorldgenError:
            refused += 1
        else:
            unpack(pack(asset))  # This checks every index and range.
    assert refused > 20
