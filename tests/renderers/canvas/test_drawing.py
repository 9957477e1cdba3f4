import numpy as np
import pytest
from scipy import ndimage, stats

from tests.renderers.canvas import oracle
from tests.renderers.canvas.helpers import canvas, coverage, drawn, points

SHAPES = "circle ellipse square rectangle triangle heart regular_polygon polygon line curve".split()  # noqa: SIM905
SIZES = [(20, 20), (8, 9), (13, 37), (33, 17)]


def random_thing(random, shape):
    """Of any size from a speck to far more than the image, and often thin or off the edge."""

    def length():
        return random.choice([0.01, 0.05, 0.3, 0.6, 1.5, 6], p=[0.1, 0.15, 0.3, 0.3, 0.1, 0.05]) * random.uniform(
            0.5, 1
        )

    thing = {name: random.random() for name in ("red", "green", "blue", "hue", "saturation")} | {
        "shape": shape,
        "x": random.uniform(-0.1, 1.1),
        "y": random.uniform(-0.1, 1.1),
        "rotation": random.choice([0, 90, random.uniform(-360, 360)], p=[0.1, 0.1, 0.8]),
        "scale": random.uniform(0.5, 1.5),
        "opacity": min(1, random.uniform(0.3, 2)),
        "present": int(random.random() < 0.9),
    }
    if shape in ("polygon", "line", "curve"):
        thing |= points(*random.uniform(-1, 1, (random.integers(3 - (shape == "line"), 8), 2)) * (length() + 0.2))
        return thing if shape == "polygon" else thing | {"thickness": min(length() / 3, 0.15)}
    thing |= {"width": length()} if shape in ("circle", "square") else {"width": length(), "height": length()}
    return thing | {"sides": int(random.integers(3, 10))} if shape == "regular_polygon" else thing


def render(size, background, things, **more):
    inputs = {f"object{number}": thing for number, thing in enumerate(things, 1)}
    return drawn({**inputs, **{f"background_{name}": value for name, value in background.items()}, **more}, size)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_covers_what_the_slow_renderer_finds(shape):
    random = np.random.default_rng(SHAPES.index(shape))
    for size in SIZES * 3:
        thing = random_thing(random, shape) | {"red": 1, "saturation": 0, "opacity": 1, "present": 1}
        error = render(size, {}, [thing])["image"][..., 0] / 255 - oracle.draw(size, {}, [thing], 12)[1][0]
        assert abs(error).max() < 0.06, thing
        assert abs(error).mean() < 0.004, thing


@pytest.mark.parametrize("seed", range(12))
def test_random_scenes_agree_with_the_slow_renderer(seed):
    random, size = np.random.default_rng(100 + seed), SIZES[seed % 4]
    things = [random_thing(random, str(shape)) for shape in random.choice(SHAPES, 32 if seed == 1 else 6)]
    background = dict(zip(("red", "green", "blue"), random.random(3), strict=True))
    row, (image, coverages) = render(size, background, things), oracle.draw(size, background, things, 12)
    assert abs(row["image"] / 255 - image).max() < 0.06
    numbers = np.arange(1, len(things) + 1)
    sure = (abs(coverages - 0.5) > 0.06).all(axis=0)
    np.testing.assert_array_equal(row["mask"][sure], (numbers[:, None, None] * (coverages > 0.5)).max(axis=0)[sure])
    for box, found in zip(row["boxes"], ndimage.find_objects(row["mask"], len(things)), strict=True):
        assert box.tolist() == ([found[1].start, found[0].start, found[1].stop, found[0].stop] if found else [0] * 4)


def test_binary_edges_sample_the_pixels_centres():
    random, wrong, inside = np.random.default_rng(7), 0, 0
    for size in SIZES * 10:
        things = [random_thing(random, str(shape)) | {"opacity": 1} for shape in random.choice(SHAPES, 5)]
        row, (image, coverages) = (
            render(size, {"value": 0}, things, edges="binary"),
            oracle.draw(size, {"value": 0}, things, 1),
        )
        same = row["mask"] == (np.arange(1, 6)[:, None, None] * coverages).max(axis=0)
        assert abs(row["image"] - 255 * image)[same].max() < 0.501
        wrong, inside = wrong + (~same).sum(), inside + (row["mask"] > 0).sum()
    assert wrong < 0.003 * inside  # A centre may lie between a curve and its chord.


SQUARE = (0.2, 0.2), (0.7, 0.2), (0.7, 0.7), (0.2, 0.7)


@pytest.mark.parametrize(
    ("thing", "area"),
    [
        ({"shape": "ellipse", "width": 0.03, "height": 0.05}, np.pi * 0.03 * 0.05 / 4),
        ({"shape": "circle", "width": 0.9}, np.pi * 0.45**2),
        ({"shape": "circle", "width": 1, "x": 0, "y": 1}, np.pi / 16),
        ({"shape": "circle", "width": 10_000, "scale": 100}, 1),
        ({"shape": "heart", "width": 0.8}, 0.64 * 180 * np.pi / (32 * 28.9233)),
        ({"shape": "regular_polygon", "sides": 64, "width": 0.8}, 32 * 0.16 * np.sin(np.pi / 32)),
        ({"shape": "rectangle", "width": 0}, 0),
        ({"shape": "polygon", **points(*SQUARE)}, 0.25),
        ({"shape": "polygon", **points(*SQUARE[::-1])}, 0.25),
        ({"shape": "polygon", **points(*SQUARE * 8)}, 0.25),
        ({"shape": "polygon", **points(*SQUARE[:2], *SQUARE[:1:-1])}, 0.125),
        ({"shape": "polygon", **points(*SQUARE, *SQUARE[::-1])}, 0),
        ({"shape": "polygon", **points((-1e4, -1e4), (1e4, 1e4), (1e4, -1e4)), "scale": 100}, 0.5),
        ({"shape": "line", "thickness": 0.1, **points(*SQUARE[:3])}, 0.1 - 0.05**2 * (1 - np.pi / 4)),
        ({"shape": "line", "thickness": 0.01, **points(*SQUARE[::2] * 16)}, 0.01 * 0.5**0.5 + np.pi * 0.005**2),
        ({"shape": "line", **points(*SQUARE[:1] * 3)}, 0),
        ({"shape": "line", "thickness": 0, **points(*SQUARE)}, 0),
        ({"shape": "curve", "thickness": 0.1, **points(SQUARE[0], *SQUARE[:2])}, 0.05),
        ({"shape": "curve", "thickness": 0.1, **points((0.1, 0.7), (0.5, -0.1), (0.9, 0.7))}, 0.08 * 1.478943),
    ],
)
def test_areas_are_the_closed_forms(thing, area):
    assert coverage(128, **thing).mean() == pytest.approx(area, rel=3e-3, abs=1e-6)


