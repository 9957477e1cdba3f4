from math import log

import numpy as np
import pytest
import torch

from worldgen.training.models.networks import autoencoder, seeded
from worldgen.training.models.subject import Subject


def network_for(shape, preset="quick", dtype="uint8", seed=0):
    with seeded(seed):
        return autoencoder(Subject({}, shape, dtype), preset, 10)


def test_the_standard_network_is_the_published_one():
    shapes = [tuple(weights.shape) for weights in network_for((64, 64, 3), "standard").parameters() if weights.ndim > 1]
    assert shapes[:6] == [(32, 3, 4, 4), (32, 32, 4, 4), (64, 32, 2, 2), (64, 64, 2, 2), (256, 1024), (20, 256)]
    assert shapes[6:] == [(256, 10), (1024, 256), (64, 64, 4, 4), (64, 32, 4, 4), (32, 32, 4, 4), (32, 3, 4, 4)]


@pytest.mark.parametrize("preset", ["quick", "standard"])
@pytest.mark.parametrize("shape", [(8, 8, 3), (37, 50, 3), (8, 200, 1), (256, 256, 3)])
def test_any_image_size(shape, preset):
    network = network_for(shape, preset)
    inputs = network.prepare(np.zeros((2, *shape), np.uint8))
    assert network.decode(network.encode(inputs).mean).shape == inputs.shape == (2, shape[2], *shape[:2])
    assert sum(weights.numel() for weights in network.parameters()) < 2e6


def test_the_bernoulli_loss_is_summed_over_pixels():
    # A logit of ln 3 is a probability of 3/4. Far from 0, a logit that is wrong costs its size.
    outputs, inputs = torch.tensor([[log(3), log(3), 0], [200, -200, 200]]), torch.tensor([[1, 0, 0.3], [1, 0, 0]])
    expected = (log(4 / 3) + log(4) + log(2) + 200) / 2
    loss = network_for((8, 8, 3)).surprise(outputs.requires_grad_(), inputs)
    assert loss.item() == pytest.approx(expected)
    loss.backward()
    np.testing.assert_allclose(2 * outputs.grad, [[-1 / 4, 3 / 4, 0.2], [0, 0, 1]], atol=1e-6)


def test_vectors_are_standardised_and_have_a_gaussian_loss():
    network = network_for((2,), dtype="float32")
    network.standardise_by(np.array([[100, 7], [110, 7], [120, 7]], np.float32))
    inputs = network.prepare(np.array([[130, 7], [110, 8]]))
    assert inputs.tolist() == [[2, 0], [0, 1]]
    assert network.surprise(torch.zeros(2, 2), inputs).item() == pytest.approx((4 + 1) / 2 / (2 * 0.1**2))


def test_the_seed_alone_sets_the_weights():
    before = torch.get_rng_state()
    first, again, other = (network_for((8, 8, 3), seed=seed).encoder[0].weight for seed in (0, 0, 2**32))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(before, torch.get_rng_state())
