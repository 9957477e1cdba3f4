"""Many environments, as the rows of one state."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ..causal.mechanisms import Rows
from ..causal.model import Mask, State
from ..errors import WorldgenError, one_of, quoted, whole_number
from ..portable import Floats
from ..world import World
from .episodes import METADATA, SEEDS, Episodes, Moved, Seen, seed_of
from .single import begun

_MOST_ENVIRONMENTS = 2**24
_OBSERVED_BYTES = 2**31  # In one step. Gymnasium's space of them takes four times as much.


class VectorEnv(gymnasium.vector.VectorEnv[NDArray[Any], Any, NDArray[Any]]):
    """Many of `Env`, which all step in one call. After `reset(seed=s)`, number i is the `Env` with the seed s + i."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        world: World,
        num_envs: int,
        *,
        action: str | Sequence[str] | None = None,
        reward: str | Literal[False] | None = None,
        terminated: str | Literal[False] | None = None,
        steps: int | None = None,
        observation: Literal["image", "factors"] = "image",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = "NextStep",
    ) -> None:
        count = self.num_envs = whole_number("num_envs", num_envs, 1, _MOST_ENVIRONMENTS)
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        self.autoreset_mode = AutoresetMode(one_of("autoreset_mode", mode, [own.value for own in AutoresetMode]))
        task = {"action": action, "reward": reward, "terminated": terminated, "steps": steps}
        self._episodes = Episodes(world, task, observation, render_mode)
        self.world, self.render_mode = world, render_mode
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self.single_action_space = self._episodes.actions.space
        self.single_observation_space = space = self._episodes.observation_space
        if count > (most := _OBSERVED_BYTES // space.low.nbytes):
            raise WorldgenError(f"with observations of this size, num_envs must be at most {most:,}, not {count:,}")
        self.action_space = batch_space(self.single_action_space, count)
        self.observation_space = batch_space(space, count)
        self._state: State | None = None
        self._seeds, self._numbers, self._steps = np.zeros((3, count), np.int64)
        self._ended = np.zeros(count, bool)

    def reset(self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None) -> Seen:
        """Begin episodes. `seed` may be a list, and `options` may give a variable a value for each environment.

        With `options={"reset_mask": mask}`, only the marked environments begin again.
        """
        options, mask = self._without_mask(options)
        seeds, numbers = self._seeds_and_numbers(seed)
        first = self._episodes.first_frames(seeds, numbers, options, (self.num_envs,))
        if mask.all():
            self._state = first._replace(rows=np.arange(self.num_envs))
        else:
            begun(self._state).put(mask, first.take(mask))
        self._seeds[mask], self._numbers[mask], self._steps[mask] = seeds[mask], numbers[mask], 0
        self._ended[mask] = False
        self._episodes.prepare_steps(state := begun(self._state))
        observations, info = self._episodes.seen(state)
        return observations, _with_masks(info, mask)

    def step(self, actions: Any) -> tuple[NDArray[Any], Floats, Mask, Mask, dict[str, Any]]:
        """Step all environments in one call. One that ended at the step before begins again instead."""
        before, numbers = begun(self._state), self._episodes.actions.numbers(actions, (self.num_envs,))
        if self._ended.any():
            moved = self._moved_or_begun(before, numbers)
            observations, info = self._episodes.seen(moved.state)
        else:
            moved, (observations, info) = self._episodes.advanced(before, numbers)
        self._state, self._steps = moved.state, np.where(self._ended, 0, self._steps + 1)
        truncated = self._steps >= (self._episodes.task.steps or SEEDS - 1)
        self._ended = moved.terminated | truncated
        final = self._begun_at_once(observations, info) if self.autoreset_mode is AutoresetMode.SAME_STEP else {}
        info = _with_masks(info, np.ones(self.num_envs, bool)) | final
        return observations, moved.rewards, moved.terminated, truncated, info

    def render(self) -> Any:
        """A tuple of each environment's current image, or None without a `render_mode`."""
        return tuple(self._episodes.pictures(begun(self._state))) if self.render_mode else None

    def _moved_or_begun(self, before: State, actions: Floats) -> Moved:
        """Step the episodes that go on. Those that have ended begin again, and only check their actions."""
        if self.autoreset_mode is AutoresetMode.DISABLED:
            raise gymnasium.error.ResetNeeded(f"environment {self._ended.argmax()} has ended, and was not reset")
        self._episodes.actions.values(actions)
        state, going = State._make(part.copy("K") for part in before), np.flatnonzero(~self._ended)
        rewards, terminated = np.zeros(self.num_envs), np.zeros(self.num_envs, bool)
        moved, rewards[going], terminated[going] = self._episodes.moved(before.take(going), actions[going])
        state.put(going, moved)
        self._begin_next(state, np.flatnonzero(self._ended))
        return Moved(state, rewards, terminated)

    def _begin_next(self, state: State, places: Rows) -> None:
        state.put(places, self._episodes.first_frames(self._seeds[places], self._numbers[places] + 1))
        self._numbers[places] += 1

    def _begun_at_once(self, observations: NDArray[Any], info: dict[str, Any]) -> dict[str, Any]:
        """Put new first frames in place of the last ones, and give those as Gymnasium does."""
        if not len(places := np.flatnonzero(ended := self._ended)):
            return {}
        last = np.full(self.num_envs, None, object)
        for place in places:
            last[place] = observations[place].copy()
        last_info = _with_masks({key: values.copy() for key, values in info.items()}, ended)
        self._begin_next(state := begun(self._state), places)
        observations[places], first = self._episodes.seen(state.take(places))
        for key, values in first.items():
            info[key][places] = values
        self._steps[places], self._ended = 0, np.zeros_like(ended)
        return _with_masks({"final_obs": last, "final_info": last_info}, ended)

    def _without_mask(self, options: Any) -> tuple[Any, Mask]:
        if not isinstance(options, Mapping) or "reset_mask" not in options:
            return options, np.ones(self.num_envs, bool)
        if (mask := np.asarray(options["reset_mask"])).dtype != bool or mask.shape != (self.num_envs,):
            raise WorldgenError(f"reset_mask has a bool for each of {self.num_envs} environments, not {quoted(mask)}")
        return {name: value for name, value in options.items() if name != "reset_mask"}, mask

    def _seeds_and_numbers(self, seed: Any) -> tuple[Rows, Rows]:
        """Those of each environment's next episode."""
        is_list = isinstance(seed, list | tuple | np.ndarray)
        if is_list and len(seed) != self.num_envs:
            raise WorldgenError(f"expected a seed for each of {self.num_envs} environments, not {len(seed)} seeds")
        if seed is not None and not is_list:
            super().reset(seed=whole_number("seed", seed, 0, 2**128))
        seeds, numbers = self._seeds.copy(), self._numbers + 1
        if self._state is None or (seed is not None and not is_list):
            seeds[:], numbers[:] = (np.arange(self.num_envs) + seed_of(self)) & (SEEDS - 1), 0
        for place, own in enumerate(seed if is_list else ()):
            if own is not None:
                seeds[place], numbers[place] = whole_number("seed", own, 0, 2**128) % SEEDS, 0
        return seeds, numbers


def _with_masks(info: dict[str, Any], mask: Mask) -> dict[str, Any]:
    """Gymnasium marks the environments that have a key under that key with an underscore."""
    return info | {f"_{key}": mask.copy() for key in info}
