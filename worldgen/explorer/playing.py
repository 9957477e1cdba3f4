"""A scene's task, played step by step in `worldgen.gym.Env`.

The page gives each variable of the action as a *share* of its range, from 0 to 1.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import WorldgenError
from ..inspection.histograms import columns_of
from ..inspection.pictures.layers import picture_of
from ..inspection.views import value_text
from ..spec.domains import Domain
from ..world import World, engine_of
from . import spelling, tiles
from .diagram import diagram_of
from .objects import with_mask
from .rows import Rows

_MOST_GAMES = 8
_HELD_SHARES, _HELD_STEPS = (0.25, 0.5, 0.75), 8
_LEAST_MOVE, _MOST_BEND = 0.05, 0.1  # A share of the picture, and a share of that move.

_games: dict[str, "_Game"] = {}  # By the name that a page has made up.


def start(name: str, rows: Rows) -> dict[str, Any]:
    _games.pop(name, None)
    _games[name] = game = _Game(rows)
    if len(_games) > _MOST_GAMES:
        del _games[next(iter(_games))]
    return game.begun()


def step(name: str, shares: Sequence[float]) -> dict[str, Any]:
    if name not in _games:
        raise WorldgenError("this episode is no longer running; start it again")
    return _games[name].stepped(shares)


class _Game:
    def __init__(self, rows: Rows) -> None:
        from ..gym import Env  # It needs Gymnasium, and the rest of the page does not.

        self._rows, self._engine = rows, engine_of(world := rows.data.world)
        if (task := self._engine.scene.task) is None:
            raise WorldgenError(f"{world.name} has no task to play")
        domains, spans = self._engine.scene.domains, diagram_of(rows).spans
        self._ranges = {name: spans[name] if domains[name].is_open else domains[name] for name in task.action}
        masked = with_mask(world)
        self._env, self._trial = Env(world), masked and Env(World(masked))
        self._steps, self._return = 0, 0.0

    def begun(self) -> dict[str, Any]:
        observation, info = self._env.reset(seed=self._rows.seed)
        now, actions = columns_of(self._engine.scene, info).values, []
        followed = [self._followed(place) for place in range(len(self._ranges))]
        free = [axis for axis in "xy" if axis not in [own["axis"] for own in followed if own]]
        for (name, domain), pointer in zip(self._ranges.items(), followed, strict=True):
            if not pointer and free:  # Right and up are more.
                pointer = {"axis": (axis := free.pop(0)), "ends": [0, 1] if axis == "x" else [1, 0]}
            share = _share_of(domain, now[name])
            actions.append({"name": name, "share": share, "levels": len(domain.levels), "pointer": pointer})
        code = {"python": spelling.environment(self._rows.spelled_world, self._rows.seed)}
        return self._frame(observation, info) | {"actions": actions, "code": code}

    def stepped(self, shares: Sequence[float]) -> dict[str, Any]:
        if len(shares) != len(self._ranges):
            raise WorldgenError(f"an action has {len(self._ranges)} numbers, not {len(shares)}")
        observation, reward, terminated, truncated, info = self._env.step(self._action(shares))
        self._steps, self._return = self._steps + 1, self._return + reward
        ending = "The episode has ended." if terminated else "The time is up." if truncated else None
        return self._frame(observation, info) | {"reward": reward, "ending": ending}

    def _action(self, shares: Sequence[float]) -> Any:
        numbers = {
            name: round(share * (len(own.levels) - 1)) if own.levels else own.low + share * (own.high - own.low)
            for (name, own), share in zip(self._ranges.items(), shares, strict=True)
        }
        is_mixed = len({bool(own.levels) for own in self._ranges.values()}) > 1
        return numbers if is_mixed else list(numbers.values())

    def _frame(self, observation: NDArray[Any], info: dict[str, Any]) -> dict[str, Any]:
        binding, now = self._engine.binding, columns_of(self._engine.scene, info).values
        picture = picture_of({binding.main: observation}, {binding.main: binding.outputs[binding.main].per_pixel})
        texts = [value_text(self._rows.manifest.origin, name, now[name].item()) for name in self._ranges]
        return {"picture": tiles.encoded(picture), "values": texts, "steps": self._steps, "return": self._return}

    def _followed(self, place: int) -> dict[str, Any] | None:
        """Find an object that follows one variable of the action, so that it can follow the pointer.

        The result has its axis, and where in the picture it would be at the range's ends.
        """
        if not self._trial:
            return None
        centres = []
        for share in _HELD_SHARES:
            self._trial.reset(seed=self._rows.seed)
            action = self._action([share if own == place else 0.5 for own in range(len(self._ranges))])
            centres.append(_centres([self._trial.step(action) for _ in range(_HELD_STEPS)][-1][-1]["mask"]))
        low, middle, high = centres
        moves = np.where(np.abs(middle - (low + high) / 2) <= _MOST_BEND * np.abs(high - low), high - low, 0.0)
        best = np.unravel_index(np.abs(moves).argmax(), moves.shape)
        if abs(moves[best]) < _LEAST_MOVE:
            return None
        half = moves[best] / 2 / (_HELD_SHARES[-1] - _HELD_SHARES[0])
        return {"axis": "yx"[best[0]], "ends": [float(middle[best] - half), float(middle[best] + half)]}


def _share_of(domain: Domain, value: NDArray[Any]) -> float:
    if domain.levels:
        return float(domain.positions(value).item() / max(1, len(domain.levels) - 1))
    return float(np.clip((value.item() - domain.low) / (domain.high - domain.low or 1.0), 0, 1))


def _centres(mask: NDArray[Any]) -> NDArray[np.float64]:
    """Each object's middle as shares of the height and the width, (2, 255). It is NaN for one that does not show."""
    places = (np.indices(mask.shape).reshape(2, -1) + 0.5) / np.array(mask.shape)[:, None]
    area, *sums = (np.bincount(mask.ravel(), weights, 256)[1:256] for weights in (None, *places))
    return np.array(sums) / np.where(area, area, np.nan)
