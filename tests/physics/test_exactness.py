"""A body's bits depend on nothing but what it has touched."""

import hashlib
import os
import pickle
import platform

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import ROOT, python
from tests.physics.worlds import BOX, SPHERE, World, body, crowd, flat_body, table, world
from worldgen.physics import BODY, Part, Shapes, advance

EDITS = {"present": 0, "density": 300, "friction": 0.01, "restitution": 1, "shape": 5, "scale_z": 0.5, "driven": 1}


def bits(array):
    return array.view(np.uint64)


def reached(edited, *histories):
    """For each frame, the bodies that a chain of touches links to the edited one, in either history."""
    linked = np.zeros(histories[0].shape[1:3], bool)
    linked[:, edited] = True
    for touched in np.logical_or(*histories)[..., :-2]:
        for _ in range(linked.shape[1]):
            linked = linked | (touched & linked[:, None]).any(axis=2)
        yield linked


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32),
    st.sampled_from([*EDITS, "state"]),
    st.integers(0, 5),
    st.booleans(),
    st.sampled_from([1, 20]),
    st.booleans(),
)
def test_an_edit_changes_no_bit_of_a_body_until_touches_link_them(seed, edit, edited, flat, steps, soft):
    made = crowd(seed, 6, 10, flat=flat, space={"soft": soft})
    other = World(made.shapes, *(own.copy() for own in made[1:]))
    if edit == "state":
        other.state[:, edited, [0, -1]] += 0.3
    else:
        other.column(edit)[:, edited] = EDITS[edit]
    (states, touched), (changed, touches) = (own.run(360 // steps, steps / 240, steps) for own in (made, other))
    linked = np.array(list(reached(edited, touched, touches)))
    assert (bits(states[1:]) == bits(changed[1:]))[~linked].all()
    assert (touched == touches)[~linked].all()
    assert (~linked & touched.any(axis=3)).any()


def test_an_edit_does_reach_what_it_touches():
    made = crowd(0, 20)
    states, touched = made.run(24)
    made.column("present")[:, 0] = 0
    is_hit = touched[:, :, 0, :-2].any(axis=0)
    assert is_hit.sum() > 10
    assert (made.run(24)[0][-1] != states[-1]).any(axis=2)[is_hit].mean() > 0.9


def test_a_pile_that_is_slow_to_settle_leaves_another_alone():
    piles = [[body((x, 0, 0.5)), body((x + 0.1, 0, 1.6), mass=mass)] for x, mass in [(0, 30), (1.115, 3000)]]
    states, touched = world(*piles[0], *piles[1]).run(12)
    assert not touched[:, :, :2, 2:4].any()
    for own, pile in zip((states[:, :, :2], states[:, :, 2:]), piles, strict=True):
        assert (bits(own) == bits(world(*pile).run(12)[0])).all()


def test_a_row_is_the_same_in_any_batch_and_the_arguments_stay():
    made = crowd(3, 12)
    before = pickle.dumps(made)
    states = made.run(12)[0]
    assert pickle.dumps(made) == before
    for rows in [7], slice(None, None, -1), slice(0):
        some = World(pickle.loads(before).shapes, *(own[rows] for own in made[1:]))
        assert (bits(some.run(12)[0]) == bits(states[:, rows])).all()


def test_absent_bodies_and_those_at_rest_keep_their_bits():
    made = world(flat_body((0.1, 0.7), 5.3, shape=5), flat_body((np.nan, 0), present=0, shape=-1))
    assert (bits(made.run(3)[0][-1]) == bits(made.state)).all()


def test_a_row_with_very_many_contacts():
    raft = [Part("sphere", position=(x, y, 0)) for x in range(4) for y in range(4)]
    shapes = Shapes([raft * 2, [Part("sphere")]])
    made = world(*(body((5 * n, 0, 0.5)) for n in range(16)), shapes=shapes)
    both = World(shapes, *(own.repeat(3, axis=0) for own in made[1:]))
    both.column("shape")[[0, 2]] = 1
    states, touched = both.run(2)
    assert touched[..., 16].all()
    assert states[-1] == pytest.approx(both.state, abs=1e-3)


@pytest.mark.parametrize("flat", [False, True])
def test_bodies_that_start_in_one_place_stay_finite(flat):
    made = crowd(4, 10, 6, flat=flat, density=10 ** np.random.default_rng(0).uniform(-3, 3, (10, 6)))
    made.column("present")[:] = 1
    made.state[..., : 2 if flat else 3] = 0
    assert np.abs(made.run(3)[0]).max() < 100


def digest():
    """The starts are multiples of 1/64, so that no library's rounding is pinned with them."""
    hashed = hashlib.sha256()
    for flat in False, True:
        made = crowd(5, 8, flat=flat)
        rock = np.random.default_rng(0).integers(-32, 32, (60, 3)) / 64
        shapes = [[Part(solid)] for solid in ("cube", "cylinder", "sphere", BOX, rock)]
        shapes = Shapes([*shapes, [Part("cube", (1, 0.5, 0.5)), Part("sphere", (0.5,) * 3, (0, 0.5, 0))]], flat)
        made = World(shapes, *(np.round(own * 64) / 64 for own in made[1:]))
        hashed.update(b"".join(own.tobytes() for own in made.run(24)))
    return hashed.hexdigest()[:16]


PINNED = "fbdea996ceaf5fee"


def test_the_bits_are_pinned():
    assert digest() == PINNED


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the other CPU is an x86")
def test_a_cpu_without_wide_vectors_or_fused_products_gives_the_same_bits():
    environment = os.environ | {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""}
    program = "from tests.physics.test_exactness import digest; print(digest())"
    assert python("-c", program, env=environment, cwd=ROOT).stdout.strip() == PINNED


def test_arrays_that_do_not_fit_are_refused():
    shapes, state, bodies, space = world(body(shape=SPHERE))
    for wrong, message in [
        ((state[..., :6], bodies, space, 1, 1), "do not fit"),
        ((state, bodies[..., 1:], space, 1, 1), "do not fit"),
        ((state, table(BODY, (1, 1), shape=6), space, 1, 1), "one of the 6"),
        ((state, table(BODY, (1, 1), shape=np.nan), space, 1, 1), "one of the 6"),
        ((state, bodies, space, 1, 0), "some steps"),
    ]:
        with pytest.raises(ValueError, match=message):
            advance(shapes, *wrong)
