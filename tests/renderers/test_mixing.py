import hashlib

import numpy as np
import pytest
import torch
from scipy import optimize

import worldgen as wg
from tests.helpers import assert_same, take
from worldgen.renderers.mixing import _rotation, _well_conditioned
from worldgen.scm import unmix


def mixing(count, factors=None, **inputs):
    sources = {f"source{i + 1}": {"range": [-100, 100]} for i in range(count)}
    render = {"renderer": "mixing", "inputs": inputs}
    return wg.load({"worldgen": 1, "factors": sources | (factors or {}), "render": render})


def observe(world, sources):
    return world.render({f"source{i + 1}": column for i, column in enumerate(sources.T)}).astype(float)


def jacobians(world, points, step=0.01):
    count, size = points.shape
    ahead, behind = (observe(world, (points[:, None] + s * np.eye(size)).reshape(-1, size)) for s in (step, -step))
    return (ahead - behind).reshape(count, size, size).transpose(0, 2, 1) / (2 * step)


def test_there_is_no_picture_and_one_dimension_for_each_source_that_is_set():
    batch = wg.load("mixing").samples(3)[:]
    assert "image" not in batch
    assert (batch["observation"].shape, batch["observation"].dtype) == ((3, 5), np.float32)
    assert mixing(2, {"a": {"range": [0, 1]}}, source40="a").samples(3)[:]["observation"].shape == (3, 3)


@pytest.mark.parametrize(("size", "depth"), [(1, 3), (2, 0), (5, 3), (10, 8), (64, 2)])
def test_the_documented_steps_can_be_undone(size, depth):
    sources = np.random.default_rng(0).normal(0, 2, (200, size))
    values = observe(mixing(size, depth=depth, seed=7), sources)
    for layer in range(depth, -1, -1):
        values = np.linalg.solve(_rotation(7, layer, size), values.T).T
        if layer:  # The root of y = x + sqrt(x^2 + 1/16) / 2 - 7/16.
            values = (4 * (values + 7 / 16) - 2 * np.sqrt((values + 7 / 16) ** 2 + 3 / 64)) / 3
    np.testing.assert_allclose(values, sources, atol=1e-4)


def test_a_solver_that_sees_only_observations_finds_the_sources():
    world = wg.load("mixing")
    batch = world.samples(10)[:]
    for target, sources in zip(batch["observation"], batch["factors"], strict=True):
        found = optimize.least_squares(
            lambda x, target=target: observe(world, x[None])[0] - target,
            np.zeros(5),
            lambda x: jacobians(world, x[None])[0],
            bounds=(-4.9, 4.9),
        )
        np.testing.assert_allclose(found.x, sources, atol=1e-3)


@pytest.mark.parametrize("size", [2, 5, 20])
@pytest.mark.parametrize("depth", [0, 1, 3, 6])
def test_the_jacobian_is_well_conditioned(size, depth):
    points = np.random.default_rng(0).normal(0, 2, (300, size))
    stretches = np.linalg.svd(jacobians(mixing(size, depth=depth, seed=size), points), compute_uv=False)
    assert stretches.min() > 0.99 * 0.5**depth
    assert stretches.max() < 1.01 * 1.5**depth


def test_the_bundled_map_is_as_the_manual_says():
    world = wg.load("mixing")
    batch = world.samples(5000)[:]
    sources, observed = batch["factors"], np.c_[batch["observation"], np.ones(5000)]
    explained = 1 - (sources - observed @ np.linalg.lstsq(observed, sources)[0]).var(axis=0) / sources.var(axis=0)
    assert explained.mean() == pytest.approx(0.79, abs=0.02)
    assert np.abs(np.corrcoef(batch["observation"].T, sources.T)[:5, 5:]).max() < 0.85
    assert np.median(np.linalg.cond(jacobians(world, sources.clip(-4.9, 4.9)))) == pytest.approx(10, abs=0.5)


def test_the_segments_differ_enough_to_identify_the_sources():
    batch = wg.load("mixing").samples(32_000)[:]
    precisions = np.array([1 / batch["factors"][batch["confounders"][:, 0] == s].var(axis=0) for s in range(16)])
    assert np.linalg.svd(precisions - precisions.mean(axis=0), compute_uv=False).min() > 3


