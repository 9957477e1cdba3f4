"""A network and a step that are simple enough to follow on paper."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.helpers import scene_of
from worldgen.training.models import model_named
from worldgen.training.models.blocks import Blocks
from worldgen.training.models.networks import Autoencoder, Posterior
from worldgen.training.models.step import Step
from worldgen.training.models.subject import Subject

TWO_FACTORS = scene_of(factors={"a": {"range": [0, 10]}, "b": {"range": [0, 1]}})


class Paper(Autoencoder):
    """The means are the inputs, the decoder does nothing, and a reconstruction costs its squared error."""

    def __init__(self, variances):
        super().__init__()
        self.variances = variances

    def encode(self, inputs):
        return Posterior(inputs, self.variances[: len(inputs)].log())

    def decode(self, codes):
        return codes

    def surprise(self, outputs, inputs):
        return (outputs - inputs).square().sum(1).mean()

    def expected(self, outputs):
        return outputs


def step_of(means, variances=1.0, weight=1.0, noise=0.0, by=(), progress=1.0, **batch):
    means = torch.tensor(means, dtype=torch.float32, requires_grad=True)
    network = Paper(torch.tensor(variances, dtype=torch.float32).expand(means.shape))
    random = SimpleNamespace(
        standard_normal=lambda shape: np.full(shape, noise),
        random=lambda shape: np.array([[0.1, 0.9], [0.9, 0.1]]),  # Shuffling swaps the rows of the second latent.
    )
    batch = {key: np.array(values) for key, values in batch.items()}
    return Step(network, means, batch, {"by": by}, Blocks(TWO_FACTORS, means.shape[1]), weight, progress, random)


def check(model, step, **expected):
    assert {name: term.item() for name, term in model_named(model).objective(step).items()} == pytest.approx(
        expected, abs=1e-5
    )


def subject_of(scene, **recipe):
    return Subject({"spec": scene.canonical(), "recipe": {"kind": "samples"} | recipe}, [2], "float32")


def linear(weights, biases):
    layer = torch.nn.Linear(len(weights[0]), len(weights))
    layer.weight.data, layer.bias.data = (torch.tensor(part, dtype=torch.float32) for part in (weights, biases))
    return layer
