"""Each loss against a value that is worked out in the comments, on a network simple enough to follow on paper."""

import dataclasses
from math import cos, exp, log, sqrt

import numpy as np
import pytest
import torch
from torch.distributions import Normal

from tests.helpers import scene_of
from tests.training.models.paper import check, linear, step_of, subject_of
from tests.training.models.test_networks import network_for
from worldgen.training.models import model_named
from worldgen.training.models.blocks import Blocks
from worldgen.training.models.hierarchical import Ladder
from worldgen.training.models.identifiable import Priors
from worldgen.training.models.matched import merged
from worldgen.training.models.networks import Posterior


@pytest.mark.parametrize(("model", "beta"), [("vae", 1), ("beta-vae", 4)])
def test_vae(model, beta):
    # A noise of 1 moves a code by its standard deviations: (2, 1) and (1, 1), which cost 5 and 2.
    # KL is (m^2 + v - ln v - 1) / 2: the first row has (1 + 4 - ln 4 - 1) / 2 + 0, and the second 0 + 4 / 2.
    step = step_of([[1, 0], [0, 2]], [[4, 1], [1, 1]], model_named(model).weight, noise=1)
    check(model, step, reconstruction=3.5, kl=beta * (4 - log(2)) / 2)


def test_beta_tcvae():
    # Either code has density 1 under its own posterior and e^-2 a latent under the other, leaving out the constant.
    joint, marginal = (1 + exp(-4)) / 2, (1 + exp(-2)) / 2
    step = step_of([[1, 1], [-1, -1]], weight=6)
    check("beta-tcvae", step, reconstruction=0, kl=1, total_correlation=5 * log(joint / marginal**2))
    # Means on a grid have independent latents, whatever the variances of the latents.
    check_grid = model_named("beta-tcvae").objective(step_of([[0, 0], [0, 3], [1, 0], [1, 3]], [0.5, 2], 6, noise=0.3))
    assert check_grid["total_correlation"].item() == pytest.approx(0, abs=1e-5)


def test_beta_tcvae_weighs_posteriors_by_their_variances():
    # At the common mean, the densities are 1 and 1/2 for each latent: joint (1 + 1/4) / 2, marginals 3/4.
    step = step_of([[0, 0], [0, 0]], [[1, 1], [4, 4]], weight=2)
    check("beta-tcvae", step, reconstruction=0, kl=(3 - log(4)) / 2, total_correlation=log((5 / 8) / (9 / 16)))


def test_factor_vae():
    step = step_of([[1, 2], [0, -1]], weight=20)
    step.network.discriminator = discriminator = torch.nn.Linear(2, 1, bias=False)
    torch.nn.init.ones_(discriminator.weight)
    # The logits are 3 and -1 for the codes, and 0 and 2 for the shuffled codes (1, -1) and (0, 2).
    mistakes = log(1 + exp(-3)) + log(1 + exp(1)) + log(2) + log(1 + exp(2))
    check("factor-vae", step, reconstruction=0, kl=1.5, total_correlation=20, discriminator=mistakes / 4)

    terms = model_named("factor-vae").objective(step)
    for name, reached in ("total_correlation", [True, False]), ("discriminator", [False, True]):
        gradients = torch.autograd.grad(terms[name], [step.inputs, discriminator.weight], allow_unused=True)
        assert [gradient is not None for gradient in gradients] == reached


def test_dip_vae():
    # The means' covariance is [[1, 2], [2, 4]]. With the variances 1 and 2, less I, that is [[1, 2], [2, 5]].
    step = step_of([[2, 2], [0, -2]], [1, 2], weight=10)
    check("dip-vae", step, reconstruction=0, kl=3 + (1 - log(2)) / 2, covariance=10 * (1 + 4 + 4 + 25))


def test_info_vae():
    # The prior's draws are both 0. The kernel is 1 between equal points, and e^-2 between (0, 0) and (2, 0).
    codes = crossed = (1 + exp(-2)) / 2
    check("info-vae", step_of([[0, 0], [2, 0]], weight=3), reconstruction=0, kl=1, mmd=2 * (codes + 1 - 2 * crossed))


def test_rae():
    # The decoder doubles the first latent and adds 1 to the second: errors of (1, 1) and (0, 1). No noise is added.
    step = step_of([[1, 2], [0, 3]], weight=0.5, noise=1)
    step.network.decoder = linear([[2, 0], [0, 1]], [0, 1])
    step.network.decode = step.network.decoder.forward
    check("rae", step, reconstruction=3 / 4, codes=1e-4 * 14 / 4, decoder=0.5 * (4 + 1))


