"""Physics as a mechanism, through the public interface. tests/physics has the solver's own closed forms."""

import pickle

import numpy as np
import pytest
import trimesh

import worldgen as wg
from tests.helpers import facts
from worldgen.renderers.studio.meshes import MESHES


def studio(bodies, physics=None, inputs=None, **sections):
    render = {"renderer": "studio", "size": 16, "inputs": inputs}
    return wg.load({"worldgen": 1, "physics": {"bodies": bodies, **(physics or {})}, "render": render, **sections})


def canvas(bodies, physics=None, size=16, **sections):
    physics = {"dimensions": 2, "frame_rate": 10, "bodies": bodies, **(physics or {})}
    return wg.load({"worldgen": 1, "physics": physics, "render": {"renderer": "canvas", "size": size}, **sections})


def column(world, batch, name):
    key = next(key for key in ("factors", "confounders", "outcomes") if name in getattr(world, key))
    return batch[key][..., getattr(world, key).index(name)]


@pytest.fixture(scope="module")
def cradle():
    """A disc of a hidden mass hits one of mass 1, head on and without loss. A third is out of the way."""
    disc = {"shape": "circle", "width": 0.1, "restitution": 1}
    bodies = {
        "object1": disc | {"x": 0.1, "y": 0.5, "velocity_x": 1},
        "object2": disc | {"x": 0.45, "y": 0.5, "mass": 1},
        "object3": disc | {"x": 0.5, "y": 0.9, "velocity_x": "uniform(-1, 1)", "spin": "uniform(-9, 9)"},
    }
    outcomes = {"hits": {"range": [0, 99], "is": 0, "next": "prev(hits) + object1_touches_object2"}}
    return canvas(bodies, confounders={"object1_mass": {"range": [0.5, 3]}}, outcomes=outcomes)


def test_a_hidden_mass_decides_a_collision(cradle):
    film = facts(cradle.sequences(20, frames=6))
    mass = film["object1_mass"][:, 0]
    np.testing.assert_allclose(film["object2_velocity_x"][:, -1], 2 * mass / (mass + 1), rtol=0.01)
    assert (film["object1_touches_object2"] == [0, 0, 0, 1, 0, 0]).all()
    assert (film["hits"] == [0, 0, 0, 1, 1, 1]).all()


def test_steps_give_the_frames_of_a_sequence(cradle):
    film = cradle.sequences(20, frames=6)[:]
    frame = {key: film[key][:, 0] for key in film if film[key].ndim > 1 and key != "targets"}
    for number in range(1, 6):
        frame = cradle.step(frame)
        for key in "factors", "outcomes", "image":
            np.testing.assert_array_equal(frame[key], film[key][:, number])


def test_rows_do_not_depend_on_batches_tracing_or_pickling(cradle):
    data = cradle.sequences(40, frames=6)
    whole = data[:]["factors"]
    np.testing.assert_array_equal([data[row]["factors"] for row in range(40)], whole)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(data))[:]["factors"], whole)


def test_a_counterfactual_mass_changes_nothing_before_the_contact_and_no_bystander(cradle):
    film = cradle.sequences(20, frames=6)[:]
    other = cradle.counterfactual(film, do={"object1_mass": 1})
    np.testing.assert_allclose(column(cradle, other, "object1_velocity_x")[:, -1], 0, atol=0.01)
    np.testing.assert_array_equal(other["factors"][:, :3], film["factors"][:, :3])
    bystander = [name.startswith("object3") for name in cradle.factors]
    np.testing.assert_array_equal(other["factors"][..., bystander], film["factors"][..., bystander])


def test_a_kick_acts_once_and_a_do_in_every_frame(cradle):
    kicked = cradle.counterfactual(cradle.sequences(2, frames=5)[:], do={"object3_velocity_y": 1}, frame=2)
    np.testing.assert_allclose(column(cradle, kicked, "object3_y"), [[0.9, 0.9, 0.9, 1.0, 1.1]] * 2)
    held = facts(cradle.do(object2_x=0.45, object2_velocity_x=0).sequences(2, frames=6))
    assert (held["object2_x"] == 0.45).all()
    assert held["hits"][:, -1].all()


def test_a_store_steps_as_its_world_does(cradle, tmp_path):
    data = cradle.sequences(4, frames=4)
    data.save(tmp_path / "films.zarr")
    stored = wg.open_dataset(tmp_path / "films.zarr")
    np.testing.assert_array_equal(stored.world.step(stored[:])["factors"], cradle.step(data[:])["factors"])


def test_colour_causes_friction():
    bodies = {"object1": {"velocity_x": 2, "friction": "pick(paint, red=0.2, blue=0.4)"}}
    film = facts(
        studio(bodies, {"gravity": 10}, factors={"paint": {"labels": ["red", "blue"]}}).sequences(8, frames=30)
    )
    assert set(film["paint"][:, 0]) == {0, 1}
    np.testing.assert_allclose(film["object1_x"][:, -1], np.where(film["paint"][:, 0], 0.5, 1.0), rtol=0.03)


