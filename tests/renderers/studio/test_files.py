"""Files of each kind, and the picture that each should give."""

import numpy as np
import pytest

from tests.assets.helpers import data_uri, glb, gltf_tree, obj, png, read
from worldgen import WorldgenError
from worldgen.assets.decoded import Mesh
from worldgen.renderers.studio import Studio

from .helpers import draw, sheet

# From above, with the square from -1 to 1 over the middle 32 of 64 pixels, in even light. A surface shows its colour.
ABOVE = {
    **{"camera_x": 0, "camera_y": 0, "camera_z": 101, "camera_fov": float(np.degrees(2 * np.arctan(0.02)))},
    **{"object1_shape": "own", "object1_scale": 2, "object1_z": 1},
    **{"ground_present": 0, "lamp1_present": 0, "sky_power": 1, "bounce": 0},
}
DARK = ABOVE | {"sky_power": 0}
SUNLIT = DARK | {"ground_present": 1, "lamp1_present": 1, "lamp1_x": 0, "lamp1_y": 0, "lamp1_size": 0}
RED, GREEN, BLUE, CLEAR = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (255, 0, 0, 0)
SQUARE, UVS = np.float32([(-1, 1, 0), (-1, -1, 0), (1, -1, 0), (1, 1, 0)]), np.float32([(0, 0), (0, 1), (1, 1), (1, 0)])
CUBE = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
TEXTURED = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
HALF_CUT = [[RED] * 8 + [(0, 0, 0, 0)] * 8]


def card(folder, material, *pictures, sampler=None, **arrays):
    tree, data = gltf_tree(
        **{"POSITION": SQUARE, "TEXCOORD_0": UVS, "indices": np.uint8([[0, 1, 2, 0, 2, 3]]).T} | arrays
    )
    tree["meshes"][0]["primitives"][0]["material"] = 0
    tree["materials"], tree["samplers"] = [material], [sampler or {"wrapS": 33071}]
    tree["images"] = [{"uri": data_uri(png(np.uint8(each)))} for each in pictures]
    tree["textures"] = [{"source": number, "sampler": 0} for number in range(len(pictures))]
    return {"own": read(folder, "card.glb", glb(tree, data))}


def light(image):
    shown = image / 255
    return np.where(shown <= 0.04045, shown / 12.92, ((shown + 0.055) / 1.055) ** 2.4)


def assert_shows(image, colour, within=0.06):
    np.testing.assert_allclose(light(image), np.broadcast_to(colour, image.shape), atol=within)


def two_sided(folder, points, faces, order):
    (folder / "a.mtl").write_text("newmtl out\nKd 1 0 0\nnewmtl in\nKd 0 0 1\n")
    groups = [f"usemtl out\n{obj([], faces)}", f"usemtl in\n{obj([], faces[:, ::-1])}"][::order]
    return {"own": read(folder, "a.obj", f"mtllib a.mtl\n{obj(points, [])}{''.join(groups)}")}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("shape", ["box", "bent box", "crosswise"])
def test_of_two_faces_back_to_back_the_one_that_faces_the_camera_shows(shape, order, tmp_path):
    points = CUBE + (shape == "bent box") * np.random.default_rng(0).uniform(-0.1, 0.1, (8, 3))
    assets = two_sided(tmp_path, points, SIDES, order)
    if shape == "crosswise":  # The inner triangles share no more than an edge with any outer one.
        text = (tmp_path / "a.obj").read_text().partition("usemtl")[0]
        text += f"usemtl in\n{obj([], [*SIDES[:, [3, 2, 1]], *SIDES[:, [3, 1, 0]]])}"
        assets = {"own": read(tmp_path, "a.obj", f"{text}usemtl out\n{obj([], SIDES)}")}
    mirror = {"object2_material": "metal", "object2_x": -1.5, "object2_scale_x": 0.1, "object2_scale": 3}
    for turn in 0, 37, 200:
        drawn = draw({"object1_shape": "own", "object1_rotation_z": turn, "sky_power": 0.3} | mirror, assets)
        red, _, blue = drawn["image"].astype(int).transpose(2, 0, 1)
        assert (blue <= red + 1).all()
        assert (red > blue + 60)[drawn["mask"] == 1].mean() > 0.7
        assert (red > blue + 60)[drawn["mask"] == 2].any()
    inside = {
        "object1_shape": "own",
        "object1_scale": 20,
        "lamp1_kind": "spot",
        "lamp1_power": 5000,
        "ground_present": 0,
    }
    red, _, blue = draw(inside, assets)["image"].transpose(2, 0, 1)
    assert not red.any()
    assert blue.max() > 100


