import numpy as np
import pytest

import worldgen as wg
from tests.helpers import assert_frequencies, facts, take


@pytest.fixture(scope="module")
def batch(confounded):
    return confounded.given("0.85 < scale < 1.15").samples(20)[:]


def test_the_group_laws_hold_in_the_pixels(confounded, batch):
    def after(*actions):
        result = batch
        for action in actions:
            result = confounded.act(result, action)
        return result["image"].tobytes()

    one, other = {"floor_hue": 3, "scale": 1}, {"floor_hue": 9, "scale": -2, "wall_hue": np.arange(20)}
    assert after({}) == after({"scale": 0}) == batch["image"].tobytes() != after(one)
    assert after(one, {"floor_hue": -3, "scale": -1}) == after()
    assert after(one, other) == after(other, one) == after({"floor_hue": 2, "scale": -1, "wall_hue": np.arange(20)})
    assert after(*[{"object_hue": 1}] * 10) == after() != after(*[{"object_hue": 1}] * 9)


def test_nothing_is_clipped_at_an_end(confounded, batch):
    for action, message in [
        ({"scale": 6}, "past its last level"),
        ({"shape": 1}, "no order"),
        ({"scale": 0.5}, "whole numbers"),
        ({"scal": 1}, "did you mean 'scale'"),
    ]:
        with pytest.raises(wg.WorldgenError, match=message):
            confounded.act(batch, action)


def test_pairs_record_the_action_that_was_taken(confounded):
    pairs = confounded.action_pairs(300, steps=5)[:]
    assert ((pairs["action"] != 0).sum(axis=1) == 1).all()
    np.testing.assert_array_equal(pairs["changed"], pairs["action"] != 0)
    first = {key: values[:, 0] for key, values in pairs.items() if values.ndim > 2}
    np.testing.assert_array_equal(confounded.act(first, pairs["action"])["image"], pairs["image"][:, 1])


def test_walks(shapes3d):
    rows = facts(shapes3d.action_walks(2000, length=5, by=["wall_hue", "scale"], steps=2))
    steps = np.diff(rows["levels"], axis=1)
    np.testing.assert_array_equal(steps[..., 3], rows["action"][..., 3])
    np.testing.assert_array_equal(steps[..., 1] % 10, rows["action"][..., 1] % 10)
    assert not steps[..., [0, 2, 4, 5]].any()
    hue = rows["action"][..., 1]
    assert_frequencies(hue[hue != 0], [-2, -1, 1, 2], [1] * 4)
    assert take(rows, 0)["action"].shape == (5, 6)
