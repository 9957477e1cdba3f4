"""The section `physics` as it is read. No test here steps a frame."""

import numpy as np
import pytest
import shapely
import yaml
from scipy.spatial.transform import Rotation

import worldgen as wg
from tests.helpers import draw, mistake_in, scene_of
from worldgen.commands.main import main

SPEC = """worldgen: 1
factors:
  paint: {labels: [red, blue]}
noise:
  flicker: {range: [0, 1]}
physics:
  frame_rate: 12
  bodies:
    object1: {shape: sphere, x: -2, mass: 2}
    object2: {friction: "pick(paint, red=0.1, blue=0.6)"}
render:
  renderer: studio
  inputs:
    lamp1_value: flicker
"""
BALL, PAINT, INPUT = "{shape: sphere, x: -2, mass: 2}", "  paint: {labels: [red, blue]}\n", "    lamp1_value: flicker\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("frame_rate: 12", "§framerate: 12", "did you mean 'frame_rate'"),
        ("frame_rate: 12", "steps: §5000", "from 1 to 1000"),
        ("frame_rate: 12", "frame_rate: §0.1", "2,400 steps"),
        ("frame_rate: 12", "frame_rate: §0", "frame_rate must be from"),
        ("frame_rate: 12", "overlap: §yes", "known: refuse, allow"),
        ("frame_rate: 12", "floor: {restitution: §1.5}", "from 0 to 1"),
        ("frame_rate: 12", "dimensions: 2\n  §gravity: 10", "did you mean 'gravity_"),
        ("mass: 2", "mass: §0", "mass must be from"),
        ("mass: 2", "mass: §1e12", "mass must be from"),
        ("mass: 2", "mass: §2, density: 1", "only one of the two"),
        ("mass: 2", "mass: §1 + flicker", "'flicker' is under 'noise'"),
        ("mass: 2", "mass: §3 + object2_z", "cycle"),
        ("mass: 2", "§stiffness: 2", "'kind: driven'"),
        ("mass: 2", "kind: §heavy", "known: dynamic, driven"),
        ("mass: 2", "rotation: §30", "'random', or else angles"),
        ("mass: 2", "width: §2", "given by 'scale'"),
        ("shape: sphere", "shape: §circle", "flat body"),
        ("shape: sphere", "shape: §cone", "'cone'"),
        ("shape: sphere", "parts: [§{shape: sphere, scale_x: 2}]", "has to be round"),
        ("object1: " + BALL, "§floor: {}", "cannot be named 'floor'"),
        ("object1: " + BALL, "for i in 1..17:\n      §ball<i>: {}", "from 1 to 16 bodies"),
        (PAINT, PAINT + "  object2_x: {levels: §[0, 1]}\n", "needs a 'range'"),
        (PAINT, PAINT + "  §object2_x: {range: [0, 1], next: 0}\n", "cannot have a 'next'"),
        (PAINT, PAINT + "  object1_touches_floor: {range: §[0, 1]}\n", "levels: [0, 1]"),
        (INPUT, INPUT + "    object2_x: §1\n", "would not follow the body"),
        (INPUT, INPUT + "    object2_rotation_z: §30\n", "and not the body"),
        (
            "render:",
            "placement:\n  §for i in 1..2:\n    object<i>: {at: [object<i>_x], radius: 1}\nrender:",
            "add 'frames: first'",
        ),
    ],
)
def test_a_mistake_is_located(tmp_path, old, new, message):
    assert old in SPEC
    assert message in mistake_in(tmp_path, SPEC.replace(old, new))


@pytest.mark.parametrize("renderer", ["room", "canvas"])
def test_a_renderer_that_cannot_pose_a_body_is_refused(renderer):
    with pytest.raises(wg.SpecError, match=f"bodies.object1: {renderer} has an object of this name"):
        wg.load({"worldgen": 1, "physics": {"bodies": {"object1": {}}}, "render": {"renderer": renderer}})


def test_a_body_cannot_be_drawn_at_another_size(tmp_path):
    spec = SPEC.replace("mass: 2", "scale: §2") + "    object1_scale: 1\n"
    assert "would not show what collides" in mistake_in(tmp_path, spec)


