"""Parents and quaternions, against SciPy's rotations."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import worldgen as wg
from worldgen.world import engine_of

from .test_sight import SIZE

PARENTS = {1: 3, 2: None, 3: 2, 4: 2}  # A child may come before its parent.
ANGLES, QUATERNION = [f"rotation_{axis}" for axis in "xyz"], [f"quaternion_{axis}" for axis in "xyzw"]


def world_of(names, inputs):
    factors = {
        f"object{i}_{name}": {"range": [-360, 360] if name in ANGLES else [-9, 9]} for i in PARENTS for name in names
    }
    for i in PARENTS:
        inputs = {f"object{i}_{name}": value for name, value in {"scale_x": 1.5, "scale": 0.3 * i}.items()} | inputs
    inputs |= {"object3_pivot_x": -0.5, "object3_shape": "cylinder", "ground_present": 0, "camera_fov": 70}
    return wg.load({"worldgen": 1, "factors": factors, "render": {"renderer": "studio", "inputs": inputs}}, size=SIZE)


def in_world(values, i):
    def columns(names):
        return np.stack([values[f"object{i}_{name}"] for name in names], axis=1)

    position = columns("xyz")
    turn = Rotation.from_quat(columns(QUATERNION)) * Rotation.from_euler("xyz", columns(ANGLES), degrees=True)
    if PARENTS[i] is None:
        return position, turn
    origin, outer = in_world(values, PARENTS[i])
    return origin + outer.apply(position), outer * turn


@pytest.mark.filterwarnings("ignore:Gimbal lock")
@pytest.mark.parametrize("inputs", [{}, {"object2_present": 0}])
def test_a_chain_is_drawn_and_counted_as_the_same_objects_without_parents(inputs):
    random, rows = np.random.default_rng(0), 24
    values = {f"object{i}_{name}": random.uniform(-1, 1, rows) for i in PARENTS for name in [*"xyz", *QUATERNION]}
    values |= {f"object{i}_{name}": random.uniform(-360, 360, rows) for i in PARENTS for name in ANGLES}
    for i in PARENTS:  # Gimbal lock, and close to it.
        values[f"object{i}_rotation_y"][:8] = 90 * random.integers(-1, 2, 8) + np.repeat([0, 1e-7], 4)
        for axis in "xyz":
            values[f"object{i}_quaternion_{axis}"][:8] = 0
    plain = {}
    for i in PARENTS:
        position, turn = in_world(values, i)
        columns = np.hstack([position, turn.as_euler("xyz", degrees=True)]).T
        plain |= {f"object{i}_{name}": column for name, column in zip([*"xyz", *ANGLES], columns, strict=True)}
    parents = {f"object{i}_parent": f"object{parent}" for i, parent in PARENTS.items() if parent}
    worlds = world_of([*"xyz", *ANGLES, *QUATERNION], inputs | parents), world_of([*"xyz", *ANGLES], inputs)
    masks, counts = [], []
    for world, own in zip(worlds, (values, plain), strict=True):
        masks.append(world.render(own, layers=["mask"])["mask"])
        binding = engine_of(world).binding
        given = binding.inputs(np.arange(rows), np.stack([own[name] for name in world.factors], axis=1))
        counts.append(np.array(list(binding.renderer.visible_pixels(given, SIZE, 10**6).values())))
    assert (masks[1] == 1).sum() > 500
    assert (masks[0] != masks[1]).sum() <= 2
    np.testing.assert_allclose(*counts, atol=1)


def studio(**inputs):
    spec = {"worldgen": 1, "factors": {"camera_roll": {"levels": [0, 1]}}, "render": {"renderer": "studio"}}
    spec["render"]["inputs"] = inputs
    return wg.load(spec)


def test_a_quaternion_of_zeros_turns_nothing_and_a_child_starts_at_its_parent():
    expected = studio(object1={"present": 0}, object2={"x": 1, "z": 0.75})
    world = studio(object1={"present": 0, "x": 1, "z": 0.75}, object2={"parent": "object1", "quaternion": {"w": 0}})
    np.testing.assert_array_equal(world.render({"camera_roll": 0}), expected.render({"camera_roll": 0}))


@pytest.mark.parametrize("renderer", ["studio", "canvas"])
@pytest.mark.parametrize(
    ("parents", "line", "message"),
    [
        (["none", "object2"], 8, "object2 cannot be its own ancestor: its parent can be object2"),
        (["object2", "object1"], 7, "its parent can be object2, whose parent can be object1"),
        (["none", "object3 if object1_x > 0 else object1"], 8, "the parent of object2 can be object3, and the scene"),
    ],
)
def test_bad_parents_are_located(tmp_path, renderer, parents, line, message):
    lines = ["worldgen: 1", "factors:", "  object1_x: {levels: [0, 1]}", "render:", f"  renderer: {renderer}"]
    lines += ["  inputs:", *(f"    object{i}_parent: {parent}" for i, parent in enumerate(parents, 1))]
    (tmp_path / "arm.yaml").write_text("\n".join(lines))
    with pytest.raises(wg.SpecError, match=f"arm.yaml:{line}:.*{message}"):
        wg.load(tmp_path / "arm.yaml")
