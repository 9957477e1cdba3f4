import re

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from tests.assets.helpers import (
    CORNERS,
    PIXELS,
    POINTS,
    TRIANGLES,
    corners,
    data_uri,
    glb,
    gltf,
    gltf_tree,
    obj,
    ply,
    png,
    read,
    stl,
)
from tests.helpers import reference_file
from worldgen import WorldgenError
from worldgen.assets.packing import digest
from worldgen.assets.reading import read_asset

OBJ = obj()
PYRAMIDS = {
    "a.obj": OBJ,
    "UPPER.OBJ": OBJ,
    "bom.obj": "\ufeff" + OBJ,
    "utf16.obj": OBJ.encode("utf-16"),
    "crlf.obj": OBJ.replace("\n", "\r\n"),
    "cr.obj": OBJ.replace("\n", "\r"),
    "latin.obj": b"# caf\xe9 mtllib ../a.mtl usemtl b \\\n" + OBJ.encode(),
    "spaces.obj": OBJ.replace(" ", "\t").replace("\n", "  # 1 2\n\n  "),
    "continued.obj": OBJ.replace("f 1 ", "f 1 \\\n"),
    "slashes.obj": re.sub(r"(?m)^f.*", lambda line: re.sub(r"\d", r"\g<0>//", line[0]), OBJ),
    "stray.obj": OBJ + "v 90 nan 90\nl 1 6\np 6\nf 1 6\n",
    "far.obj": obj(np.array(POINTS) * 2.0**-10 + 2.0**30),
    "huge.obj": obj(np.array(POINTS) * 2.0**900),
    "a.ply": ply(),
    "untidy.ply": b"\xef\xbb\xbf" + ply().replace(b"\n", b"\ncomment \xe9 end_header\n", 1).replace(b"\n", b"\r\n\r\n"),
    "little.ply": ply("binary_little_endian"),
    "big.ply": ply("binary_big_endian") + b"\n",
    "text.stl": stl(False),
    "untidy.stl": b"\xef\xbb\xbf" + stl(False).upper().replace(b" A", b" VERTEX \xe9").replace(b"\n", b"\r\n"),
    "binary.stl": stl(True),
    "padded.stl": stl(True) + b"\0\0",
    "a.gltf": gltf(*gltf_tree()),
    "bom.gltf": b"\xef\xbb\xbf" + gltf(*gltf_tree()),
    "a.glb": glb(*gltf_tree()),
}


def area(mesh):
    a, b, c = corners(mesh).astype(float).transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


@pytest.mark.parametrize("name", PYRAMIDS)
def test_a_mesh_is_the_same_however_it_was_saved(name, tmp_path):
    mesh = read(tmp_path, name, PYRAMIDS[name])
    np.testing.assert_array_equal(corners(mesh), CORNERS.astype(np.float32), strict=True)
    assert digest(mesh) == digest(read(tmp_path, "plain.obj", OBJ))


@pytest.mark.parametrize(
    "name",
    "BoxTextured.glb cow.obj cube.OBJ fuze_ascii.ply multibody.stl negative_indices.obj nested.glb"  # noqa: SIM905
    " rgb_cube_with_primitives.gltf teapot.obj tet.ply two_objects.obj unit_cube.STL".split(),
)
def test_ordinary_files_have_the_triangles_that_trimesh_finds(name):
    path = reference_file(f"reference/meshes/{name}")
    mesh, expected = read_asset(path), trimesh.load_scene(path, skip_materials=True).to_mesh()
    assert len(mesh.triangles) == len(expected.faces)
    np.testing.assert_allclose(np.ptp(mesh.vertices, axis=0), expected.extents / expected.extents.max(), atol=1e-6)
    assert area(mesh) == pytest.approx(expected.area / expected.extents.max() ** 2, rel=1e-5)


def test_relative_indices_count_from_their_own_line(tmp_path):
    text = "".join(f"o part\nv 0 0 {z}\nv 1 0 {z}\nv 0 1 {z}\nf -3 -2 -1\n" for z in (0, 1))
    assert corners(read(tmp_path, "a.obj", text))[..., 2].tolist() == [[-0.5] * 3, [0.5] * 3]


