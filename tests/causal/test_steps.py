import numpy as np
import pytest
from scipy import stats

import worldgen as wg
from tests.helpers import assert_frequencies, assert_same, correlation, facts, metered, mistake_in, take
from tests.recipes.test_time import MOVING
from worldgen.tracing import programs

X, Y, STILL, LIGHT = range(4)


@pytest.fixture(scope="module")
def world():
    return metered(factors=MOVING, noise={"n": {"range": [0, 1]}})


def shapes(batch):
    return [(key, values.shape, values.dtype) for key, values in batch.items()]


def rollout(world, batch, steps, do=None):
    frames = [batch]
    for _ in range(steps):
        frames.append(world.step(frames[-1], do))
    return {key: np.stack([frame[key] for frame in frames], axis=1) for key in batch}


def test_steps_follow_the_transitions_with_fresh_noise(world):
    film = rollout(world, world.samples(10_000)[:], 3)
    x, y, still, light = np.moveaxis(film["factors"], -1, 0)
    shocks = (x[:, 1:] - 0.8 * x[:, :-1]) / 0.6
    assert stats.kstest(shocks.ravel(), "norm").pvalue > 1e-3
    others = np.corrcoef(np.column_stack([shocks, x[:, 0], film["noise"][..., 0]]).T)
    assert np.abs(others - np.eye(len(others))).max() < 0.04
    np.testing.assert_allclose(np.diff(y), x[:, 1:], atol=1e-12)
    assert not np.diff(still).any()
    assert_frequencies(light[:, 1:][light[:, :-1] == 1], [0, 1], [3, 7])
    assert not film["intervened"].any()


def test_a_step_is_a_function_of_its_own_row(world):
    batch = world.samples(40)[:]
    copy = {key: values.copy() for key, values in batch.items()}
    later = world.step(batch, {"x": "normal(prev(x), 1)"})
    assert_same(batch, copy)
    assert shapes(later) == shapes(batch)
    for rows in [7, 3, 7], 5, slice(0):
        assert_same(world.step(take(batch, rows), {"x": "normal(prev(x), 1)"}), take(later, rows))
    other = world.step(batch, {"x": "normal(prev(x), 1)"}, seed=1)
    assert (other["factors"][:, X] != later["factors"][:, X]).all()


def test_the_noise_does_not_depend_on_what_was_done(world):
    start = world.samples(50)[:]
    plain = rollout(world, start, 5)
    pushed = rollout(world, world.step(start, {"x": plain["factors"][:, 1, X] + 1}), 4)
    np.testing.assert_array_equal(pushed["exogenous"], plain["exogenous"][:, 1:])
    effect = (pushed["factors"] - plain["factors"][:, 1:])[..., X]
    np.testing.assert_allclose(effect, np.tile(0.8 ** np.arange(5), (50, 1)))
    assert pushed["intervened"][..., X].tolist() == [[True, False, False, False, False]] * 50


def test_a_static_variable_stays_as_it_was_set(world):
    batch = world.counterfactual(world.samples(4)[:], {"still": [0.1, 0.2, 0.3, 0.4]})
    later = world.step(world.step(world.step(batch), {"still": "still + 0.5", "light": "on"}), {"y": 3})
    np.testing.assert_allclose(later["factors"][:, [Y, STILL]], [[3, 0.6], [3, 0.7], [3, 0.8], [3, 0.9]])
    assert later["intervened"][0].tolist() == [False, True, True, False, False]


def test_traced_steps_go_past_the_longest_sequence_with_numpy_s_bits(monkeypatch):
    def run(steps):
        world = metered(factors={"x": MOVING["x"], "still": MOVING["still"]})
        return rollout(world, world.samples(2)[:], steps, {"still": "still / 2"})

    programs.load_kernel()
    traced = run(1100)
    assert len(np.unique(traced["exogenous"][..., X])) == 2 * 1101
    assert abs(correlation(*np.diff(traced["factors"][..., X]))) < 0.1
    monkeypatch.setattr(programs, "WARM_CALLS", 10**9)
    assert_same(run(40), take(traced, np.s_[:, :41]))


def test_a_sequence_goes_on_from_its_end_and_each_view_of_a_pair_steps(world):
    films = world.sequences(5, frames=3, intervene=0.3)[:]
    last = {key: values if key == "index" else values[:, -1] for key, values in films.items() if key != "targets"}
    assert_same(world.step(films), world.step(last))
    pairs = world.counterfactual_pairs(5, do={"x": "x + 1"})[:]
    np.testing.assert_allclose(np.diff(world.step(pairs)["factors"][..., X]), 0.8)