@pytest.mark.parametrize("turn", [0, 180])
def test_a_dense_sheet_with_two_sides_keeps_its_outline_and_its_colours(turn, tmp_path):
    flat = sheet(lambda u, v: (u, v, 0 * u), 30, 30)
    drawn = draw(ABOVE | {"object1_rotation_x": turn}, two_sided(tmp_path, flat.vertices, flat.triangles, 1))
    assert drawn["mask"].sum() == 32 * 32
    assert_shows(drawn["image"][18:46, 18:46], (0, 0, 1) if turn else (1, 0, 0))


def test_simplifying_keeps_the_border_between_two_flat_colours():
    flat = sheet(lambda u, v: (u, v, 0 * u), 32, 32)
    corners = flat.vertices[flat.triangles]
    is_left = (corners[..., 0].mean(axis=1) < 0).repeat(3)[:, None]
    colours = np.float32(np.where(is_left, (1, 0, 0), (0, 0, 1)))
    mesh = Mesh(corners.reshape(-1, 3), np.arange(len(colours), dtype="i4").reshape(-1, 3), colours=colours)
    image = draw(ABOVE, {"own": mesh})["image"]
    assert_shows(image[18:46, 18:31], (1, 0, 0))
    assert_shows(image[18:46, 33:46], (0, 0, 1))


def test_a_shell_that_faces_inward_is_only_an_outline(tmp_path):
    faces = np.vstack([SIDES[:, :3], SIDES[:, [0, 2, 3]]])
    tree, data = gltf_tree(
        POSITION=np.float32(CUBE), indices=np.uint8(faces).reshape(-1, 1), _IN=np.uint8(faces[:, ::-1]).reshape(-1, 1)
    )
    tree["materials"] = [{"pbrMetallicRoughness": {"baseColorFactor": each}} for each in ([1, 0, 0, 1], [0, 0, 0, 1])]
    tree["meshes"] = [
        {"primitives": [{"attributes": {"POSITION": 0}, "indices": 1 + n, "material": n}]} for n in (0, 1)
    ]
    tree["nodes"] = [{"mesh": 1, "children": [1]}, {"mesh": 0, "scale": [0.75] * 3}]
    image = draw(ABOVE, {"own": read(tmp_path, "a.glb", glb(tree, data))})["image"]
    assert (image[22:42, 22:42, 0] > 200).all()
    assert not image[18, 18:46].any()


@pytest.mark.parametrize(
    "material", [TEXTURED, TEXTURED | {"alphaMode": "OPAQUE"}, TEXTURED | {"alphaMode": "MASK", "alphaCutoff": 0}]
)
def test_an_opaque_material_ignores_alpha(material, tmp_path):
    drawn = draw(ABOVE, card(tmp_path, material, [[CLEAR]], COLOR_0=np.float32([[1, 1, 1, 0]] * 4)))
    assert drawn["mask"].sum() == 32 * 32
    assert_shows(drawn["image"][18:46, 18:46], (1, 0, 0))


def half_cut(kind, folder):
    """A red square whose right half is cut away."""
    if kind == "obj":
        (folder / "a.mtl").write_text("newmtl a\nKd 1 0 0\nmap_d -clamp on cut.png\n")
        (folder / "cut.png").write_bytes(png(np.uint8([[255] * 64 + [0] * 64])))
        text = f"mtllib a.mtl\nusemtl a\n{obj(SQUARE, [])}vt 0 1\nvt 0 0\nvt 1 0\nvt 1 1\nf 1/1 2/2 3/3 4/4\n"
        return {"own": read(folder, "a.obj", text)}
    if kind == "vertices":
        return card(folder, {"alphaMode": "MASK"}, COLOR_0=np.float32([[1, 0, 0, 1 - u] for u in UVS[:, 0]]))
    if kind == "factor":  # Half of a ramp from 255 to 0 falls below a quarter in the middle.
        material = {"baseColorTexture": {"index": 0}, "baseColorFactor": [1, 1, 1, 0.5]}
        ramp = [[(255, 0, 0, alpha) for alpha in range(255, -1, -1)]]
        return card(folder, {"pbrMetallicRoughness": material, "alphaMode": "MASK", "alphaCutoff": 0.25}, ramp)
    return card(folder, TEXTURED | {"alphaMode": kind}, np.repeat(HALF_CUT, 8, axis=1))


