import copy
import pickle
import re
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import worldgen as wg
from tests.helpers import Meter, assert_same, metered, mistake_in
from worldgen.commands.main import main
from worldgen.gym import Env, VectorEnv
from worldgen.spec.sources import bundled_names, read

pytestmark = pytest.mark.filterwarnings("ignore:.*(normalized space|not having a spec)")

WALK = {
    "factors": {
        "push": {"range": [-1, 1], "next": "uniform(-1, 1)"},
        "gear": {"levels": [1, 2, 4], "next": "prev(gear)"},
        "way": {"labels": ["back", "forth"], "next": "prev(way)"},
        "angle": {"range": [0, 360], "period": 360, "next": "prev(angle)"},
        "grip": {"range": [0.5, 1]},
        "x": {"range": [-99, 99], "is": "0", "next": "normal(prev(x) + grip * gear * push, 0.1)"},
    },
    "outcomes": {"gain": {"range": [-99, 99], "is": "x"}, "out": {"levels": [0, 1], "is": "abs(x) > 3"}},
    "task": {"action": ["push"], "reward": "gain", "terminated": "out", "steps": 7},
}


@pytest.fixture(scope="module")
def walk():
    return metered(**WALK)


def named(env, info):
    return dict(zip(env.unwrapped.world.factors, info["factors"].T, strict=True))


def test_an_environment_takes_the_world_s_own_steps(walk):
    """There are enough for the program to be traced."""
    env, pushes = Env(walk, steps=40), np.random.default_rng(0).uniform(-1, 1, 40)
    _, row = env.reset(seed=3)
    for number, push in enumerate(pushes, 1):
        row = walk.step(row, {"push": push})
        image, reward, terminated, truncated, info = env.step([push])
        assert_same({"image": image} | info, row)
        x = named(env, info)["x"]
        assert (reward, terminated, truncated) == (x, abs(x) > 3, number == 40)
        info["factors"][:] = image[:] = 0  # They are the caller's.


def test_the_same_seed_with_other_actions_is_a_counterfactual(walk):
    def path(world, pushes, **options):
        env = Env(world)
        env.reset(seed=5, options={"gear": 2} | options)
        return np.array([env.step([push])[1] for push in pushes])

    still = path(walk, [0, 0, 0, 0], grip=0.5)
    assert np.diff(still).all()
    np.testing.assert_allclose(path(walk, [0, 1, 0, -0.5], grip=0.5) - still, [0, 1, 1, 0.5], atol=1e-12)
    np.testing.assert_allclose(path(walk.do(grip=1), [0, 1, 0, 0]) - still, [0, 2, 2, 2], atol=1e-12)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("scene", ["walk", "conditioned", "untraced", "pong"])
def test_a_vector_equals_gymnasium_s_loop_over_single_environments(walk, scene, mode):
    worlds = {"conditioned": walk.given("angle < 90 and x > -9"), "untraced": walk.do(angle="beta(2, 2)")}
    world = wg.load("pong", size=8) if scene == "pong" else worlds.get(scene, walk)
    options = {"steps": 4, "terminated": "ball_x > 5" if scene == "pong" else "abs(x) > 1.5"}
    ours = VectorEnv(world, 5, autoreset_mode=mode, **options)
    theirs = SyncVectorEnv([partial(Env, world, **options)] * 5, autoreset_mode=mode)
    assert (ours.action_space, ours.observation_space) == (theirs.action_space, theirs.observation_space)
    ours.action_space.seed(0)

    def marked(info):
        """Gymnasium leaves zeros where the mask is false."""
        keys = [key for key in info if key[0] != "_"]
        return {k: marked(info[k]) if k == "final_info" else (info[k][info[f"_{k}"]], info[f"_{k}"]) for k in keys}

    def both(call):
        (*one, info), (*other, their_info) = call(ours), call(theirs)
        assert data_equivalence([*one, marked(info)], [*other, marked(their_info)], exact=True)
        return one

    both(lambda envs: envs.reset(seed=11))
    for _ in range(30):
        actions = ours.action_space.sample()
        *_, terminated, truncated = both(lambda envs: envs.step(actions))  # noqa: B023
        if mode is AutoresetMode.DISABLED and (ended := terminated | truncated).any():
            both(lambda envs: envs.reset(options={"reset_mask": ended}))
    both(lambda envs: envs.reset(seed=[7, None, 7, 2**70, 0]))
    both(lambda envs: envs.reset())