def test_steps_keep_to_the_world_s_conditions_and_interventions(world):
    inside = world.do(still=0.5, y="x").given("x > 0")
    film = rollout(inside, inside.samples(200)[:], 3)["factors"]
    assert (film[..., X] > 0).all()
    assert (film[..., STILL] == 0.5).all()
    np.testing.assert_array_equal(film[..., Y], film[..., X])
    with pytest.raises(wg.WorldgenError, match="row 1 has no next frame where x > 0"):
        inside.step(inside.samples(2)[:], {"x": [1, -1]})


def test_tensors_come_back_in_their_form():
    torch = pytest.importorskip("torch")
    from worldgen.torch import stream

    world = wg.load("pong")
    batch = next(iter(stream(world.samples(4), batch_size=4)))
    later = world.step(batch, {"paddle_left_y": torch.arange(4.0, requires_grad=True)})
    assert shapes(later) == shapes(batch)
    assert later["factors"][:, world.factors.index("paddle_left_y")].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("do", "message"),
    [
        ({"x": np.array([0, np.nan])}, "x: nan is outside the domain"),
        ({"x": 100}, "x: 100 is outside the domain"),
        ({"x": [1, 2, 3]}, "a value for each row"),
        ({"z": 1}, "unknown variable 'z'"),
        ({"x": "y"}, "cycle"),
        ([1, 2], "maps variables"),
    ],
)
def test_a_mistaken_action_is_refused(world, do, message):
    with pytest.raises(wg.WorldgenError, match=message):
        world.step(world.samples(2)[:], do)


def test_what_a_step_cannot_do_is_refused(world):
    still = metered(factors={"x": {"range": [0, 1]}})
    with pytest.raises(wg.WorldgenError, match="does not move"):
        still.step(still.samples(2)[:])
    batch = world.samples(2)[:]
    with pytest.raises(wg.WorldgenError, match="not defined for the frames that step gives"):
        world.log_prob(world.step(batch))
    batch["factors"][1, STILL] /= 2
    with pytest.raises(wg.WorldgenError, match="in its row 1, still is"):
        world.step(batch)


def balls(frames):
    """Two balls that close in on the middle."""
    factors = {f"x{i}": {"range": [-1, 1], "next": f"prev(x{i}) / 4"} for i in (1, 2)}
    placement = {"frames": frames} | {f"ball{i}": {"at": [f"x{i}"], "radius": 0.1} for i in (1, 2)}
    return metered(factors=factors, placement=placement)


def test_placement_can_be_for_the_first_frame_alone():
    always, at_first = balls("all"), balls("first")
    for film in rollout(always, always.samples(100)[:], 3), facts(always.sequences(100, frames=4)):
        assert (np.abs(np.diff(film["factors"])) >= 0.2).all()
    films = at_first.sequences(100, frames=4)[:]
    moved = at_first.counterfactual(films, {"x1": 0.5})
    for film in rollout(at_first, at_first.samples(100)[:], 3), films, moved:
        assert (np.abs(np.diff(film["factors"][:, 0])) >= 0.2).all()
        np.testing.assert_array_equal(film["factors"][:, 1:], film["factors"][:, :-1] / 4)
    assert (at_first.edges, at_first.instantaneous_edges) == ((("x1", "x2"),), ())
    assert "frames" not in always.spec["placement"]
    assert_same(wg.load(at_first.spec).sequences(100, frames=4)[:], films)


@pytest.mark.parametrize(
    ("x", "frames", "message"),
    [("§x", "first", "x needs a 'next'"), ("x", "§last", "unknown choice of frames 'last'")],
)
def test_mistakes_in_the_frames_of_placement(tmp_path, x, frames, message):
    text = f"""worldgen: 1
factors: {{{x}: {{range: [0, 1]}}, y: {{range: [0, 1]}}}}
placement: {{frames: {frames}, a: {{at: [x], radius: 0}}, b: {{at: [y], radius: 0}}}}
"""
    assert message in mistake_in(tmp_path, text)


def test_the_counterfactual_of_a_later_frame_is_that_of_its_step():
    shown = {"shown": {"range": [-99, 99], "is": "normal(y + still, 1)"}}
    world = metered(factors=MOVING, outcomes=shown)
    before = world.step(world.samples(20)[:])
    later = world.step(before)
    for do in {}, {"y": "y + 1", "still": 0.5}, {"x": 2, "y": np.arange(20)}:
        assert_same(world.counterfactual(later, do), world.step(before, do))
    with pytest.raises(wg.WorldgenError, match="y follows from x and from the frame before"):
        world.counterfactual(later, {"x": 2, "y": "y + 1"})
    with pytest.raises(wg.WorldgenError, match="act is for first frames"):
        world.act(later, {})