def test_hvae():
    # The image 2 gives the evidence N(2, 1) and the upper posterior N(1, 4), whose KL is (4 - ln 4) / 2. Its draw is 3,
    # which gives the prior N(6, 3). The product of that and the evidence is N(3, 3/4), whose draw is 3 + sqrt(3/4).
    step = step_of([[2]], weight=2, noise=1)
    ladder = step.network.encoder = Ladder(linear([[1], [0]], [0, 0]), 1)
    ladder.up, ladder.down = linear([[0.5, 0], [0, 0]], [0, log(4)]), linear([[2], [0]], [0, log(3)])
    lower = torch.distributions.kl_divergence(Normal(3, sqrt(3 / 4)), Normal(6, sqrt(3))).item()
    check("hvae", step, reconstruction=(1 + sqrt(3 / 4)) ** 2, kl=2 * lower, upper_kl=4 - log(4))
    # The code takes the upper mean, 1, whose prior N(2, 3) agrees with the evidence.
    np.testing.assert_allclose(ladder(step.inputs).detach(), [[2, log(3 / 4)]], rtol=1e-6)


@pytest.mark.parametrize(("progress", "warmth"), [(0, 0), (1 / 12, 0.25), (1 / 3, 1), (2, 1)])
def test_jl1_vae(progress, warmth):
    # (a, b) decodes to (ab, -b), with the derivatives b, a, 0 and -1. The draws are (2, 3) and (1, -1).
    step = step_of([[1, 2], [0, -2]], weight=0.1, noise=1, progress=progress)
    step.network.decode = lambda z: torch.stack([z[:, 0] * z[:, 1], -z[:, 1]], dim=1)
    check("jl1-vae", step, reconstruction=(50 + 10) / 2, kl=warmth * 4 * 9 / 4, jacobian=warmth * 0.1 * (6 + 3) / 2)
    assert not model_named("jl1-vae").objective(step)["jacobian"].requires_grad  # The draws are detached.


def test_jl1_vae_s_penalty_is_that_of_finite_differences_in_an_image():
    network, step = network_for((9, 8, 3)).double(), step_of([[0]])
    inputs = torch.rand(2, 3, 9, 8, generator=torch.Generator().manual_seed(0)).double()
    codes = network.encode(inputs).mean.detach()
    drawn = [network.decode(codes + 1e-7 * direction).sigmoid() for direction in torch.eye(10).double()]
    expected = sum((image - network.decode(codes).sigmoid()).abs().sum() for image in drawn) / 1e-7 / 2
    found = model_named("jl1-vae").objective(dataclasses.replace(step, network=network, inputs=inputs))["jacobian"]
    assert found.item() == pytest.approx(expected.item(), rel=1e-4)
    gradients = (torch.autograd.grad(penalty, network.decoder[0].weight)[0] for penalty in (found, expected))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-5)


def test_ivae():
    confounders = {"smooth": {"range": [0, 1]}, "site": {"levels": [5, 7, 8]}}
    scene = scene_of(confounders=confounders, factors={"a": {"range": [0, 1]}})
    step = step_of([[1], [3]], [[1], [2]], weight=3, confounders=[[0.5, 8], [0.1, 7]], environment=[0, 1])
    step.network.priors = priors = Priors(subject_of(scene, do=[{"a": 0}]), 1)
    assert priors.table.shape == (6, 2)
    # The rows' priors are the third and the fifth, N(0, 4) and N(1, 1). A KL is (v/w + (m - n)^2/w - 1 - ln v/w) / 2.
    priors.table.data[2, 1], priors.table.data[4, 0] = log(4), 1
    check("ivae", step, reconstruction=0, kl=3 * ((1 / 4 + 1 / 4 - 1 + log(4)) + (2 + 4 - 1 - log(2))) / 4)


def test_contrastive():
    # From the first views 0 and 3 to the second views 1 and 3, the squared distances are [[1, 9], [4, 0]].
    # With the weight 1/2, a partner's lead over the other view is 4 or 2 one way, and 1.5 or 4.5 the other.
    step = step_of([[0], [3], [1], [3]], weight=0.5, noise=1)
    check("contrastive", step, infonce=sum(log(1 + exp(-lead)) for lead in (4, 2, 1.5, 4.5)) / 4)


def test_label_vae():
    # a = 10 belongs at sqrt(3), b = 0.5 at 0. The second row has no label, and the third has only b's.
    labels = [[10, 0.5], [np.nan, np.nan], [np.nan, 0]]
    step = step_of([[1, 2], [3, 0], [1, 0]], weight=10, label=labels, factors=np.zeros((3, 2)))
    check("label-vae", step, reconstruction=0, kl=2.5, labels=10 * ((1 - sqrt(3)) ** 2 + 4 + 3) / 2)
    check("label-vae", step_of([[1, 0]], label=[[np.nan, np.nan]]), reconstruction=0, kl=0.5, labels=0)
    check("label-vae", step_of([[1, 0]], factors=[[5, 0.5]]), reconstruction=0, kl=0.5, labels=1)