def test_faces_of_several_forms_keep_their_own_normals(tmp_path):
    text = obj(faces=[]) + "vt 0 0\nvn 0 0 5\nf 1//1 2//1 5//1\nf 2/1 3/1 5/1\nf 3 4 5\n"
    assert corners(read(tmp_path, "a.obj", text), "normals")[:, 0].tolist() == [[0, 0, 1], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("write", [obj, lambda points, faces: ply("binary_little_endian", points, faces)])
@pytest.mark.parametrize("count", [4, 5, 8, 40])
def test_concave_polygons_cover_exactly_their_area(count, write, tmp_path):
    random = np.random.default_rng(count)
    angles = (np.arange(count) + random.random((30, count)) * 0.9) * 2 * np.pi / count
    radii = random.uniform(0.05, 1, (30, count))
    stars = np.stack([radii * np.cos(angles), radii * np.sin(angles), 0 * radii], axis=2)
    expected = np.cross(stars, np.roll(stars, -1, axis=1))[..., 2].sum() / 2
    points = np.concatenate([turn.apply(s) for turn, s in zip(Rotation.random(30, count), stars, strict=True)])
    mesh = read(tmp_path, "a.obj" if write is obj else "a.ply", write(points, np.arange(30 * count).reshape(30, -1)))
    assert area(mesh) == pytest.approx(expected / np.ptp(points, axis=0).max() ** 2, rel=1e-4)


def test_a_polygon_keeps_its_hole(tmp_path):
    points = [(0, 0, 0), (4, 0, 0), (4, 4, 0), (0, 4, 0), (1, 1, 0), (1, 3, 0), (3, 3, 0), (3, 1, 0)]
    assert area(read(tmp_path, "a.obj", obj(points, [(0, 1, 2, 3, 0, 4, 5, 6, 7, 4)]))) == 12 / 16


def test_an_obj_file_s_materials_and_textures(tmp_path, caplog):
    (tmp_path / "My Maps").mkdir()
    (tmp_path / "My Maps" / "wood grain.PNG").write_bytes(png())
    (tmp_path / "a.mtl").write_bytes(b"\xef\xbb\xbfnewmtl r\xe9d\r\nKd 0.5 0.001 0 # red\r\n")
    (tmp_path / "b.mtl").write_text(
        "newmtl wood\nKd 0 0 0\nmap_Kd -clamp off -s 2 4 1 -bm 1 my maps\\Wood grain.png\n"
        "newmtl lost\nKd 0.25\nmap_Kd lost.png\n"
    )
    text = "mtllib a.mtl b.mtl\nvt 0.25 0.125\nf 1 2 5\nusemtl r\xe9d\nf 2 3 5\n"
    text += "usemtl wood\nf 3/1 4/1 5/1\nusemtl lost\nf 4/1 1/1 5/1\n"
    mesh = read(tmp_path, "a.obj", (obj(faces=[]) + text).encode("latin-1"))
    np.testing.assert_allclose(corners(mesh, "colours")[:, 0], [[1, 1, 1], [0.5, 0.001, 0], [1, 1, 1], [0.25] * 3])
    assert mesh.triangle_textures.tolist() == [-1, -1, 0, -1]
    assert corners(mesh, "uvs")[2].tolist() == [[0.5, 0.5]] * 3
    np.testing.assert_array_equal(mesh.textures[0].pixels, PIXELS)
    assert "without 'lost.png', which is missing" in caplog.text


def test_vertex_and_face_colours_are_made_linear(tmp_path):
    def coloured(after, kind, text, rows):
        properties = "".join(f"property {kind} {name}\n" for name in ("red", "green", "blue"))
        lines = ply().decode().splitlines()
        lines[rows] = [f"{line} {text}" for line in lines[rows]]
        return ("\n".join(lines) + "\n").replace(after, after + properties)

    for name, content in [
        ("a.obj", obj([(*point, 1, 188 / 255, 0) for point in POINTS])),
        ("a.obj", obj([(*point, 255, 188, 0) for point in POINTS])),
        ("a.ply", coloured("float z\n", "uchar", "255 188 0", slice(-10, -5))),
        ("a.ply", coloured("float z\n", "float", f"1 {188 / 255} 0", slice(-10, -5))),
        ("a.ply", coloured("indices\n", "uchar", "255 188 0", slice(-5, None))),
    ]:
        np.testing.assert_allclose(read(tmp_path, name, content).colours, [[1, 0.50289, 0]] * 5, atol=1e-5)


@pytest.mark.parametrize("faces", [1, 2])
def test_a_ply_file_s_texture_coordinates_belong_to_corners(faces, tmp_path):
    (tmp_path / "a b.png").write_bytes(png())
    text = ply(faces=[(0, 1, 4), (1, 2, 4)][:faces]).decode().replace(" 4\n", " 4 6 0 0 1 0 0.5 0.75\n")
    text = text.replace("end_header", "property list uchar float texcoord\ncomment TextureFile a b.png\nend_header")
    mesh = read(tmp_path, "a.ply", text)
    assert corners(mesh, "uvs").tolist() == [[[0, 1], [1, 1], [0.5, 0.25]]] * faces
    np.testing.assert_array_equal(mesh.textures[0].pixels, PIXELS)


def test_gltf_nodes_move_vertices_and_normals(tmp_path):
    normal, turn = np.array([0.6, 0, 0.8]), Rotation.from_euler("xyz", [0.3, 0.5, 1.1])
    tree, data = gltf_tree(NORMAL=np.float32([normal] * 5))
    tree["nodes"] = [
        {"children": [1, 2], "rotation": turn.as_quat().tolist(), "scale": [1, 2, 3]},
        {"mesh": 0, "translation": [9, 0, 0], "camera": 0},
        {"mesh": 0, "matrix": [-1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 5, 0, 1]},
        {"mesh": 0, "translation": [99, 0, 0]},  # In no scene.
    ]
    mesh = read(tmp_path, "a.glb", glb(tree, data))
    placed = np.concatenate([4 * CORNERS + [11, 1, 0.5], (4 * CORNERS * [-1, 1, 1] + [-2, 6, 0.5])[:, ::-1]])
    points = turn.apply(placed.reshape(-1, 3) * [1, 2, 3])
    expected = (points - (points.min(axis=0) + points.max(axis=0)) / 2) / np.ptp(points, axis=0).max()
    np.testing.assert_allclose(corners(mesh).reshape(-1, 3), expected, atol=1e-6)
    normals = turn.apply(np.array([normal, normal * [-1, 1, 1]]) / [1, 2, 3])
    np.testing.assert_allclose(corners(mesh, "normals")[[0, 6], 0], normals / np.linalg.norm(normals[0]), atol=1e-6)


@pytest.mark.parametrize("where", ["data", "file", "buffer"])
def test_a_gltf_material(where, tmp_path):
    uvs, colours = np.float32([[0.5, 0.25]] * 5), np.uint8([[255, 51, 0, 9]] * 5)
    tree, data = gltf_tree(COLOR_0=colours, TEXCOORD_0=0 * uvs, TEXCOORD_1=uvs, _PNG=np.uint8(list(png()))[:, None])
    tree["accessors"][2]["normalized"] = True
    moved = {"KHR_texture_transform": {"scale": [2, 1], "rotation": np.pi / 2, "offset": [0, 3]}}
    texture = {"index": 0, "texCoord": 1, "extensions": moved}
    tree["materials"] = [{"pbrMetallicRoughness": {"baseColorFactor": [0.001, 1, 1, 1], "baseColorTexture": texture}}]
    tree["meshes"][0]["primitives"][0]["material"], tree["textures"] = 0, [{"source": 0}]
    tree["images"] = [{"data": {"uri": data_uri(png())}, "file": {"uri": "a%20b.png"}}.get(where, {"bufferView": 5})]
    (tmp_path / "a b.png").write_bytes(png())
    (tmp_path / "a b.bin").write_bytes(data)
    mesh = read(tmp_path, "a.gltf", gltf(tree, data, "a%20b.bin"))
    np.testing.assert_allclose(mesh.colours, [[0.001, 0.2, 0]] * 5)
    np.testing.assert_allclose(mesh.uvs, [[0.25, 2]] * 5)
    np.testing.assert_array_equal(mesh.textures[0].pixels, PIXELS)


@pytest.mark.parametrize(("mode", "indices"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_gltf_strips_and_fans(mode, indices, tmp_path):
    tree, data = gltf_tree(indices=np.uint8(indices)[:, None])
    tree["meshes"][0]["primitives"][0]["mode"] = mode
    a, b, c = corners(read(tmp_path, "a.glb", glb(tree, data))).transpose(1, 0, 2)
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 0.5]] * 2


@pytest.mark.parametrize("name", ["a.obj", "a.ply", "corners.ply", "a.glb"])
def test_texture_coordinates_are_kept_without_a_texture(name, tmp_path):
    header = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
    face = "element face 1\nproperty list uchar int vertex_indices\n"
    content = {
        "a.obj": obj(faces=[]) + "vt 0.5 0.75\nf 1/1 2/1 5/1\n",
        "a.ply": f"{header}property float s\nproperty float t\n{face}end_header\n"
        "0 0 0 0.5 0.75\n1 0 0 0.5 0.75\n0 1 0 0.5 0.75\n3 0 1 2\n",
        "corners.ply": f"{header}{face}property list uchar float texcoord\nend_header\n"
        "0 0 0\n1 0 0\n0 1 0\n3 0 1 2 6 0.5 0.75 0.5 0.75 0.5 0.75\n",
        "a.glb": glb(*gltf_tree(TEXCOORD_0=np.float32([[0.5, 0.25]] * 5))),
    }
    mesh = read(tmp_path, name, content[name])
    assert np.unique(mesh.uvs, axis=0).tolist() == [[0.5, 0.25]]
    assert not mesh.textures


def fitted(points):
    points = np.asarray(points, float)
    return (points - (points.min(axis=0) + points.max(axis=0)) / 2) / np.ptp(points, axis=0).max()


def assert_has_points(mesh, points):
    """Of one pyramid after another."""
    expected = fitted(points).reshape(-1, 5, 3)[:, TRIANGLES].reshape(-1, 3, 3)
    np.testing.assert_allclose(corners(mesh), expected, atol=1e-6)


@pytest.mark.parametrize("with_inverses", [False, True])
def test_a_skinned_mesh_follows_its_joints_and_their_parents(with_inverses, tmp_path):
    shares, inverses = np.float32([0, 0, 0.25, 1, 1])[:, None], np.stack([np.eye(4, dtype="f4")] * 2)
    inverses[1, 3, :3] = (0, -2 * with_inverses, 0)
    weights = np.hstack([1 - shares, shares, 0 * shares, 0 * shares])
    tree, data = gltf_tree(JOINTS_0=np.uint8([[0, 1, 9, 9]] * 5), WEIGHTS_0=weights, _INVERSES=inverses.reshape(-1, 4))
    tree["accessors"][-1] |= {"type": "MAT4", "count": 2}
    root, bone = Rotation.from_euler("x", 1.2), Rotation.from_euler("z", 0.5)
    tree["nodes"] = [
        {"children": [1, 2], "rotation": root.as_quat().tolist()},
        {"mesh": 0, "skin": 0, "scale": [1, 9, 1]},  # A skinned mesh's own node has no say.
        {"children": [3]},
        {"rotation": bone.as_quat().tolist(), "translation": [0, 2, 0]},
    ]
    tree["skins"] = [{"joints": [2, 3]} | ({"inverseBindMatrices": 4} if with_inverses else {})]
    bent = bone.apply(POINTS + inverses[1, 3, :3]) + np.array([0, 2, 0])
    assert_has_points(read(tmp_path, "a.glb", glb(tree, data)), root.apply((1 - shares) * POINTS + shares * bent))


def test_morph_weights_of_a_mesh_and_of_a_node_apply_to_a_sparse_target(tmp_path):
    tree, data = gltf_tree(_WHICH=np.uint8([[4]]), _CHANGE=np.float32([[0, 0, 8]]))
    sparse = {"count": 1, "indices": {"bufferView": 2, "componentType": 5121}, "values": {"bufferView": 3}}
    tree["accessors"].append({"componentType": 5126, "count": 5, "type": "VEC3", "sparse": sparse})
    tree["meshes"][0]["primitives"][0]["targets"], tree["meshes"][0]["weights"] = [{"POSITION": 4}], [0.5]
    tree["nodes"] = [{"mesh": 0, "children": [1]}, {"mesh": 0, "weights": [-1]}]
    assert_has_points(read(tmp_path, "a.glb", glb(tree, data)), [*POINTS[:4], (1, 1, 5), *POINTS[:4], (1, 1, -7)])


def test_instances_show_and_hidden_nodes_do_not(tmp_path):
    tree, data = gltf_tree(_PLACES=np.float32([[0, 0, 0], [0, 5, 0]]))
    instances = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 2}}}
    tree["nodes"] = [
        {"mesh": 0, "children": [1, 2], "scale": [1, 2, 1], "extensions": instances},
        {"children": [3], "extensions": {"KHR_node_visibility": {"visible": False}}},
        {"mesh": 0, "scale": [0, 0, 0], "translation": [99, 0, 0]},
        {"mesh": 0, "translation": [99, 0, 0]},
    ]
    tree["extensionsRequired"] = ["EXT_mesh_gpu_instancing", "KHR_node_visibility"]
    points = np.vstack([POINTS, np.add(POINTS, [0, 5, 0])]) * [1, 2, 1]
    assert_has_points(read(tmp_path, "a.glb", glb(tree, data)), points)