def test_a_body_that_nothing_draws_is_refused():
    with pytest.raises(wg.SpecError, match="Name its body as one of the renderer's objects"):
        wg.load({"worldgen": 1, "physics": {"bodies": {"ball": {}}}, "render": {"renderer": "studio"}})


def test_info_says_what_physics_moves(capsys):
    assert main(["info", "clevrer"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert any(line.startswith("physics: object1,") and "25 frames a second, of 10 steps" in line for line in lines)
    assert any(line.startswith("  object1_spin ") and "next: physics" in line for line in lines)
    assert sum("object9_touches_object10," in line for line in lines) < 40


def test_physics_is_the_next_of_ordinary_variables():
    world = wg.load(yaml.safe_load(SPEC))
    assert len(world.factors) == 1 + 2 * 13
    assert world.outcomes == ("object1_touches_object2", "object1_touches_floor", "object2_touches_floor")
    assert ("paint", "object1_x") in world.instantaneous_edges
    assert ("object1_velocity_x", "object2_spin_z") in world.lagged_edges
    assert wg.load(world.spec).spec == world.spec


def test_nothing_causes_a_driven_body_but_its_target():
    world = wg.load("pusht")
    causes = {cause for cause, effect in world.lagged_edges + world.instantaneous_edges if effect == "agent_x"}
    assert causes == {"agent_x", "agent_velocity_x", "target_x"}
    assert "agent_angle" not in world.factors


def test_a_child_changes_one_property_of_a_body():
    child = {"extends": "pusht", "physics": {"walls": None, "bodies": {"block": {"mass": 2, "centre": None}}}}
    physics = wg.load({"worldgen": 1, **child}).spec["physics"]
    assert (physics["bodies"]["block"]["mass"], physics["bodies"]["block"]["inertia"]) == ("2", "3000")
    assert not [key for key in [*physics, *physics["bodies"]["block"]] if key.startswith(("walls", "centre"))]


def test_the_new_words_are_still_names():
    assert scene_of(factors={name: {"range": [0, 1]} for name in ("physics", "shared_area")}).physics is None


def rotations(n, start):
    columns = draw(n, physics={"bodies": {"box": start}})
    return Rotation.from_quat(np.stack([columns[f"box_quaternion_{axis}"] for axis in "xyzw"], axis=1))


def test_starting_angles_turn_about_the_fixed_axes():
    found = rotations(1, {"rotation_x": 20, "rotation_y": -50, "rotation_z": 110})
    np.testing.assert_allclose(found.as_euler("xyz", degrees=True), [[20, -50, 110]])


def test_a_random_rotation_is_uniform():
    matrices = rotations(20_000, {"rotation": "random"}).as_matrix()
    np.testing.assert_allclose(matrices.mean(axis=0), 0, atol=0.02)
    np.testing.assert_allclose((matrices**2).mean(axis=0), 1 / 3, atol=0.01)


@pytest.mark.parametrize("domain", [{"range": [0.5, 3]}, {"levels": [0, 1, 2]}], ids=["anywhere", "edge on edge"])
def test_shared_area_is_shapely_s(domain):
    names = [f"{key}{number}" for number in (1, 2) for key in "xywha"]
    call = ", ".join(f"{name} * pi / 2" if name[0] == "a" else name for name in names)
    outcomes = {"area": {"range": [0, 100], "is": f"shared_area({call})"}}
    columns = draw(300, factors=dict.fromkeys(names, domain), outcomes=outcomes)

    def rectangle(row, number):
        x, y, width, height, angle = (columns[f"{key}{number}"][row] for key in "xywha")
        corners = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
        corners = (corners.real * width + 1j * corners.imag * height) / 2 * 1j**angle + x + 1j * y
        return shapely.MultiPoint(np.c_[corners.real, corners.imag].round(12)).convex_hull

    expected = [rectangle(row, 1).intersection(rectangle(row, 2)).area for row in range(300)]
    assert 0 < np.count_nonzero(expected) < 300
    np.testing.assert_allclose(columns["area"], expected, atol=1e-9)
