"""One environment."""

from collections.abc import Sequence
from typing import Any, Literal

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ..causal.model import State
from ..world import World
from .episodes import METADATA, Episodes, Seen, seed_of


class Env(gymnasium.Env[NDArray[Any], Any]):
    """A world in which an agent sets the variables of `action` at each step.

    `action`, `reward`, `terminated` and `steps` replace those of the scene's `task`, and False drops one. With
    `observation="factors"` nothing is rendered. `info` has the keys of a batch's row, such as `factors`.
    """

    metadata = METADATA

    def __init__(
        self,
        world: World,
        *,
        action: str | Sequence[str] | None = None,
        reward: str | Literal[False] | None = None,
        terminated: str | Literal[False] | None = None,
        steps: int | None = None,
        observation: Literal["image", "factors"] = "image",
        render_mode: str | None = None,
    ) -> None:
        task = {"action": action, "reward": reward, "terminated": terminated, "steps": steps}
        self._episodes = Episodes(world, task, observation, render_mode)
        self.world, self.render_mode = world, render_mode
        self.action_space, self.observation_space = self._episodes.actions.space, self._episodes.observation_space
        self._state: State | None = None
        self._seed = self._number = self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Seen:
        """Begin an episode. The same `seed` gives the same noise at every step, whatever the actions are.

        `options` sets variables in the first frame, as `do` does in `World.counterfactual`.
        """
        super().reset(seed=seed)
        own, number = (self._seed, self._number + 1) if seed is None and self._state else (seed_of(self), 0)
        state = self._episodes.first_frames(np.array([own]), np.array([number]), options)
        self._state, self._seed, self._number, self._steps = state._replace(rows=np.zeros(1, np.int64)), own, number, 0
        self._episodes.prepare_steps(self._state)
        observations, info = self._episodes.seen(self._state)
        return observations[0], {key: values[0] for key, values in info.items()}

    def step(self, action: Any) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        """Set the task's action in the next frame. Gives its observation, reward, terminated, truncated and info."""
        episodes = self._episodes
        moved, (observations, info) = episodes.advanced(begun(self._state), episodes.actions.numbers(action, ()))
        self._state, self._steps, most = moved.state, self._steps + 1, episodes.task.steps
        row = {key: values[0] for key, values in info.items()}
        return observations[0], moved.rewards.item(), moved.terminated.item(), bool(most and self._steps >= most), row

    def render(self) -> Any:
        """The current frame's image, or None without a `render_mode`."""
        return self._episodes.pictures(begun(self._state))[0] if self.render_mode else None


def begun(state: State | None) -> State:
    if state is None:
        raise gymnasium.error.ResetNeeded("call reset() first")
    return state
