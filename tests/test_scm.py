import hashlib
import itertools
import json

import numpy as np
import pytest
from scipy import stats

import worldgen as wg
from tests.helpers import ROOT, assert_same, python
from worldgen.scm import random_scm, unmix

MECHANISMS = ["linear", "mlp"]


def edges_of(*arguments, **options):
    return {(int(a[1:]), int(b[1:])) for a, b in wg.load(random_scm(*arguments, **options)).edges}


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_the_graphs(mechanism):
    every = set(itertools.combinations(range(1, 6), 2))
    assert edges_of(5, edges="chain", mechanism=mechanism) == {(1, 2), (2, 3), (3, 4), (4, 5)}
    assert edges_of(5, edges="full", mechanism=mechanism) == edges_of(5, edges=1, mechanism=mechanism) == every
    assert edges_of(5, edges=0, mechanism=mechanism) == edges_of(1, mechanism=mechanism) == set()
    assert stats.binomtest(len(edges_of(64, edges=0.2, mechanism=mechanism)), 64 * 63 // 2, 0.2).pvalue > 0.01


def test_a_seed_s_graph_grows_with_nodes_and_edges_and_ignores_the_mechanism():
    graph = edges_of(10, seed=4)
    assert graph == edges_of(10, seed=4, mechanism="mlp") != edges_of(10, seed=5)
    assert graph < edges_of(10, seed=4, edges=0.6)
    assert graph == {edge for edge in edges_of(20, seed=4) if edge[1] <= 10}


@pytest.mark.parametrize("edges", ["chain", "full", 0.3])
@pytest.mark.parametrize(("mechanism", "least", "most"), [("linear", 0.93, 1.07), ("mlp", 0.6, 1.5)])
def test_deviations_stay_near_1_in_the_largest_graphs(edges, mechanism, least, most):
    world = wg.load(random_scm(64, edges=edges, mechanism=mechanism, seed=2**64 - 1))
    deviations = world.samples(2000)[:]["factors"].std(axis=0)
    assert least < deviations.min() < deviations.max() < most


def test_linear_weights_are_from_a_half_to_two_deviations_of_the_noise():
    values = wg.load(random_scm(12, edges="full")).samples(50_000)[:]["factors"]
    ratios = []
    for node in range(1, 12):
        weights, (squares,), *_ = np.linalg.lstsq(values[:, :node], values[:, node])
        ratios += list(weights / np.sqrt(squares / len(values)))
    assert 0.4 < np.abs(ratios).min() < 0.7
    assert 1.8 < np.abs(ratios).max() < 2.1
    assert 0.3 < np.mean(np.array(ratios) > 0) < 0.7


def test_networks_are_not_linear():
    gains = []
    for seed in range(10):
        cause, effect = wg.load(random_scm(2, edges=1, mechanism="mlp", seed=seed)).samples(3000)[:]["factors"].T
        straight, curved = (np.polyfit(cause, effect, degree, full=True)[1][0] for degree in (1, 7))
        gains.append(1 - curved / straight)
    assert np.median(gains) > 0.1


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_the_spec_is_strict_json_and_its_store_reopens(tmp_path, mechanism):
    spec = random_scm(np.int64(6), edges=np.float32(0.5), mechanism=mechanism, seed=np.uint8(3))
    (tmp_path / "scm.json").write_text(json.dumps(spec, allow_nan=False))
    expected = wg.load(spec).samples(50)[:]
    wg.load(tmp_path / "scm.json").samples(50).save(tmp_path / "rows.h5")
    world = wg.open_dataset(tmp_path / "rows.h5").world
    assert_same(world.samples(50)[:], expected)
    np.testing.assert_allclose(unmix(world, expected["observation"]), expected["factors"], atol=1e-5)


def test_released_specs_stay():
    specs = [random_scm(64, edges=edges, mechanism=m, seed=1) for m in MECHANISMS for edges in (0.3, "chain", "full")]
    assert hashlib.sha256(json.dumps(specs).encode()).hexdigest()[:16] == "6fab8f03bdcdcdb0"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nodes": 0}, "nodes must be a whole number of at least 1"),
        ({"nodes": 65}, "from 1 to 64"),
        ({"edges": 20}, "probability of each edge, must be a number from 0 to 1"),
        ({"edges": "tree"}, "'chain', 'full'"),
        ({"mechanism": "MLP"}, "'linear', 'mlp'"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(wg.WorldgenError, match=message):
        random_scm(**{"nodes": 3} | options)


def test_the_example_finds_every_environment_s_target():
    lines = python(ROOT / "examples" / "random_scms.py").stdout.splitlines()
    assert len(lines) == 20
    assert all(line.endswith("10 of 10 targets found") for line in lines)