def test_interleaved_and_quantised_positions(tmp_path):
    tree, data = gltf_tree(POSITION=np.uint16([(9, *point) for point in POINTS]))
    tree["accessors"][0] |= {"type": "VEC3", "byteOffset": 2, "normalized": True}
    tree["bufferViews"][0]["byteStride"] = 8
    assert_has_points(read(tmp_path, "a.glb", glb(tree, data)), POINTS)


def test_an_obj_file_without_usemtl_takes_the_only_material_that_it_could_mean(tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    text, textured = f"mtllib a.mtl\n{obj(faces=[])}vt 0 0\nf 1/1 2/1 5/1\n", "newmtl {}\nmap_Kd a.png\n"
    for library in textured.format("a"), "newmtl plain\n" + textured.format("a"):
        (tmp_path / "a.mtl").write_text(library)
        assert read(tmp_path, "a.obj", text).triangle_textures.tolist() == [0]
    (tmp_path / "a.mtl").write_text(textured.format("a") + textured.format("b"))
    with pytest.raises(WorldgenError, match="no 'usemtl' line"):
        read(tmp_path, "a.obj", text)


@pytest.mark.parametrize(
    ("lines", "opacity", "emission"),
    [
        ("d 0.25\nTr 0.5", 0.25, 0),
        ("Tr 0.25\nKe 0.5", 0.75, 0.5),
        *((lines, None, None) for lines in ("d 1\nKe 0 0 0", "Tr 1", "Tr 0", "d 0")),
    ],
)
def test_an_obj_material_s_opacity_and_light(lines, opacity, emission, tmp_path):
    (tmp_path / "a.mtl").write_text(f"newmtl a\n{lines}\n")
    mesh = read(tmp_path, "a.obj", f"mtllib a.mtl\nusemtl a\n{OBJ}")
    if opacity is None:
        assert digest(mesh) == digest(read(tmp_path, "plain.obj", OBJ))
    else:
        assert (set(mesh.opacities.flat), set(mesh.materials["emission"].flat)) == ({opacity}, {emission})


def test_faces_of_one_smoothing_group_share_their_normals(tmp_path):
    roof, left = obj([(0, 0, 1), (0, 1, 1), (-2, 0, 0), (2, 0, 0)], []), np.array([-1, 0, 2]) / 5**0.5
    smooth = corners(read(tmp_path, "a.obj", f"{roof}s 1\nf 1 2 3\nf 2 1 4\nf 3 2 1\n"), "normals")
    np.testing.assert_allclose(smooth[[0, 2]], [[(0, 0, 1), (0, 0, 1), left], [-left] * 3], atol=1e-6)
    apart = corners(read(tmp_path, "a.obj", f"{roof}s 1\nf 1 2 3\ns 2\nf 2 1 4\n"), "normals")
    np.testing.assert_allclose(apart[0], [left] * 3, atol=1e-6)


def test_ply_strips(tmp_path):
    text = ply(faces=[(0, 1, 3, 2, -1, 0, 1, 4)]).replace(b"element face", b"element tristrips")
    expected = fitted(POINTS)[[(0, 1, 3), (3, 1, 2), (0, 1, 4)],]
    np.testing.assert_array_equal(corners(read(tmp_path, "a.ply", text)), expected)


@pytest.mark.parametrize(
    ("header", "attribute"), [(b"", 2**15 | 31 << 10), (b"COLOR=\0\0\xff\xff", 31), (b"COLOR=\xff\0\0\xff", 2**15)]
)
def test_stl_colours(header, attribute, tmp_path):
    content = bytearray(header.ljust(80) + stl(True)[80:])
    np.ndarray(6, "<u2", content, 84 + 48, 50)[:] = attribute
    np.testing.assert_allclose(read(tmp_path, "a.stl", bytes(content)).colours, [[1, 0, 0]] * 5, atol=1e-6)