def test_a_contact_can_cause_a_factor():
    factors = {"object1_touches_walls": {"levels": [0, 1], "is": 0}}
    factors["object1_red"] = {"range": [0, 1], "is": "object1_touches_walls"}
    body = {"shape": "circle", "width": 0.2, "x": 0.75, "y": 0.5, "velocity_x": 1, "restitution": 1}
    film = canvas({"object1": body}, {"walls": {"x_max": 1}}, factors=factors).sequences(1, frames=4)[0]
    assert film["image"].any(axis=(1, 2, 3)).tolist() == [False, False, True, False]


@pytest.mark.parametrize("factors", [{}, {"object1_rotation": {"range": [0, 360], "period": 360, "is": 0}}])
def test_the_canvas_turns_a_body_as_physics_does(factors):
    """A bar that spins from x towards y comes to lie from the top left to the bottom right, and goes right round."""
    bar = {"shape": "rectangle", "width": 0.9, "height": 0.2, "x": 0.5, "y": 0.5, "spin": "2.5 * pi"}
    world = canvas({"object1": bar}, factors=factors)
    film = world.sequences(1, frames=10)[0]
    assert film["image"][1, 11, 11].all()
    assert not film["image"][1, 4, 11].any()
    angles = column(world, film, "object1_rotation" if factors else "object1_angle")
    assert angles[9] == pytest.approx(45 if factors else np.pi / 4)


def test_a_mesh_rests_on_its_hull_and_a_group_on_its_parts(tmp_path):
    trimesh.creation.box((4, 2, 1)).export(tmp_path / "slab.obj")
    legs = [{"shape": "cube", "scale": 0.2, "x": x, "y": y, "z": -0.6} for x in (-1, 1) for y in (-1, 1)]
    bodies = {"object1": {"shape": "slab", "scale": 2, "z": 0.5}, "table": {"parts": legs, "x": 5, "z": 1}}
    film = facts(studio(bodies, assets={"slab": str(tmp_path / "slab.obj")}).sequences(1, frames=24))
    assert (film["object1_z"][0, -1], film["table_z"][0, -1]) == pytest.approx((0.25, 0.7), abs=0.01)


def test_a_built_in_mesh_lies_on_the_ground_as_it_is_drawn():
    world = studio({"object1": {"shape": "teapot", "z": 1, "rotation": "random"}})
    poses = wg.load(world.spec, layers=["poses"]).sequences(3, frames=48).select("poses")[:][0][:, -1, 0]
    heights = MESHES["teapot"]().vertices @ poses[:, 2, :3].T + poses[:, 2, 3]
    np.testing.assert_allclose(heights.min(axis=0), 0, atol=0.01)


BALL = {"shape": "sphere", "z": 2}


@pytest.mark.parametrize(
    ("bodies", "factors", "message"),
    [
        ({"object1": BALL, "object2": BALL | {"x": 0.5}}, {}, "bodies.object1: in row 0, object1 overlaps object2"),
        ({"object1": {"z": 0.2}}, {}, "object1 overlaps the floor by 0.3"),
        ({"object1": BALL | {"velocity_x": 1e5}}, {}, "bodies.object1: in row 0, object1 has a speed of 100000"),
        ({"object1": BALL | {"spin_x": 1e5}}, {}, "a spin of 100000"),
        ({"object1": BALL | {"mass": "u - 2"}}, {"u": {"range": [0, 1]}}, "object1.mass: mass must be from .* where u"),
        ({"object1": BALL | {"mass": 1e-5}, "object2": {"mass": 100}}, {}, "object1.mass: another body is over"),
        ({"object1": BALL | {"inertia": 1e-6}}, {}, "object1.inertia: this is far too small"),
        ({"object1": BALL | {"centre_x": 9}}, {}, "object1.centre_x: this lies far outside"),
        ({"object1": BALL | {"scale_z": 2}}, {}, "object1.scale_z: .* has to be round"),
        ({"object1": BALL | {"kind": "driven", "stiffness": 1e6}}, {}, "object1.stiffness: .* needs more 'steps'"),
        ({"object1": {}}, {"object1_z": {"range": [2, 3]}}, "factors.object1_z.range: physics takes object1_z to"),
        ({"object1": BALL}, {"object1_quaternion_w": {"range": [-1, 1], "is": 0}}, "no rotation"),
    ],
)
def test_what_cannot_be_stepped_is_a_located_error(bodies, factors, message):
    world = studio(bodies, **{"factors": factors} if factors else {})
    with pytest.raises(wg.SpecError, match=message):
        world.sequences(4, frames=24)


def test_overlap_at_the_start_is_refused_however_it_comes_about(cradle):
    into = {"object1_x": 0.42}
    with pytest.raises(wg.SpecError, match="overlaps"):
        cradle.counterfactual(cradle.sequences(2, frames=2)[:], do=into)
    with pytest.raises(wg.SpecError, match="overlaps"):
        cradle.step(cradle.counterfactual(cradle.samples(2)[:], do=into))
    with pytest.raises(wg.SpecError, match="overlaps"):
        cradle.counterfactual_pairs(2, do=into, frames=2)


def test_overlap_can_be_allowed():
    film = facts(studio({"object1": {"z": 0.3}}, {"overlap": "allow"}).sequences(1, frames=24))
    assert film["object1_z"].max() == pytest.approx(0.5, abs=0.02)
