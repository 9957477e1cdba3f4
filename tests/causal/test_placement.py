import itertools
import json

import numpy as np
import pytest
from scipy import stats

import worldgen as wg
from tests.helpers import Meter, assert_frequencies, assert_same, facts, metered, mistake_in, take
from worldgen.causal import objects
from worldgen.commands.main import main
from worldgen.threads import Sharing, run_all
from worldgen.tracing import programs, searches

OBJECTS = range(1, 7)
SPEC = """\
worldgen: 1
parameters: {side: 2, gap: 0.2}
factors:
  count: {levels: [3, 4, 5, 6]}
  tint: {range: [0, 1]}
  for i in 1..6:
    size<i>: {levels: [0.3, 0.6], when: count >= <i>}
    x<i>: {range: [-side, side], when: count >= <i>}
    y<i>: {range: [-side, side], when: count >= <i>}
placement:
  gap: gap
  for i in 1..6:
    object<i>: {at: [x<i>, y<i>], radius: size<i>}
render: {size: 16}
"""
NAMES = ["count", "tint", *(f"{key}{i}" for i in OBJECTS for key in ("size", "x", "y"))]
pytestmark = pytest.mark.filterwarnings("ignore:sharing", "ignore:about", "ignore:only rows")


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("placement") / "balls.yaml"
    path.write_text(SPEC)
    return lambda **parameters: wg.load(path, parameters=parameters, renderer=Meter(NAMES))


@pytest.fixture(scope="module")
def world(load):
    return load()


def columns(batch):
    return dict(zip(NAMES, np.moveaxis(batch["factors"], -1, 0), strict=True))


def least_gap(batch):
    v, least = columns(batch), np.inf
    for i, j in itertools.combinations(OBJECTS, 2):
        gap = np.hypot(v[f"x{i}"] - v[f"x{j}"], v[f"y{i}"] - v[f"y{j}"]) - v[f"size{i}"] - v[f"size{j}"]
        least = min(least, gap[v["count"] >= j].min(initial=np.inf))
    return least


def positions(batch):
    return batch["factors"][..., 2:].reshape(*batch["factors"].shape[:-1], 6, 3)[..., 1:]


def test_counts_and_sizes_keep_their_distributions(load):
    rows = facts(load(side=1.7).samples(8000))
    assert 0.2 - 1e-9 <= least_gap(rows) < 0.201
    assert_frequencies(rows["count"], [3, 4, 5, 6], [1, 1, 1, 1])
    assert_frequencies(sum(rows[f"size{i}"] > 0.5 for i in OBJECTS), range(7), [1, 6, 15, 20, 15, 6, 1])


def test_each_object_is_uniform_on_the_room_that_is_left(world):
    """Against the obvious way: draw until it fits."""
    rows, random = facts(world.samples(4000)), np.random.default_rng(0)
    assert stats.kstest(rows["x1"], stats.uniform(-2, 4).cdf).pvalue > 1e-3
    distances = []
    for x, y, a, b in zip(rows["x1"], rows["y1"], rows["size1"], rows["size2"], strict=True):
        tried = np.hypot(*(random.uniform(-2, 2, (50, 2)) - [x, y]).T)
        distances.append(tried[tried >= a + b + 0.2][0])
    assert stats.ks_2samp(distances, np.hypot(rows["x1"] - rows["x2"], rows["y1"] - rows["y2"])).pvalue > 1e-3


def test_threads_that_share_the_sampling_give_the_same_rows(monkeypatch):
    parts = []

    def in_parts(_, work, rows, threads):
        parts.append(rows)
        run_all(work, [slice(200, rows), slice(0, 7), slice(7, 200)], threads)

    expected = wg.load("kandinsky", size=8, threads=1).samples(300)[:]
    data = wg.load("kandinsky", size=8, threads=3).samples(300)
    monkeypatch.setattr(Sharing, "run", in_parts)
    assert_same(data[:], expected)
    assert parts == [300, 300]  # Sampling, and then drawing.


