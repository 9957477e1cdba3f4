"""The images of the room's general kernel."""

import itertools

import numpy as np
import pytest

import worldgen as wg
from tests.helpers import ROOT, assert_same, room, take
from tests.renderers.room import oracle
from tests.renderers.room.helpers import EXTREMES, LAYERS, draw, psnr, random_rows, thing
from worldgen.renderers.room.classic import kernel as classic_kernel
from worldgen.renderers.room.general import kernel as general_kernel
from worldgen.renderers.room.inputs import CLASSIC_NAMES, INPUTS, SHAPES, THINGS
from worldgen.world import engine_of

FROM_ABOVE = {"camera_elevation": 35, "camera_distance": 7}


def assert_like_the_slow_renderer(rows, size, least):
    for image, row in zip(draw(rows, size)["image"], rows, strict=True):
        expected = oracle.render(size, row, 13)["image"]
        assert psnr(image, expected) > least, row
        assert np.abs(image - expected).max() < 90, row  # No pixel takes a wrong surface.


def classic_rows(count, shapes=SHAPES[:4]):
    random = np.random.default_rng(0)
    ranges = {name: INPUTS[name].range for name in ("floor_hue", "wall_hue", "object_hue", "scale", "orientation")}
    return [
        {name: random.uniform(*ends) for name, ends in (ranges | {"light_azimuth": (0, 360)}).items()}
        | {"shape": shape}
        for shape in itertools.islice(itertools.cycle(shapes), count)
    ]


@pytest.mark.parametrize("objects", range(1, 9))
@pytest.mark.parametrize("framed", [True, False], ids=["framed", "anywhere"])
def test_random_rows_agree_with_the_slow_renderer(objects, framed):
    size = [(32, 32), (21, 45), (47, 19)][objects % 3]
    assert_like_the_slow_renderer(random_rows(3, objects, framed=framed), size, 30)


@pytest.mark.parametrize("size", [(8, 8), (8, 300), (300, 8)])
def test_extreme_sizes(size):
    assert_like_the_slow_renderer(random_rows(4, 2, framed=True), size, 30)


@pytest.mark.parametrize("case", EXTREMES)
def test_extreme_inputs(case):
    """The odd size puts rays exactly along the axes."""
    assert_like_the_slow_renderer(EXTREMES[case], (25, 25), 32)


def test_a_large_image_is_exact_away_from_edges():
    rows = [row | {"floor_pattern": "plain", "wall_pattern": "plain"} for row in random_rows(2, 5, framed=True)]
    for image, row in zip(draw(rows, (200, 270))["image"], rows, strict=True):
        assert (np.abs(image - oracle.render((200, 270), row, 1)["image"]) > 1).mean() < 0.04


def test_one_object_shadows_another():
    """Both are on the line from the light to the origin. Without the light's share, grey is ambient and headlight."""
    below = FROM_ABOVE | {"light_x": 0, "light_z": 0} | thing(1, saturation=0, value=0.6)
    out = draw([below | thing(2, "cylinder", y=2.5, scale=1.5, present=p) for p in (0, 1)], (64, 64), LAYERS)
    top = (out["mask"] == 1).all(axis=0) & (out["normal"][0, ..., 1] > 0.99)
    lit, shadowed = np.median(out["image"][:, top], axis=(1, 2))
    assert shadowed == pytest.approx(0.6 * 255 * (0.3386 + 0.6122 * np.sin(np.radians(35))), abs=1)
    assert lit > shadowed + 100


def test_the_nearer_object_hides_the_other_whatever_their_numbers():
    near, far = {"z": -1, "hue": 0, "scale": 1.2}, {"z": 2, "hue": 0.6, "scale": 0.6}
    rows = [thing(1, **near) | thing(2, **far), thing(2, **near) | thing(1, **far)]
    out = draw(rows, (32, 32), ["mask"])
    assert [np.unique(mask).tolist() for mask in out["mask"]] == [[0, 1], [0, 2]]
    np.testing.assert_array_equal(*out["image"])


def test_an_absent_object_leaves_no_trace_and_keeps_the_others_numbers():
    first, third = thing(1, "cone", x=-1), thing(3, "crank", x=1)
    absent = draw([first | thing(2, y=1, present=0) | third | thing(8, present=0.49)], (32, 32), LAYERS)
    assert_same(absent, draw([first | third], (32, 32), LAYERS))
    assert np.unique(absent["mask"]).tolist() == [0, 1, 3]


