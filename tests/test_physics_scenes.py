"""The bundled scenes with physics, against episodes of the simulators that their originals use."""

import itertools

import numpy as np
import pytest

import worldgen as wg
from tests.helpers import facts, reference_file

PUSHT_STATE = "agent_x", "agent_y", "block_x", "block_y", "block_angle"


def reached_from(film, removed):
    """Whether a chain of contacts links each object to the removed one yet, as (objects, rows, frames)."""
    rows, frames = film["count"].shape
    reached = np.zeros((11, rows, frames), bool)
    reached[removed] = True
    for frame in range(1, frames):
        reached[..., frame] = reached[..., frame - 1]
        for _, (i, j) in itertools.product(range(9), itertools.combinations(range(1, 11), 2)):
            linked = film[f"object{i}_touches_object{j}"][:, frame] * reached[[i, j], :, frame].any(axis=0) > 0
            reached[[i, j], :, frame] |= linked
    return reached


@pytest.mark.parametrize(
    ("scene", "frames", "edit"),
    [("movi-a", 24, {"removed": 2}), ("movi-a", 24, {"object2_friction": 0.1}), ("clevrer", 50, {"removed": 2})],
)
def test_an_edit_changes_no_bit_of_an_object_until_contacts_link_them(scene, frames, edit):
    world = wg.load(scene, size=8)
    pairs = facts(world.counterfactual_pairs(30, do=edit, frames=frames))
    film, other = ({key: values[:, view] for key, values in pairs.items() if values.ndim > 2} for view in (0, 1))
    either = {name: np.maximum(film[name], other[name]) for name in ("count", *world.outcomes)}
    reached, spared, changed = reached_from(either, 2), 0, 0
    for i in 1, *range(3, 11):
        columns = [name.startswith(f"object{i}_") for name in world.factors]
        differs = (film["factors"] != other["factors"])[..., columns].any(axis=2)
        assert not (differs & ~reached[i]).any()
        spared += (~reached[i] & (film["count"] >= i))[:, -1].sum()
        changed += differs[:, -1].sum()
    assert min(spared, changed) > 5


def test_a_video_in_float32_has_the_same_counterfactual():
    world = wg.load("movi-a", size=8)
    film = world.sequences(8, frames=24)[:]
    rounded = film | {key: film[key].astype(np.float32) for key in ("factors", "confounders")}
    exact, found = (world.counterfactual(own, do={"removed": 1})["factors"] for own in (film, rounded))
    np.testing.assert_array_equal(found, exact)


def movi_statistics(positions):
    """The mean path after landing, last speed and last height, of tracks in the shape (objects, frames, 3)."""
    steps = np.linalg.norm(np.diff(positions, axis=1), axis=2)
    return (
        steps.sum(axis=1).mean(),
        steps[:, 12:].sum(axis=1).mean(),
        12 * steps[:, -1].mean(),
        positions[:, -1, 2].mean(),
    )


def test_movi_a_moves_as_in_pybullet():
    episodes = np.load(reference_file("reference/movi_a_episodes.npz"))
    film = facts(wg.load("movi-a", size=8).sequences(400, frames=24))
    tracks = [
        np.stack([film[f"object{i}_{axis}"] for axis in "xyz"], axis=2)[film["count"][:, 0] >= i] for i in range(1, 11)
    ]
    expected = movi_statistics(episodes["position"][episodes["shape"] >= 0])
    assert movi_statistics(np.concatenate(tracks)) == pytest.approx(expected, rel=0.12)


def test_clevrer_s_outcomes_say_which_pairs_have_collided():
    film = facts(wg.load("clevrer", size=8).sequences(40, frames=128))
    hits = 0
    for i, j in itertools.combinations(range(1, 7), 2):
        has_hit = film[f"object{i}_has_hit_object{j}"]
        np.testing.assert_array_equal(has_hit, np.maximum.accumulate(film[f"object{i}_touches_object{j}"], axis=1))
        distance = np.hypot(*(film[f"object{i}_{axis}"] - film[f"object{j}_{axis}"] for axis in "xy")).min(axis=1)
        assert (distance[has_hit[:, -1] == 1] < 1.3).all()
        assert has_hit[(distance < 0.7) & (film["count"][:, 0] >= j), -1].all()
        hits += has_hit[:, -1].sum()
    assert 1.5 < hits / 40 < 5


@pytest.fixture(scope="module")
def pusht():
    """The world, gym-pusht's episodes, and our first frames of them."""
    world, episodes = wg.load("pusht"), dict(np.load(reference_file("reference/pusht_episodes.npz")))
    episodes["states"][..., 4] %= 2 * np.pi
    starts = dict(zip(PUSHT_STATE, episodes["states"][:, 0].T, strict=False))
    return world, episodes, world.counterfactual(world.samples(40)[:], do=starts)


def test_pusht_looks_and_rewards_as_the_original(pusht):
    world, episodes, first = pusht
    errors = ((first["image"] - episodes["images"][:, 0].astype(float)) ** 2).mean(axis=(1, 2, 3))
    assert (10 * np.log10(255**2 / errors)).min() > 33
    for name, expected in ("coverage", episodes["coverage"][:, 0]), ("reward", episodes["coverage"][:, 0] / 0.95):
        np.testing.assert_allclose(first["outcomes"][:, world.outcomes.index(name)], expected, atol=1e-9)


def test_pusht_s_block_ends_where_the_original_s_does(pusht):
    world, episodes, frame = pusht
    for x, y in episodes["actions"].transpose(1, 2, 0):
        frame = world.step(frame, do={"target_x": x, "target_y": y})
    gaps = frame["factors"][:, :5] - episodes["states"][:, -1, :5]
    np.testing.assert_allclose(gaps[:, :2], 0, atol=1e-3)
    assert np.quantile(np.hypot(gaps[:, 2], gaps[:, 3]), 0.75) < 0.3
    assert np.median(np.abs(np.angle(np.exp(1j * gaps[:, 4]), deg=True))) < 0.1


def test_pusht_s_logging_policy_pushes_the_block_towards_the_goal():
    film = facts(wg.load("pusht", size=8).sequences(100, frames=100))
    assert film["agent_touches_block"].any(axis=1).all()
    assert film["coverage"][:, -1].mean() > 2 * film["coverage"][:, 0].mean()