@pytest.mark.parametrize("size", [1, 3, 64])
def test_a_row_is_the_same_in_any_batch(size):
    data = mixing(size).samples(20_000 // size)
    whole = data[:]
    for rows in [0], [5, 1], range(7, 100), range(len(data) - 1, 0, -3):
        assert_same(data[list(rows)], take(whole, list(rows)))


def test_rows_may_differ_in_seed_and_depth():
    batch = mixing(3, {"seed": {"levels": [0, 2**32 - 1]}, "depth": {"levels": [0, 2]}}).samples(60)[:]
    sources, seen = batch["factors"][:, :3], set()
    for seed, depth in np.unique(batch["factors"][:, 3:], axis=0).tolist():
        rows = (batch["factors"][:, 3:] == (seed, depth)).all(axis=1)
        alone = observe(mixing(3, seed=seed, depth=depth), sources)
        np.testing.assert_array_equal(batch["observation"][rows], alone[rows])
        seen.add(alone.tobytes())
    assert len(seen) == 4


@pytest.mark.parametrize("name", ["seed", "depth"])
def test_seed_and_depth_are_whole(name):
    with pytest.raises(wg.WorldgenError, match=f"'{name}' of mixing must be a whole number, not 1.5"):
        mixing(2, **{name: 1.5}).samples(1)[0]


def test_a_misnamed_source_is_located():
    with pytest.raises(wg.SpecError, match=r"factors: .sorce1.*did you mean 'source1'"):
        mixing(0, {"sorce1": {"range": [0, 1]}})


@pytest.mark.parametrize(("size", "depth", "slope"), [(1, 3, 0.2), (2, 0, 0.2), (10, 2, 0.2), (5, 3, 0.1), (64, 2, 1)])
def test_the_leaky_map_is_a_plain_network(size, depth, slope):
    sources = np.random.default_rng(0).normal(0, 2, (200, size))
    values = sources
    for layer in range(depth + 1):
        values = (np.maximum(values, slope * values) if layer else values) @ _well_conditioned(7, layer, size).forward.T
    np.testing.assert_allclose(observe(mixing(size, depth=depth, seed=7, leaky_slope=slope), sources), values, 1e-6)


@pytest.mark.parametrize("size", [2, 5, 10, 64])
def test_the_leaky_map_s_matrices_are_in_the_best_quarter_by_condition(size):
    drawn = np.random.default_rng(0).uniform(-1, 1, (200, size, size))
    quartile = np.quantile(np.linalg.cond(drawn / np.linalg.norm(drawn, axis=1, keepdims=True)), 0.25)
    for seed in range(10):
        forward, inverse = _well_conditioned(seed, 0, size)
        np.testing.assert_allclose(np.linalg.norm(forward, axis=0), 1)
        np.testing.assert_allclose(inverse, np.linalg.inv(forward), atol=1e-11)
        assert np.linalg.cond(forward) < quartile


def test_the_leaky_map_keeps_its_bits():
    digests = [
        hashlib.sha256(mixing(size, leaky_slope=0.2).samples(100)[:]["observation"].tobytes()).hexdigest()[:16]
        for size in (5, 64)
    ]
    assert digests == ["5bc9c7c4db02cf21", "90a83880f0870fe6"]


def test_rows_may_differ_in_slope():
    batch = mixing(3, {"leaky_slope": {"levels": [0.1, 0.5]}}).samples(40)[:]
    for slope in 0.1, 0.5:
        rows = batch["factors"][:, 3] == slope
        alone = observe(mixing(3, leaky_slope=slope), batch["factors"][rows, :3])
        np.testing.assert_array_equal(batch["observation"][rows], alone)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("leaky", [{}, {"leaky_slope": 0.2}])
@pytest.mark.parametrize(("size", "depth"), [(1, 3), (2, 0), (5, 3), (10, 2), (64, 1)])
def test_unmix_gives_the_sources(size, depth, leaky):
    sources = np.random.default_rng(0).normal(0, 1, (400, size))
    world = mixing(size, depth=depth, seed="3 + 4", **leaky)
    np.testing.assert_allclose(unmix(world, observe(world, sources)), sources, atol=1e-3)


def test_unmix_warns_where_float32_has_lost_the_sources():
    world = mixing(64, depth=8, leaky_slope=0.2)
    with pytest.warns(UserWarning, match="ill-conditioned"):
        unmix(world, world.samples(50)[:]["observation"])


def test_unmix_takes_views_single_rows_and_tensors():
    world = wg.load("mixing")
    batch = world.match_pairs(4, change="source1")[:]
    for part in np.s_[:], np.s_[0, 0], np.s_[:0]:
        found = unmix(world, torch.from_numpy(batch["observation"][part]))
        torch.testing.assert_close(found, torch.from_numpy(batch["factors"][part]), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("world", "observations", "message"),
    [
        (lambda: wg.load("chain"), [0.0], "rendered by room"),
        (lambda: "mixing", [0.0], "expected a world"),
        (lambda: mixing(2), [[0.0, 1.0, 2.0]], r"shape \(..., 2\), not \(1, 3\)"),
        (lambda: mixing(2), {"observation": 0}, "expected an array"),
        (lambda: mixing(2), [0.0, np.nan], "finite"),
        (lambda: mixing(2, {"depth": {"levels": [1, 2]}}), [0.0, 0.0], "depth depends on depth"),
        (lambda: mixing(2, {"a": {"levels": [1, 2]}}, seed="2 * a"), [0.0, 0.0], "seed depends on a"),
    ],
)
def test_unmix_refuses(world, observations, message):
    with pytest.raises(wg.WorldgenError, match=message):
        unmix(world(), observations)