def test_a_vector_s_reset_sets_a_value_for_each_environment(walk):
    envs = VectorEnv(walk, 3, observation="factors", steps=2)
    envs.reset(seed=0, options={"grip": [0.5, 0.6, 0.7], "way": "forth"})
    later = [named(envs, envs.step(np.zeros(3))[-1])["grip"].tolist() for _ in range(3)]
    assert later[0] == later[1] == [0.5, 0.6, 0.7]
    assert not set(later[2]) & {0.5, 0.6, 0.7}


def test_an_unseeded_episode_can_be_repeated_and_copied(walk):
    env = Env(walk)
    first = env.reset()
    assert not data_equivalence(Env(walk).reset(), first)
    assert data_equivalence(Env(walk).reset(seed=env.np_random_seed), first)
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = env.step([0.5])
    assert all(data_equivalence(own.step([0.5]), expected, exact=True) for own in copies)


@pytest.mark.parametrize(
    ("names", "space", "action", "values"),
    [
        ("gear", spaces.Discrete(3), np.int64(2), [4]),
        (["gear", "way"], spaces.MultiDiscrete([3, 2]), [1, 0], [2, 0]),
        (["angle", "push"], spaces.Box(np.float32([0, -1]), np.float32([360, 1])), [370, -5], [10, -1]),
        (
            ["way", "grip"],
            spaces.Dict(way=spaces.Discrete(2), grip=spaces.Box(0.5, 1)),
            {"grip": [0.75], "way": 1},
            [1, 0.75],
        ),
    ],
)
def test_spaces_follow_the_domains(walk, names, space, action, values):
    env = Env(walk, action=names, observation="factors")
    assert env.action_space == space
    assert env.observation_space.low.tolist() == [-1, 1, 0, 0, 0.5, -99]
    check_env(env)
    env.reset(seed=0)
    factors, *_, info = env.step(action)
    np.testing.assert_array_equal(factors, info["factors"])
    assert [named(env, info)[name] for name in np.atleast_1d(names)] == values
    envs = VectorEnv(walk, 2, action=names)
    envs.reset()
    assert envs.step(envs.action_space.sample())[0] in envs.observation_space


@pytest.mark.parametrize(
    ("names", "action", "message"),
    [
        ("push", [np.nan], "push is nan, and must be a finite number"),
        ("push", [np.inf], "push is inf"),
        ("push", [0, 0], r"but got the shape \(2,\)"),
        ("push", "0.5", "an action has numbers"),
        ("push", None, "an action has numbers"),
        ("gear", 3, "gear is 3, and must be a whole number from 0 to 2, for 1, 2, 4"),
        ("gear", -1, "gear is -1"),
        ("gear", 0.5, "gear is 0.5"),
        ("gear", np.nan, "gear is nan"),
        (["way", "push"], {"way": 0}, "a dict with the keys way, push"),
    ],
)
def test_a_mistaken_action_is_refused_and_changes_nothing(walk, names, action, message):
    env, twin = Env(walk, action=names), Env(walk, action=names)
    good = env.action_space.sample()
    for own in env, twin:
        own.reset(seed=0)
        for _ in range(20):
            own.step(good)
    with pytest.raises(wg.WorldgenError, match=message):
        env.step(action)
    assert data_equivalence(env.step(good), twin.step(good), exact=True)


def test_nan_is_refused_even_for_an_episode_that_has_ended(walk):
    envs = VectorEnv(walk, 2, steps=1)
    envs.reset()
    envs.step([0, 0])
    with pytest.raises(wg.WorldgenError, match="push is nan in environment 1"):
        envs.step([0, np.nan])


def test_observing_the_factors_renders_nothing(monkeypatch):
    env = Env(metered(**WALK), observation="factors")
    monkeypatch.delattr(Meter, "render")
    env.reset()
    assert env.step([0])[0].shape == (6,)


def test_layers_are_in_the_info():
    env = Env(wg.load("pong", layers=["mask"]), render_mode="rgb_array")
    image, info = env.reset(seed=0)
    drawn = env.world.render(named(env, info), layers="mask")
    assert_same({"image": image, "mask": info["mask"]}, {key: values[0] for key, values in drawn.items()})
    np.testing.assert_array_equal(env.render(), image)