def test_rows_depend_on_neither_batch_nor_stages(load, monkeypatch):
    data = load(side=1.7).samples(600)
    batch = data[:]
    assert_same(data[[599, 3]], take(batch, [599, 3]))
    monkeypatch.setattr(programs, "WARM_CALLS", 10**9)
    monkeypatch.setattr(searches, "_FIRST_TRIES", 1)
    monkeypatch.setattr(searches, "_BLOCK_TRIES", 512)
    monkeypatch.setattr(objects, "_BLOCK_PAIRS", 9000)
    assert_same(load(side=1.7).samples(600)[:], batch)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("match_pairs", {"change": 1}),
        ("match_pairs", {"change": "random"}),
        ("match_pairs", {"change": ["count", "size1"], "redraw": "intervene"}),
        ("match_pairs", {"share": ["x2"]}),
        ("rank_pairs", {"by": ["x5"]}),
        ("counterfactual_pairs", {"do": [{"size1": 0.6}, {"x2": "random()"}, {"x3": "x3 + 0.5"}, {"count": 6}]}),
        ("views", {"do": [{"x1": 0, "y1": 0}, {"x4": 1}]}),
        ("transfer_triplets", {"transfer": 3}),
        ("environments", {"do": [{"x6": 0, "y6": 0}, {"count": 6}]}),
        ("sequences", {"frames": 4, "intervene": 0.2}),
        ("action_walks", {"length": 3}),
    ],
)
def test_every_view_of_every_recipe_is_clear(world, kind, options):
    batch = getattr(world, kind)(200, **options)[:]
    assert least_gap(batch) > 0.2 - 1e-4
    assert_same(world.counterfactual(batch, {}), {key: batch[key] for key in world.counterfactual(batch, {})})
    if "shared" in batch:
        assert (batch["factors"][:, 0] == batch["factors"][:, 1])[batch["shared"]].all()
    if "changed" in batch:
        assert not (batch["changed"] & ~batch["present"].any(axis=1)).any()


def test_a_set_position_is_obeyed_and_the_others_make_room(world):
    batch = world.samples(500)[:]
    for result in world.counterfactual(batch, {"x3": 0, "y3": 0.5}), world.do(x3=0, y3=0.5).samples(500)[:]:
        assert (positions(result)[:, 2] == [0, 0.5]).all()
        assert least_gap(result) > 0.2 - 1e-9
    assert_frequencies(facts(world.do(x3=0, y3=0).samples(4000))["size1"], [0.3, 0.6], [1, 1])
    shifted = positions(world.counterfactual(batch, {"x3": "x3 - 0.1"}))[:, 2]
    assert (shifted == np.maximum(positions(batch)[:, 2] - [0.1, 0], -2)).all()


def test_held_positions_that_overlap_are_refused(world):
    batch = world.samples(200)[:]
    with pytest.raises(wg.WorldgenError, match="makes objects overlap in row"):
        world.counterfactual(batch, {"x1": 0, "y1": 0, "x2": 0.1, "y2": 0})
    with pytest.raises(wg.WorldgenError, match="no objects overlap"):
        world.do(x1=0, y1=0, x2=0.1, y2=0).samples(1)
    with pytest.raises(wg.SpecError, match="x1 cannot depend on x2"):
        world.do(x1="x2 + 1")
    with pytest.raises(wg.SpecError, match="cycle"):
        world.do(size2="0.3 + 0.3 * (x1 > 0)")


def test_the_graph_has_the_order_of_placement(world):
    assert {("size1", "x2"), ("y1", "x2"), ("size2", "x2")} <= set(world.edges)
    assert not {("x2", "x1"), ("x2", "y2"), ("tint", "x2")} & set(world.edges)
    assert ("x2", "x1") in world.do(x2=0, y2=0).edges


def test_a_store_keeps_it(world, tmp_path):
    world.samples(8).save(tmp_path / "a.zarr")
    assert_same(wg.open_dataset(tmp_path / "a.zarr", renderer=Meter(NAMES)).world.samples(8)[:], world.samples(8)[:])


