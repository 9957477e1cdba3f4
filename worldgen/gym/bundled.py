"""The bundled scenes that have a task, in Gymnasium's registry."""

import inspect
from typing import Any

import gymnasium

from ..errors import WorldgenError
from ..spec import sources
from ..world import World, load
from .single import Env
from .vector import VectorEnv


class BundledEnv(Env):
    """What `gymnasium.make` makes. That limits the steps by a wrapper, so this does not."""

    def __init__(self, scene: str, **options: Any) -> None:
        if "steps" in options:
            raise WorldgenError("gymnasium.make limits an episode by max_episode_steps, so give that, and not steps")
        super().__init__(_world_of(scene, options), steps=False, **options)


def bundled_vector_env(scene: str, num_envs: int, max_episode_steps: int | None = None, **options: Any) -> VectorEnv:
    options.setdefault("steps", False if max_episode_steps in (None, -1) else max_episode_steps)
    return VectorEnv(_world_of(scene, options), num_envs, **options)


def _world_of(scene: str, options: dict[str, Any]) -> World:
    """Take `do` and the arguments of `load` out of the options."""
    world = load(scene, **{key: options.pop(key) for key in inspect.signature(load).parameters if key in options})
    return world.do(**options.pop("do", None) or {})


def register_scenes() -> None:
    for name in sources.bundled_with("task"):
        steps = (task := sources.read(name).get("task")) and task.get("steps")
        gymnasium.register(
            f"worldgen/{name}-v0",
            entry_point=f"{__name__}:{BundledEnv.__name__}",
            vector_entry_point=f"{__name__}:{bundled_vector_env.__name__}",
            max_episode_steps=int(steps.number()) if steps else None,
            kwargs={"scene": name},
        )