def test_merging_averages_means_and_variances():
    pair = Posterior(torch.tensor([[0.0, 0], [2, 2]]), torch.tensor([[1.0, 1], [3, 3]]).log())
    mean, log_variance = merged(pair, torch.tensor([[True, False]]))
    assert mean.tolist() == [[1, 0], [1, 2]]
    np.testing.assert_allclose(log_variance.exp(), [[2, 1], [2, 3]], rtol=1e-6)


@pytest.mark.parametrize("mask", [{"shared": [[True, False]], "changed": [[False] * 2]}, {"changed": [[False, True]]}])
def test_gvae(mask):
    # The first latent becomes (1, 2) in both views, 1 from each input. Its KL is (2 - ln 2) / 2; the second's, 0 and 8.
    step = step_of([[0, 0], [2, 4]], [[1, 1], [3, 1]], weight=2, **mask)
    check("gvae", step, reconstruction=1, kl=2 * ((2 - log(2)) / 2 + 4))


def test_ada_gvae():
    # The first pair's KLs are 0.5, 2 and 8, so the first two latents are below 4.25 and become 0.5 and 1.
    # The second pair's are 0, 0 and 0.5: its own midpoint leaves the third alone, and merging the others does nothing.
    step = step_of([[0, 0, 0], [0, 0, 0], [1, 2, 4], [0, 0, 1]])
    check("ada-gvae", step, reconstruction=2 * 1.25 / 4, kl=(2 * 1.25 + 16 + 1) / 2 / 4)
    # With equal means the variances decide: KLs of 0.81 and 5.06, so only 4 and 1 merge, to 2.5.
    step = step_of([[0, 0], [0, 0]], [[4, 13.75], [1, 1]])
    check("ada-gvae", step, reconstruction=0, kl=(1.5 - log(2.5)) / 2 + (12.75 - log(13.75)) / 4)


def test_rank_vae():
    # b's latent has gaps of 2, 2 and 3: ranked rightly, ranked wrongly, and tied.
    step = step_of([[0, 2], [0, 2], [0, 3], [4, 0], [0, 0], [0, 0]], weight=3, by=["b"], rank=[[1], [-1], [0]])
    check("rank-vae", step, reconstruction=0, kl=33 / 12, rank=log(1 + exp(-2)) + log(1 + exp(2)) + 9)


def test_transfer_vae():
    # The source (1, 2) takes the donor's second latent and becomes (1, 4), which is 2 and 1 from the result, (3, 5).
    step = step_of([[1, 2], [3, 4], [3, 5]], weight=2, targets=[[False, True]])
    check("transfer-vae", step, reconstruction=5 / 3, kl=2 * 30 / 4)


def test_blocks():
    factors = {
        "hue": {"range": [0, 360], "period": 360},
        "size": {"levels": [1, 2, 5]},
        "shape": {"labels": list("xyz")},
    }
    scene = scene_of(factors=factors, noise={"light": {"range": [0, 1]}})
    assert Blocks(scene).least_latents == 6
    blocks = Blocks(scene, 8)
    expected = [[1, 1, 0, 0, 0, 0, 1, 0], [0, 0, 1, 0, 0, 0, 0, 1], [0, 0, 0, 1, 1, 0, 0, 0]]
    np.testing.assert_array_equal(blocks.spread(np.eye(3, dtype=bool)), expected)
    ideal = [0, sqrt(2), -sqrt(3) / 2, -sqrt(0.5), sqrt(2) * cos(np.pi / 6), np.nan, np.nan, np.nan]
    np.testing.assert_allclose(blocks.ideal_codes(np.array([[90.0, 2, 1]])), [ideal], atol=1e-12)


def term(model, name, means, **options):
    return model_named(model).objective(step_of(means, **options))[name].item()


def test_an_absent_factor_is_neither_ranked_nor_shared():
    means, lacking = [[0, 1], [2, 4]], [[[True, True], [True, False]]]
    assert term("rank-vae", "rank", means, by=["a", "b"], rank=[[0, 0]]) == 4 + 9
    assert term("rank-vae", "rank", means, by=["b", "a"], rank=[[0, 0]], present=lacking) == 4
    # Only the first latents are averaged, so each view is wrong by 1 there.
    assert term("gvae", "reconstruction", means, shared=[[True, True]], present=lacking) == 1


def test_a_result_that_the_donor_cannot_explain_is_not_decoded():
    means, targets = [[0, 1], [2, 0], [0, 7]], [[False, True]]
    assert term("transfer-vae", "reconstruction", means, targets=targets) == pytest.approx(49 / 3)
    lacking = [[[True, True], [True, False], [True, True]]]
    assert term("transfer-vae", "reconstruction", means, targets=targets, present=lacking) == 0