def test_what_cannot_be_an_environment_is_refused(walk):
    with pytest.raises(wg.WorldgenError, match="shapes3d does not move"):
        Env(wg.load("shapes3d"), action="scale")
    with pytest.raises(wg.WorldgenError, match="has no 'task'"):
        Env(metered(factors=WALK["factors"]))
    with pytest.raises(wg.WorldgenError, match="made of a world"):
        Env("pong")
    with pytest.raises(wg.WorldgenError, match="unknown variable 'pus'"):
        Env(walk).reset(options={"pus": 0})
    with pytest.raises(wg.WorldgenError, match="num_envs must be at most"):
        VectorEnv(wg.load("pong"), 10**6)
    with pytest.raises(gymnasium.error.ResetNeeded):
        Env(walk).step([0])


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("§{reward: scale}", "needs an 'action'"),
        ("{action: [§scal]}", "did you mean 'scale'"),
        ("{action: [scale, §scale]}", "already a part"),
        ("{action: §[]}", "at least one"),
        ("{action: [§big]}", "is an outcome"),
        ("{action: scale, reward: 1 + §bi}", "did you mean 'big'"),
        ("{action: scale, steps: §0}", "whole number"),
        ("{action: scale, §step: 3}", "did you mean 'steps'"),
    ],
)
def test_mistakes_in_a_task(tmp_path, task, message):
    text = "worldgen: 1\nfactors: {scale: {range: [1, 1.2]}}\noutcomes: {big: {levels: [0, 1], is: scale > 1.1}}\n"
    assert message in mistake_in(tmp_path, f"{text}task: {task}\n")


def test_a_task_merges_by_key_and_stays_in_the_spec():
    spec = wg.load({"worldgen": 1, "extends": "pong", "task": {"steps": "10 * speed", "terminated": None}}).spec
    assert spec["task"].keys() == {"action", "reward", "steps"}
    env = Env(wg.load(spec, parameters={"speed": 0.2}), observation="factors")
    env.reset()
    assert [env.step([0])[3] for _ in range(2)] == [False, True]


def test_info_describes_the_task(capsys):
    assert main(["info", "pong"]) == 0
    assert re.search(r"task:\n +action +paddle_left_y\n +reward", capsys.readouterr().out)


def test_pong_rewards_the_left_player_s_points():
    envs = VectorEnv(wg.load("pong"), 200, observation="factors")
    before, _ = envs.reset(seed=0)
    ended, totals = np.zeros(200, bool), np.zeros(2)
    for _ in range(60):
        after, rewards, terminated, _, _ = envs.step(np.full(200, 14))
        goes_on = ~ended & ~terminated
        np.testing.assert_array_equal(rewards[goes_on], ((after - before)[:, -2:] @ [1, -1])[goes_on])
        assert (np.where(rewards > 0, before[:, -2], before[:, -1])[terminated] == 4).all()
        assert rewards[terminated].all()
        totals += rewards.sum(), terminated.sum()
        before, ended = after, terminated
    assert totals[0] < -200
    assert totals[1] > 50


@pytest.mark.parametrize("name", [name for name in bundled_names() if read(name).get("task")])
def test_bundled_tasks_are_registered_and_pass_gymnasium_s_checks(name):
    env = gymnasium.make(f"worldgen/{name}-v0")
    check_env(env.unwrapped)
    assert env.spec.max_episode_steps == wg.load(name).spec["task"]["steps"]


def test_make_takes_parameters_interventions_and_wrappers():
    options = {"parameters": {"speed": 0}, "do": {"paddle_right_y": 3}, "size": 16, "max_episode_steps": 2}
    env = gymnasium.make("worldgen/pong-v0", render_mode="rgb_array_list", **options)
    env = wrappers.RescaleAction(wrappers.RecordEpisodeStatistics(env), np.float32(-1), np.float32(1))
    env = wrappers.FrameStackObservation(wrappers.GrayscaleObservation(env), 3)
    start = named(env, env.reset(seed=0)[1])
    env.step(np.float32([0]))
    frames, _, _, truncated, info = env.step(np.float32([0.5]))
    assert (frames.shape, truncated, info["episode"]["l"], len(env.render())) == ((3, 16, 16), True, 2, 3)
    end = named(env, info)
    assert (end["paddle_left_y"], end["paddle_right_y"]) == pytest.approx((7, 3))
    assert abs(end["ball_x"] - start["ball_x"]) < 1

    envs = gymnasium.make_vec("worldgen/pong-v0", 3, **options)
    assert isinstance(envs, VectorEnv)
    envs = wrappers.vector.DictInfoToList(wrappers.vector.RecordEpisodeStatistics(envs))
    envs.reset(seed=0)
    envs.step(np.zeros((3, 1)))
    *_, truncated, infos = envs.step(np.full((3, 1), 7))
    assert truncated.all()
    assert infos[0]["episode"]["l"] == 2
    np.testing.assert_allclose(infos[0]["factors"], info["factors"], atol=1e-6)
