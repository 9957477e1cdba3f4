"""The solver against recorded episodes of other engines."""

import numpy as np
import pytest

from tests.helpers import reference_file
from tests.physics.worlds import movi_a, pusht


def test_movi_a_moves_as_in_pybullet():
    episodes = dict(np.load(reference_file("reference/movi_a_episodes.npz")))
    states, touched = movi_a(episodes).run(24)

    def means(positions):
        strides = np.linalg.norm(np.diff(positions, axis=2), axis=-1)
        has_landed = 20 * np.arange(1, 24) >= episodes["first_floor_step"][..., None]
        figures = (strides * has_landed).sum(axis=-1), strides[..., -1], positions[..., -1, 2]
        return [own[episodes["shape"] == shape].mean() for own in figures for shape in range(3)]

    assert means(states[1:, ..., :3].transpose(1, 2, 0, 3)) == pytest.approx(means(episodes["position"]), rel=0.06)
    assert touched[..., :-2].any(axis=0).sum() / 2 == pytest.approx(episodes["pairs_touching"].sum(), rel=0.05)


def test_pusht_s_block_ends_where_gym_pusht_s_does():
    episodes = np.load(reference_file("reference/pusht_episodes.npz"))
    errors = pusht(episodes["states"][:, 0], episodes["actions"]) - episodes["states"][:, 1:, :5]
    assert np.abs(errors[..., :2]).max() < 1e-9
    assert np.median(np.hypot(errors[:, -1, 2], errors[:, -1, 3])) < 0.2
    assert np.median(np.abs((np.degrees(errors[:, -1, 4]) + 180) % 360 - 180)) < 0.1
