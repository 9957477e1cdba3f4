"""The section on steps and environments."""

import importlib.util
import itertools
from collections.abc import Callable
from typing import Any

from sections import Contender, Line, Session

import worldgen as wg

_MANY = 256


def agents(session: Session) -> list[Line]:
    """Environments: steps under random actions, resets included"""
    if not importlib.util.find_spec("gymnasium"):
        return [Line("Env", "it needs gymnasium")]
    from worldgen.gym import Env, VectorEnv

    pong, pusht = (wg.load(name, threads=1) for name in ("pong", "pusht"))
    contenders = [
        Contender("gym-pusht", _gym_pusht(session)),
        Contender("pong, Env", _alone(session, Env(pong)), "gym-pusht", 20.0),
        Contender("pong, Env, factors", _alone(session, Env(pong, observation="factors")), "gym-pusht"),
        Contender("pusht, Env", _alone(session, Env(pusht)), "gym-pusht"),
        Contender("pusht, VectorEnv", _together(session, VectorEnv(pusht, _MANY)), "gym-pusht", 50.0),
        Contender("pong, samples", session.scene("pong", _MANY)),
        Contender("pong, VectorEnv", _together(session, VectorEnv(pong, _MANY)), "pong, samples", 0.7),
        Contender(
            "pong, VectorEnv, factors",
            _together(session, VectorEnv(pong, _MANY, observation="factors")),
            "pong, samples",
        ),
        Contender("pong, world.step at frame 10", _stepped(session, pong, 10), "pong, samples"),
        Contender("pong, world.step at frame 2,000", _stepped(session, pong, 2000), "pong, world.step at frame 10"),
    ]
    return [line._replace(unit="steps/s") for line in session.race(contenders)]


def _gym_pusht(session: Session) -> Callable[[], float] | str:
    try:
        from gym_pusht.envs import PushTEnv
    except ImportError as error:
        return f"{type(error).__name__}: {error}"
    return _alone(session, PushTEnv(obs_type="pixels"))


def _actions(env: Any) -> Callable[[], Any]:
    """Actions that are drawn beforehand, since drawing one takes a good part of a step's time."""
    env.reset(seed=0)
    env.action_space.seed(0)
    return itertools.cycle([env.action_space.sample() for _ in range(101)]).__next__


def _alone(session: Session, env: Any) -> Callable[[], float]:
    action = _actions(env)

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(action())
        if terminated or truncated:
            env.reset()

    return session.timed(step, 1)


def _together(session: Session, envs: Any) -> Callable[[], float]:
    action = _actions(envs)
    return session.timed(lambda: envs.step(action()), envs.num_envs)


def _stepped(session: Session, world: wg.World, frame: int) -> Callable[[], float]:
    batch = world.samples(1)[:]
    for _ in range(10 if session.quick else frame):
        batch = world.step(batch)
    batch = {key: values.repeat(_MANY, axis=0) for key, values in batch.items()}
    return session.timed(lambda: world.step(batch, {"paddle_left_y": 0}), _MANY)