def test_the_longest_curve_fits_in_the_kernel_s_room():
    scribble = points(*np.random.default_rng(0).uniform(-300, 300, (32, 2)))
    assert coverage(16, shape="curve", thickness=2000, **scribble).min() == 1


def test_a_blob_is_a_sum_of_four_waves_that_its_seed_picks():
    angles, steps = np.linspace(0, 2 * np.pi, 64, endpoint=False), np.arange(0.125, 127, 0.25)
    rays = 127.5 + np.array([np.outer(np.sin(angles), steps), np.outer(np.cos(angles), steps)])
    outlines = []
    for seed in 0, 0.5, 1, 2, 2**32:
        large = coverage(256, shape="blob", width=0.9, seed=seed)
        radii = ndimage.map_coordinates(large, rays, order=1).sum(axis=1) / 4 / (0.9 * 256)
        waves = abs(np.fft.rfft(radii)) / 32
        assert (waves[0] / 2, waves[2:6].sum()) == pytest.approx((0.325, 0.175), abs=1e-3)
        assert max(waves[1], *waves[6:]) < 5e-4
        small = coverage(16, shape="blob", width=0.9, seed=seed)
        assert abs(small - large.reshape(16, 16, 16, 16).mean(axis=(1, 3))).max() < 0.03
        assert all(abs(radii - other).max() > 0.02 for other in outlines)
        outlines.append(radii)


@pytest.mark.parametrize("edges", ["smooth", "binary"])
@pytest.mark.parametrize("size", [(9, 8), (20, 37)])
def test_an_image_does_not_depend_on_the_ones_before(size, edges):
    factors = {f"object1_{name}": {"range": [-1, 2]} for name in ("x", "y", *points(*SQUARE))}
    factors |= {"object1_shape": {"labels": [*SHAPES, "blob"]}, "object1_scale": {"range": [0, 6]}}
    data = canvas({"edges": edges, "background": "noise"}, size, factors).samples(3000)
    forwards, backwards = data[:], data[::-1]
    for key in "image", "mask":
        np.testing.assert_array_equal(forwards[key], backwards[key][::-1])


def test_the_view_is_centred_and_clips_leave_the_background():
    inputs = {"view_width": 4, "view_height": 2, "object1": {"shape": "square", "x": 1, "y": 0.5, "width": 1}}
    assert drawn(inputs, (32, 32))["boxes"].tolist() == [[4, 8, 12, 16]]
    assert drawn(inputs, (16, 64))["boxes"].tolist() == [[20, 0, 28, 8]]
    for width in 1, 50:
        inputs["object1"]["width"] = width
        clip = {"left": 0.75, "top": 0.25, "right": 1.3, "bottom": 0.5}
        row = drawn(inputs | {"clip": clip, "background_blue": 1}, 32)
        assert row["boxes"].tolist() == [[6, 10, 10, 12]]
        np.testing.assert_array_equal(row["image"], np.where(row["mask"][..., None], 255, [0, 0, 255]))


@pytest.mark.parametrize(
    ("colour", "expected"),
    [
        ({"value": 0.2}, [51, 51, 51]),
        ({"green": 1}, [0, 255, 0]),
        ({"hue": 0.5}, [0, 255, 255]),
        ({"hue": 0.5, "green": 0.2}, [0, 51, 0]),
    ],
)
def test_a_colour_needs_only_the_inputs_that_differ(colour, expected):
    image = drawn({"object1": colour})["image"]
    assert (image[32, 32].tolist(), image[0, 0].tolist()) == (expected, [0, 0, 0])
    image = drawn({"background": colour})["image"]
    assert (image[32, 32].tolist(), image[0, 0].tolist()) == ([255, 255, 255], expected)


def test_only_the_objects_that_a_scene_sets_are_drawn_and_a_clear_one_has_no_mask():
    row = drawn({"object2_x": 0.25, "object4": {"x": 0.75, "opacity": 0.1}, "object5_opacity": 0})
    assert row["boxes"].tolist() == [[0] * 4, [8, 24, 24, 40], [0] * 4, [40, 24, 56, 40], [0] * 4]


def test_the_noise_is_uniform_and_independent():
    images = canvas({"background": "noise", "object1_present": 0}).samples(20)[:]["image"]
    assert stats.chisquare(np.bincount(images.ravel(), minlength=256)).pvalue > 1e-3
    for axis in range(4):
        assert abs(np.corrcoef(images.ravel(), np.roll(images, 1, axis).ravel())[0, 1]) < 0.01
    tinted = drawn({"background": "noise", "background_red": 0.4, "object1_present": 0})["image"]
    assert tinted.max(axis=(0, 1)).tolist() == [102, 0, 0]