@pytest.mark.parametrize("kind", ["MASK", "BLEND", "vertices", "factor", "obj"])
def test_a_cut_out_is_missing_from_the_image_the_layers_the_shadow_and_what_placement_sees(kind, tmp_path):
    assets, left = half_cut(kind, tmp_path), np.zeros((64, 64), bool)
    left[16:48, 16:32] = True
    drawn = draw(ABOVE, assets)
    np.testing.assert_array_equal(drawn["mask"], left)
    np.testing.assert_array_equal(drawn["depth"] > 0, left)
    assert_shows(drawn["image"][18:46, 18:31], (1, 0, 0))
    assert_shows(drawn["image"][18:46, 33:46], (1, 1, 1))

    # The camera is under the square, and sees only its shadow.
    under = SUNLIT | {
        "object1_z": 11,
        "camera_z": 10,
        "camera_fov": float(np.degrees(2 * np.arctan(0.2))),
        "lamp1_power": np.pi,
    }
    image = draw(under, assets)["image"]
    assert_shows(image[20:44, 20:28], 0)
    assert_shows(image[20:44, 36:60], 1)

    behind = {name: value for name, value in ABOVE.items() if name.startswith(("camera", "object"))}
    behind |= {"object1_shape": 10, "object2_shape": 0, "object2_scale": 2, "object2_z": -1, "ground_present": 0}
    studio = Studio().with_assets(assets).specialised(frozenset(behind))
    seen = studio.visible_pixels({name: np.array([value]) for name, value in behind.items()}, (64, 64), 10_000)
    assert (seen["object1"][0], seen["object2"][0]) == pytest.approx((512, 500), rel=0.04)


def test_a_mirror_sees_through_a_cut_out(tmp_path):
    """The camera lies between the square and a mirror, in which the square is then as large as from 100 away."""
    mirror = {"object2_material": "metal", "object2_scale": 8, "object2_z": -4, "object1_z": 51, "camera_z": 49}
    red, green, _ = light(draw(ABOVE | mirror, half_cut("MASK", tmp_path))["image"]).transpose(2, 0, 1)
    assert (red - green)[20:44, 19:29].min() > 0.4
    assert (red - green)[20:44, 35:45].max() < 0.05


