"""Where placement asks that each object shows: judge that, and move the objects of an edit that are free to move."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..portable import Floats
from ..spec.scene import Scene
from .making_room import moved_aside
from .mechanisms import Rows
from .model import Mask, Model, State
from .objects import Imposed, Objects
from .settings import settings_of

HIDDEN = 0.5  # Of the area that a scene asks for.
_ROUNDS, _TRIES = 32, 8  # Of moving objects into sight: each round tries so many moves, and takes the best.
_MOST_IDLE_ROUNDS = 8  # In which no move helps. After the first, an object that has appeared may go anywhere.


def asks_to_show(scene: Scene) -> bool:
    return scene.placement is not None and scene.placement.sight is not None


def areas_in(scene: Scene, state: State, frame: tuple[int, int] | None = None) -> Floats:
    """What shows of each object, (objects, n), as a share of what is asked for. An absent object's is infinite."""
    assert scene.placement is not None
    assert scene.placement.sight is not None
    return scene.placement.sight(state.rows, state.values, frame)


def showing(scene: Scene, state: State, among: Mask) -> Mask:
    """Which of the rows `among` show each of their objects, if the scene asks for that."""
    shows = among.copy()
    if asks_to_show(scene) and among.any():
        shows[among] = (areas_in(scene, state.take(among)) >= 1.0).all(axis=0)
    return shows


def brought_into_sight(model: Model, before: State, state: State, previous: Mapping[str, Floats]) -> State:
    """An edit's rows, in which an object that has appeared or moved moves on if it is hidden or hides another."""
    scene = model.scene
    if not asks_to_show(scene):
        return state
    free, is_new = _free_to_move(model, before, state)
    if not len(waiting := np.flatnonzero(free.any(axis=0))):
        return state
    assert scene.placement is not None
    waiting = waiting[scene.placement.apart.evaluate(state.take(waiting).columns(scene), waiting) != 0.0]
    areas, idle = areas_in(scene, state.take(waiting)), np.zeros(len(waiting), np.int64)
    for number in range(_ROUNDS):
        has_new = is_new[:, waiting].any(axis=0)  # Any other object moves on only for one that is all but hidden.
        goes_on = areas.min(axis=0) < np.where(has_new, 1.0, HIDDEN)
        goes_on &= idle < np.where(has_new, _MOST_IDLE_ROUNDS, 1)
        waiting, areas, idle = waiting[goes_on], areas[:, goes_on], idle[goes_on]
        if not len(waiting):
            break
        places, tries = waiting.repeat(_TRIES), number * _TRIES + np.arange(_TRIES)
        movers = _movers(free[:, waiting], areas, tries).ravel()
        anywhere = (idle > 0).repeat(_TRIES) & is_new[movers, places]
        layout = _Aside(state.take(places), movers, np.tile(tries, len(waiting)), anywhere)
        rows, values, words, is_set = layout.before
        columns = {name: column[places] for name, column in previous.items()}
        tried = model.propagate(rows, words, settings_of(scene, values, is_set), previous=columns, layout=layout)
        new_areas = areas_in(scene, tried)
        best = _shortfall(new_areas).reshape(-1, _TRIES).argmin(axis=1) + _TRIES * np.arange(len(waiting))
        gains = _shortfall(new_areas[:, best]) < _shortfall(areas)
        state.put(waiting[gains], tried.take(best[gains]))
        areas[:, gains], idle = new_areas[:, best[gains]], np.where(gains, 0, idle + 1)
    return state


def _shortfall(areas: Floats) -> Floats:
    """The area that objects lack, added up one by one so that its rounding does not depend on the batch."""
    return sum(np.maximum(1.0 - areas, 0.0), np.zeros(areas.shape[1]))


def _free_to_move(model: Model, before: State, state: State) -> tuple[Mask, Mask]:
    """The objects that have appeared or moved and have no coordinate set, and those that appeared, as (objects, n)."""
    then, now = (model.objects(own) for own in (before, state))
    has_moved = (now.coordinates_of(state.values != before.values)).any(axis=1)
    is_set = now.coordinates_of(state.is_set).any(axis=1)
    may_move = [
        has_choice and model.links.keys().isdisjoint(b.coordinates)
        for b, has_choice in zip(now.balls, now.has_choice, strict=True)
    ]
    free: Mask = now.sizes.present & (has_moved | ~then.sizes.present) & ~is_set & np.array(may_move)[:, None]
    return free, free & ~then.sizes.present


def _movers(free: Mask, areas: Floats, tries: Rows) -> Rows:
    """The object that each try moves, (n, tries). The free ones take turns, but a hidden one has every other try."""
    order = np.lexsort((areas, ~free), axis=0).T
    is_hidden = np.reshape((free & (areas < 1.0)).any(axis=0), (-1, 1))
    turns = np.where(is_hidden, tries // 2 * (tries % 2), tries) % free.sum(axis=0)[:, None]
    return np.take_along_axis(order, turns, axis=1)


@dataclass(frozen=True)
class _Aside:
    """The layout that moves one object of each row, to a place among its block of candidates."""

    before: State
    balls: Rows
    blocks: Rows
    anywhere: Mask

    def __call__(self, objects: Objects, imposed: Imposed) -> Floats:
        start = imposed.applied(objects.coordinates_of(self.before.values), False)
        return moved_aside(objects, start, imposed.where, self.balls, self.blocks, self.anywhere)
