import numpy as np
import pytest

import worldgen as wg
from tests.helpers import assert_same
from worldgen.world import engine_of


def test_a_batch_gives_back_its_state_and_that_the_batch(confounded):
    world = confounded.do(scale="scale + 0.1")
    batch, engine = world.match_pairs(5, change=1)[:], engine_of(world)
    state, lead = engine.state_of(batch)
    assert lead == (5, 2)
    assert_same(
        engine.batch(state, lead),
        {key: batch[key] for key in batch if key not in ("shared", "changed", "index")},
    )


def test_a_batch_of_another_renderer_is_refused():
    spec = {"worldgen": 1, "factors": {"scale": {"range": [0.5, 1]}}}
    sprites = wg.load(spec | {"render": {"renderer": "sprites"}}).samples(2)[:]
    with pytest.raises(wg.WorldgenError, match="not rendered by room version 1"):
        engine_of(wg.load(spec)).state_of(sprites)


def test_other_layers_change_no_pixel(confounded):
    batch, engine = confounded.samples(4)[:], engine_of(confounded)
    layers = engine.with_layers("mask").render(engine.state_of(batch)[0])
    assert list(layers) == ["image", "mask"]
    np.testing.assert_array_equal(layers["image"], batch["image"])