@pytest.mark.parametrize("opacity", [0.25, 0.4, 0.5, 0.7, 0.9])
def test_a_translucent_surface_is_blended_evenly(opacity, tmp_path):
    assets = card(tmp_path, {"alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0, opacity]}})
    drawn = draw(ABOVE, assets)
    assert drawn["mask"].sum() == 32 * 32
    assert_shows(drawn["image"][18:46, 18:46], (1, 1 - opacity, 1 - opacity), 0.075)
    assert np.ptp(drawn["image"][18:46, 18:46, 1]) <= 2


@pytest.mark.parametrize(("wrap", "stripes"), [(10497, "rbrb"), (33071, "rbbb"), (33648, "rbbr")])
def test_a_texture_goes_on_as_its_sampler_says_with_sharp_pixels(wrap, stripes, tmp_path):
    assets = card(tmp_path, TEXTURED, [[RED, BLUE]], sampler={"wrapS": wrap, "magFilter": 9728}, TEXCOORD_0=2 * UVS)
    image = draw(ABOVE, assets)["image"]
    for left, stripe in zip(range(16, 48, 8), stripes, strict=True):
        assert_shows(image[18:46, left + 1 : left + 7], (1, 0, 0) if stripe == "r" else (0, 0, 1))


def test_a_material_s_own_light_shows_in_the_dark(tmp_path):
    black = {"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1]}}
    stronger = {"KHR_materials_emissive_strength": {"emissiveStrength": 2}}
    image = draw(DARK, card(tmp_path, black | {"emissiveFactor": [0.1, 0.4, 0], "extensions": stronger}))["image"]
    assert_shows(image[18:46, 18:46], (0.2, 0.8, 0), 0.01)

    turned = {"index": 1, "extensions": {"KHR_texture_transform": {"scale": [-1, 1], "offset": [1, 0]}}}
    mapped = TEXTURED | {"emissiveFactor": [1, 0.5, 1], "emissiveTexture": turned}
    image = draw(DARK, card(tmp_path, mapped, [[RED]], [[GREEN] * 8 + [BLUE] * 8]))["image"]
    assert_shows(image[18:46, 18:30], (0, 0, 1), 0.01)
    assert_shows(image[18:46, 34:46], (0, 0.5, 0), 0.01)


@pytest.mark.parametrize("inputs", [DARK, SUNLIT | {"object1_material": "rubber"}])
def test_an_unlit_material_has_its_colour_in_any_light(inputs, tmp_path):
    assets = card(tmp_path, TEXTURED | {"extensions": {"KHR_materials_unlit": {}}}, [[(200, 100, 50, 255)]])
    np.testing.assert_allclose(
        draw(inputs, assets)["image"][18:46, 18:46], np.full((28, 28, 3), (200, 100, 50)), atol=1
    )


@pytest.mark.parametrize("turn", [0, 180])
def test_a_map_of_normals_tilts_the_surface(turn, tmp_path):
    normal = np.array([0.48, 0.36, 0.8])  # To the right, and up the picture.
    assets = card(tmp_path, {"normalTexture": {"index": 0}}, [[(*np.rint(127.5 + 127.5 * normal), 255)]])
    drawn = draw(SUNLIT | {"object1_rotation_y": turn, "lamp1_x": 6, "lamp1_power": np.pi}, assets)
    normal[1] *= -1 if turn else 1
    np.testing.assert_allclose(drawn["normal"][20:44, 20:44], np.full((24, 24, 3), normal), atol=0.01)
    assert_shows(drawn["image"][20:44, 20:44], (normal[0] + normal[2]) / np.sqrt(2), 0.02)


def test_a_map_of_heights_tilts_the_surface_and_a_displacement_is_refused(tmp_path):
    rows, columns = np.mgrid[:2048, :2048]
    (tmp_path / "ramp.png").write_bytes(png(np.uint8((columns + 2 * rows) % 256)))  # It rises to the right, and down.
    corners = "".join(f"vt {u / 2048} {1 - v / 2048}\n" for u, v in 8 + 64 * UVS)
    text = f"mtllib a.mtl\nusemtl a\n{obj(SQUARE, [])}{corners}f 1/1 2/2 3/3 4/4\n"
    (tmp_path / "a.mtl").write_text("newmtl a\nbump -bm 2 ramp.png\n")
    drawn = draw(ABOVE, {"own": read(tmp_path, "a.obj", text)})
    slope = 2 * 0.01 * 2048 / 255
    normal = np.array([-slope, 2 * slope, 1]) / np.sqrt(1 + 5 * slope**2)
    np.testing.assert_allclose(drawn["normal"][20:44, 20:44], np.full((24, 24, 3), normal), atol=0.01)
    (tmp_path / "a.mtl").write_text("newmtl a\ndisp ramp.png\n")
    with pytest.raises(WorldgenError, match="displacement map 'disp'"):
        read(tmp_path, "a.obj", text)


def test_a_face_does_not_shadow_itself_though_its_normals_stray(tmp_path):
    normals = np.float32([(0.8, 0, 0.6)] * 4)
    image = draw(SUNLIT | {"lamp1_x": 1, "lamp1_power": np.pi}, card(tmp_path, {}, NORMAL=normals))["image"]
    assert_shows(image[20:44, 20:44], (0.8 + 0.6 * 6) / 37**0.5, 0.02)


def test_an_object_s_emission_adds_its_colour_and_lights_the_ground():
    ball = {"object1_shape": "sphere", "object1_green": 0.5, "object1_blue": 0, "object1_scale": 1, "ground_present": 1}
    assert_shows(draw(DARK | ball | {"object1_emission": 0.8})["image"][28:36, 28:36], (0.8, 0.4, 0), 0.01)
    ground = light(draw(DARK | ball | {"object1_emission": 5, "bounce": 1})["image"])[32, 48:, 0]
    # A ball of radiance L and radius r, at a height h and a distance d, gives a white floor the radiance L r² h / d³.
    np.testing.assert_allclose(ground, 5 * 0.25 / np.hypot(1, (np.arange(48, 64) - 31.5) / 16) ** 3, rtol=0.1)


@pytest.mark.parametrize("shape", ["sphere", "teapot"])
def test_a_lamp_shines_out_of_a_glowing_object(shape):
    lamp = SUNLIT | {"lamp1_kind": "spot", "lamp1_z": 1, "lamp1_cone": 180, "lamp1_power": 60, "object1_scale": 1}
    bare = draw(lamp | {"object1_shape": shape, "object1_present": 0})["image"]
    dark, glowing = (draw(lamp | {"object1_shape": shape, "object1_emission": each})["image"] for each in (0, 1))
    assert not dark[:16].any()
    assert bare[:16].min() > 30
    np.testing.assert_array_equal(glowing[:16], bare[:16])
    assert (glowing[30:34, 30:34] == 255).all()