def test_info_reports_how_often_a_row_is_drawn_again(tmp_path, capsys):
    """On 0 to 1, a second point finds none 0.6 away if the first lies between 0.4 and 0.6."""
    objects = {f"object{i}": {"at": [f"object{i}_x"], "radius": 0.3} for i in (1, 2)}
    spec = {"worldgen": 1, "factors": {f"object{i}_x": {"range": [0, 1]} for i in (1, 2)}, "placement": objects}
    (tmp_path / "a.json").write_text(json.dumps(spec))
    assert main(["info", str(tmp_path / "a.json"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["placement"]["redrawn"] == pytest.approx(0.2 + 2 / 257, abs=0.01)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("side: 2, gap: 0.2}", "side: 0.9, gap: 0.2}", "too crowded"),
        ("gap: gap", "gap: §-1", "at least 0"),
        ("gap: gap", "§gaps: 1", "expected 'gap', or an object"),
        ("[x<i>, y<i>]", "[x<i>, §z<i>]", "unknown factor 'z1'"),
        ("[x<i>, y<i>]", "[x<i>, §x<i>]", "already a coordinate"),
        ("[x<i>, y<i>]", "§[x<i>, tint]", "the same 'when'"),
        ("[x<i>, y<i>]", "§[]", "from 1 to 3"),
        ("radius: size<i>", "radius: §-1", "at least 0"),
        ("radius: size<i>", "radius: 1 + §x1", "not on 'x1'"),
        ("[x<i>, y<i>], radius: size<i>}", "§[x<i>, y<i>], radius: size<i>}", "all or none have 'next'"),
        ("y<i>: {", "y<i>: {is: §x<i>, ", "y1 cannot depend on x1"),
        ("y<i>: {", "y<i>: {is: §y<i> + 0.1, ", "cycle: y1 -> y1"),
    ],
)
def test_mistakes(tmp_path, old, new, message):
    text = SPEC.replace(old, new).replace("render: {size: 16}", "")
    text = text.replace("y<i>: {", "y<i>: {next: 0, ") if "'next'" in message else text
    inputs = " + ".join(NAMES)
    text = (
        text if "§" in text else text.replace("  gap: gap", "  §gap: gap")
    ) + f"render: {{inputs: {{scale: {inputs}}}}}"
    assert message in mistake_in(tmp_path, text)


def test_there_is_no_density(world):
    with pytest.raises(wg.WorldgenError, match="with placement"):
        world.log_prob(world.samples(2)[:])


def test_set_positions_never_skew_the_sizes_of_a_world(world):
    """Two objects 1.2 apart overlap only if both are large."""
    do = {"x1": 0, "y1": 0, "x2": 1.2, "y2": 0}
    for make in lambda: world.do(**do).samples(1), lambda: world.environments(1, do=[do]):
        with pytest.raises(wg.WorldgenError, match=r"no objects overlap where .*size1 = 0.6, .*size2 = 0.6"):
            make()
    assert least_gap(world.given("size1 < 0.5").do(**do).samples(50)[:]) > 0.2 - 1e-9
    rows = facts(world.do(x1=0, y1=0, x2="uniform(-1.5, 1.5)", y2=0).samples(1000))
    assert_frequencies((rows["size1"] > 0.5) + 2 * (rows["size2"] > 0.5), range(4), [1] * 4)
    with pytest.warns(UserWarning, match=r"about [123]\d% of first views are replaced"):
        world.counterfactual_pairs(1, do=do)


def test_a_count_that_is_untrue_is_refused():
    factors = {"n": {"levels": [1, 2]}, "x1": {"range": [0, 9]}, "x2": {"range": [0, 9]}}
    objects = {f"object{i}": {"at": [f"x{i}"], "radius": 0.1} for i in (1, 2)}
    with pytest.raises(wg.SpecError, match=r"n is not the number of objects in row \d+, where n = 1"):
        metered(factors=factors, placement=objects | {"count": "n"}).samples(1)


def moving(step):
    factors = {"object1_x": {"range": [0, 1], "next": step}, "object2_x": {"range": [0, 1], "next": "prev(object2_x)"}}
    objects = {f"object{i}": {"at": [f"object{i}_x"], "radius": 0.1} for i in (1, 2)}
    return wg.load({"worldgen": 1, "factors": factors, "placement": objects}, renderer=Meter(list(factors)))


def test_a_step_that_forgets_prev_is_refused():
    with pytest.raises(wg.SpecError, match="cycle: object1_x -> object1_x"):
        moving("object1_x + 0.1")