def test_every_input_shows():
    start = FROM_ABOVE | {"camera_fov": 60, "light_saturation": 0.5, "floor_pattern": "checks", "wall_pattern": "tiles"}
    for number in range(1, 9):
        start |= thing(number, "crank", x=1.6 * ((number - 1) % 4 - 1.5), z=2.0 * (number // 5) - 1, value=0.7)
    for name, declared in INPUTS.items():
        if name in {*CLASSIC_NAMES, "pixel_noise"}:
            continue
        values = declared.labels
        if not values:
            (low, high), value = declared.range, start.get(name, declared.default)
            step = 0.6 if name.endswith("present") else 0.1 * (declared.period or high - low)
            values = value, value + step if value + step <= high else value - step
        images = draw([start | {name: value} for value in values], (64, 64))["image"].astype(int)
        assert min((np.abs(a - b) > 8).sum() for a, b in itertools.combinations(images, 2)) > 15, name


def test_the_crank_shows_every_rotation():
    """Between 45 degrees each way about x, these triples of angles are all different turns."""
    turns = itertools.product((-45, 0, 45), range(0, 360, 45), range(0, 360, 45))
    turns = [*turns, *((90, y, 0) for y in range(0, 360, 45)), *((-90, y, 0) for y in range(0, 360, 45))]
    rows = [thing(1, "crank", y=0.5, rotation_x=x, rotation_y=y, rotation_z=z) for x, y, z in turns]
    images = draw(rows, (32, 32))["image"].reshape(len(rows), -1).astype(float)
    squares = np.square(images).sum(axis=1)
    distances = (squares + squares[:, None] - 2 * images @ images.T)[np.triu_indices(len(rows), 1)]
    assert distances.min() > 10 * 100**2  # As if ten bytes were off by 100.


@pytest.mark.parametrize(
    ("shape", "axis", "turn"),
    [("cube", "y", 90), ("cube", "z", -270), ("cylinder", "y", 33), ("sphere", "x", 71), ("ellipsoid", "x", 180)],
)
def test_a_turn_that_symmetry_hides_changes_no_byte(shape, axis, turn):
    rows = [thing(1, shape, **{f"rotation_{axis}": start + angle}) for start in (0, 20) for angle in (0, turn)]
    images = draw(rows, (32, 32))["image"]
    np.testing.assert_array_equal(images[::2], images[1::2])


@pytest.mark.parametrize("size", [(32, 32), (21, 35)])
@pytest.mark.parametrize("rows", [classic_rows(12), classic_rows(14, SHAPES), random_rows(20, 4, framed=True)])
def test_layers_change_neither_the_image_nor_each_other(rows, size):
    whole = draw(rows, size, LAYERS)
    for layers in [], ["mask"], ["depth"], ["normal"]:
        assert_same(draw(rows, size, layers), {key: whole[key] for key in ("image", *layers)})


def test_the_two_kernels_agree():
    rows = classic_rows(200)
    classic = draw(rows, (64, 64))["image"]
    differences = np.abs(draw([row | {"object1_x": 0} for row in rows], (64, 64))["image"].astype(int) - classic)
    assert 0 < differences.mean() < 0.03
    assert (differences > 4).mean(axis=(1, 2, 3)).max() < 0.006  # Up to one line of pixels, along a crease.


@pytest.mark.parametrize("name", ["object1_x", "object1_rotation_y", "camera_elevation", "light_saturation"])
def test_the_image_does_not_jump_where_an_input_reaches_its_default(name):
    rows = classic_rows(40)
    at, beside = (draw([row | {name: value} for row in rows], (32, 32))["image"] for value in (0, 1e-30))
    np.testing.assert_array_equal(at, beside)


def test_a_second_object_changes_only_the_pixels_near_it():
    rows = [row | {"orientation": 0, "light_azimuth": 0} | thing(2, x=1.6, scale=0.2) for row in classic_rows(40)]
    images = [draw([row | {"object2_present": present} for row in rows], (64, 64))["image"] for present in (0, 1)]
    changed = (images[0] != images[1]).any(axis=(0, 1, 3))
    assert changed[52:].any()
    assert not changed[:52].any()


@pytest.mark.parametrize("size", [(32, 48), (19, 37)])
@pytest.mark.parametrize("rows", [classic_rows(30, SHAPES), random_rows(230, 3, ends=0.3)], ids=["classic", "any"])
def test_a_row_does_not_depend_on_its_neighbours(rows, size):
    whole = draw(rows, size, LAYERS)
    assert_same(draw(rows[::-1], size, LAYERS), take(whole, slice(None, None, -1)))
    for row in range(0, len(rows), 4):
        assert_same(draw([rows[row]], size, LAYERS), take(whole, [row]))


def guard(monkeypatch, kernel):
    """Give it each array between bands of set bits, which are NaN if it reads them as floats."""
    compiled, band = kernel.load(), 4096

    def guarded(*arguments):
        copies = []

        def banded(each):
            if isinstance(each, tuple):
                return tuple(map(banded, each))
            if not isinstance(each, np.ndarray):
                return each
            block = np.full(each.nbytes + 2 * band, 255, np.uint8)
            copy = np.ndarray(each.shape, each.dtype, block, band)
            copy[...] = each
            copies.append((each, copy, block))
            return copy

        compiled(*banded(arguments))
        for place, (array, copy, block) in enumerate(copies):
            assert min(block[:band].min(), block[-band:].min()) == 255, f"it wrote outside array {place}"
            array[...] = copy

    monkeypatch.setattr(kernel, "load", lambda: guarded)


@pytest.mark.parametrize("size", [(8, 8), (16, 16), (15, 30), (17, 31), (46, 48), (8, 1024), (1024, 8)])
def test_kernels_stay_within_their_arrays(monkeypatch, size):
    count = 12 if max(size) > 100 else 100
    specks = [row | {"camera_distance": 20, "camera_fov": 120} for row in random_rows(count // 4, 8, framed=True)]
    batches = [random_rows(count, 8, ends=0.5) + specks, classic_rows(count), *EXTREMES.values()]
    expected = [draw(rows, size, LAYERS) for rows in batches]
    guard(monkeypatch, general_kernel.KERNEL)
    guard(monkeypatch, classic_kernel.KERNEL)
    for rows, unguarded in zip(batches, expected, strict=True):
        out = draw(rows, size, LAYERS)
        assert all(np.array_equal(out[key], unguarded[key]) for key in out)  # So there is no NaN either.
        assert 0 < out["depth"].min() <= out["depth"].max() <= 50


@pytest.mark.parametrize(("name", "kernel"), [("light_azimuth", classic_kernel), ("object1_x", general_kernel)])
def test_a_data_set_loads_the_one_kernel_that_its_rows_use(monkeypatch, name, kernel):
    loaded = set()
    for each in classic_kernel, general_kernel:
        monkeypatch.setattr(each.KERNEL, "load", lambda each=each, load=each.KERNEL.load: loaded.add(each) or load())
    data = room({name: {"levels": [0, 1]}}, 8).grid()
    assert loaded == {kernel}
    data[:]
    assert loaded == {kernel}


def test_two_names_for_one_input_are_refused():
    with pytest.raises(wg.SpecError, match="'scale' and 'object1_scale' are two names"):
        room({"scale": {"range": [1, 2]}}, inputs={"object1_scale": 1})


def test_the_manual_s_table_of_inputs():
    page = (ROOT / "docs" / "room.md").read_text()
    for prefix, inputs in {"camera": "camera", "light": "light", "floor": "floor", "objectN": "object1"}.items():
        for name, declared in THINGS[inputs].items():
            values = ", ".join(declared.labels) if declared.labels else "{:g} to {:g}".format(*declared.range)
            default = declared.default if declared.labels else f"{declared.default:g}"
            assert f"| `{prefix}_{name}` | {values}{', cyclic' * bool(declared.period)} | {default} |" in page


@pytest.mark.parametrize("size", [(16, 16), (37, 21), (9, 80)])
@pytest.mark.parametrize("inputs", [{}, {"camera_elevation": 40, "object2_x": 1}])
def test_the_room_leaves_no_byte_of_unzeroed_arrays(monkeypatch, inputs, size):
    factors = {"shape": {"labels": ["cube", "sphere", "cone"]}, "orientation": {"range": [-180, 180]}}
    spec = {"worldgen": 1, "factors": factors, "render": {"size": size, "layers": ["depth"], "inputs": inputs}}
    world = wg.load(spec)
    render, batches = type(engine_of(world).binding.renderer).render, []
    for byte in 0, 255:

        def soiled(self, inputs, words, out, byte=byte):
            for key in self.fills_every_byte_of:
                out[key].view(np.uint8).fill(byte)
            render(self, inputs, words, out)

        monkeypatch.setattr(type(engine_of(world).binding.renderer), "render", soiled)
        batches.append(world.samples(40)[:])
    assert_same(*batches)
