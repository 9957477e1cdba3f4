"""The same rows, with the same noise, had something been set otherwise."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..columns import EVERY_ROW
from ..errors import SpecError, WorldgenError, listing, warn
from ..portable import Floats
from ..spec.interventions import Change, check_targets, read_changes
from ..spec.scene import Scene
from .batches import check_fit, gaps, misfit, misfitting
from .keeping import Kept, Recognised, is_bounded_by_size
from .model import Mask, Model, State
from .regime import Regime, satisfied
from .settings import Setting, Settings, settings_of
from .sight import HIDDEN, areas_in, asks_to_show, brought_into_sight
from .values import exact_values

_PER_ROW = (list, tuple, range, np.ndarray)


class Intervention:
    """What one call of `counterfactual` sets: changes in the language of `do`, and values for each row."""

    def __init__(self, scene: Scene, targets: Any, lead: tuple[int, ...], seed: int) -> None:
        self._values, self._changes = read_targets(scene, targets, lead)
        self._scene, self._seed, self.names = scene, rng.checked_seed(seed), list(targets)
        self.replaced = {*self._values, *(change.name for change in self._changes if not change.builds_on_old)}

    def applied(
        self, model: Model, kept: Kept, settings: Mapping[str, list[Setting]], previous: Mapping[str, Floats]
    ) -> State:
        """The rows that `kept` starts from, after their own `settings` and then this intervention."""
        facts = kept.before
        everywhere = np.ones(len(facts.rows), bool)
        new = {name: Setting(everywhere, values) for name, values in self._values.items()}
        for change in self._changes:
            # From the row's own words, so that the draw does not depend on the rest of the batch.
            key = np.uint64(rng.key("counterfactual", self._seed, change.canonical)[0])
            words = rng.mix(rng.mix(facts.words[:, self._scene.column[change.name]] ^ key) + facts.words[:, -1])
            new[change.name] = Setting(everywhere, (change, words))
        combined = dict(settings) | {name: [*settings.get(name, ()), setting] for name, setting in new.items()}
        order = model.order_with(self._changes, cut=self._values)
        state = model.propagate(facts.rows, facts.words, combined, order=order, previous=previous, layout=kept)
        return brought_into_sight(model, facts, state, previous)


def read_targets(
    scene: Scene, targets: Any, lead: tuple[int, ...], in_time: bool = False
) -> tuple[dict[str, Floats], list[Change]]:
    """Read the `do` of a batch: the values that are given for each row, and the changes.

    A step is `in_time`, so its changes may read prev(x). Its plain numbers count as values, which need no new program.
    """
    check_targets(scene, targets)
    values = {}
    for name, value in targets.items():
        is_number = isinstance(value, Real) and not (isinstance(value, bool) or scene.domain_of(name).labels)
        if isinstance(value, _PER_ROW) or (in_time and is_number):
            values[name] = per_view(name, value, lead, scene)
    return values, read_changes(scene, {name: targets[name] for name in targets if name not in values}, in_time)


def per_view(name: str, given: Any, lead: tuple[int, ...], scene: Scene | None = None) -> Any:
    """An array with one value for all, for each row or for each view, as a flat one. A scene checks them as values."""
    try:
        array = np.array(given, object if scene and scene.variables[name].domain.labels else None)
    except ValueError as error:
        raise WorldgenError(f"{name}: cannot read the values: {error}") from None
    if array.shape not in ((), lead[:1], lead):
        raise WorldgenError(f"{name}: expected a value for each row, in the shape {lead}, not {array.shape}")
    if scene:
        flat = array.ravel().tolist() if array.dtype == object else array.ravel()
        array = exact_values(name, scene.variables[name].domain, flat).reshape(array.shape)
        scene.variables[name].domain.check_positions(name, given)
    return np.broadcast_to(array.reshape(array.shape + (1,) * (len(lead) - array.ndim)), lead).ravel()


def verified(
    model: Model, said: State, settings: Settings | None = None, previous: Mapping[str, Floats] | None = None
) -> State:
    """The rows of a batch, computed again from their words and set values, and so exact."""
    scene, previous = model.scene, previous or {}
    settings = settings_of(scene, said.values, said.is_set) if settings is None else settings
    again = partial(model.propagate, said.rows, said.words, layout=Recognised(said))
    computed = again(settings, previous=previous)
    try:
        check_fit(scene, said, computed)
    except WorldgenError:
        # What was set may have been rounded too, and a mechanism can magnify that.
        slack = np.zeros(said.values.shape)
        given = [name for name, own in settings.items() if any(setting.where.any() for setting in own)]
        for name, scale in itertools.product([*given, *previous], (1 - 3e-7, 1 + 3e-7)):
            if not scene.domain_of(name).levels:
                others = {name: [Setting(w, scale * np.asarray(v)) for w, v in settings.get(name, ())]}
                before = {key: values * scale if key == name else values for key, values in previous.items()}
                with suppress(SpecError):
                    slack += gaps(scene, computed, again({**settings, **others}, previous=before))
        check_fit(scene, said, computed, slack)
    if scene.placement and not (apart := scene.placement.apart.evaluate(computed.columns(scene), said.rows)).all():
        raise misfit(scene, f"in its row {said.rows[apart.argmin()]}, objects overlap here")
    return computed


def set_where_environments_differ(regime: Regime, said: State, environments: NDArray[Any]) -> Mask:
    """Mark as set the values that follow their causes here, but on which an environment has intervened again.

    This changes `said`, and gives the values that it has marked.
    """
    scene, model, found = regime.scene, regime.model, np.zeros_like(said.is_set)
    for name in itertools.compress(scene.variables, regime.reactive):
        place = scene.column[name]
        is_set = np.ones_like(said.is_set)
        is_set[:, place] = said.is_set[:, place]
        own = model.propagate(said.rows, said.words, settings_of(scene, said.values, is_set), layout=Recognised(said))
        others = environments[misfitting(scene, name, said, own) & (environments > 0)]
        found[:, place] = np.isin(environments, others)
        said.is_set[:, place] |= found[:, place]
    return found


def with_changes(model: Model, facts: State, options: Sequence[Sequence[Change]], picks: Any, words: Any) -> State:
    """Apply to each row the option that it picks. The changes draw with `words`. No object pushes another aside."""
    by_order: dict[tuple[str, ...], list[int]] = {}
    for number, changes in enumerate(options):
        by_order.setdefault(model.order_with(changes), []).append(number)
    result = None
    for order, numbers in by_order.items():
        rows = np.isin(picks, numbers) if len(by_order) > 1 else slice(None)
        settings: dict[str, list[Setting]] = {}
        for number in numbers:
            for change in options[number]:
                own_words = words[rows, model.scene.column[change.name]]
                settings.setdefault(change.name, []).append(Setting(picks[rows] == number, (change, own_words)))
        own = facts.take(rows)
        part = model.propagate(own.rows, own.words, settings, order=order, layout=Kept(own, pushes=False))
        result = result or facts.take(np.arange(len(picks)))
        result.put(rows, part)
    assert result is not None
    check_no_object_is_replaced(model, facts, result)
    return brought_into_sight(model, facts, result, {})


def downstream(model: Model, moved: Mask) -> Mask:
    """The factors that a moved factor causes directly, and that have not moved themselves. Both are (n, K)."""
    column, factors = model.scene.column, model.scene.names("factors")
    caused = np.zeros(moved.shape, bool, like=moved)
    for name in factors:
        if parents := [column[parent] for parent in model.causes[name] if parent in factors]:
            caused[:, column[name]] = moved[:, parents].any(axis=1)
    return caused & ~moved


def with_factors(
    model: Model, kept: Kept, moved: Mask, values: Floats, words: rng.Words, drawn_with: rng.Words | None = None
) -> State:
    """Give the moved factors these values, and keep every other factor, even one that they cause.

    Where `kept` lets objects make room, their coordinates are no such factors. With `drawn_with`, a moved coordinate
    that has no parents is drawn from those words instead, clear of the other objects.
    """
    scene, facts, count = model.scene, kept.before, moved.shape[1]
    merged, is_set, caused = facts.values.copy(), facts.is_set.copy(), downstream(model, moved)
    np.copyto(merged[:, :count], values[:, :count], where=moved)
    if scene.placement and not kept.holds:
        caused[:, [scene.column[name] for name in scene.placement.coordinates if is_bounded_by_size(scene, name)]] = (
            False
        )
    is_set[:, :count] |= moved | caused
    if drawn_with is None or not scene.placement:
        return model.propagate(facts.rows, words, settings_of(scene, merged, is_set), layout=kept)
    drawn = free_coordinates(model, moved)
    settings = settings_of(scene, merged, is_set & ~drawn[:, :-1])
    state = model.propagate(facts.rows, np.where(drawn, drawn_with, words), settings, layout=kept)
    return State(facts.rows, state.values, words, is_set)


def free_coordinates(model: Model, factors: Mask) -> Mask:
    """Mark the `factors` that are coordinates without parents or interventions, in the shape of the words."""
    assert model.scene.placement is not None
    free = np.zeros((len(factors), len(model.scene.variables) + 1), bool)
    for name in model.scene.placement.coordinates:
        if not model.causes[name] and name not in model.links:
            free[:, model.scene.column[name]] = factors[:, model.scene.column[name]]
    return free


def check_in_bounds(regime: Regime, state: State, what: str, placed: slice = EVERY_ROW) -> None:
    """Refuse rows that the regime rules out. Only in the `placed` ones do objects have to be apart."""
    inside = satisfied(regime.scene, regime.split_condition, state)
    if not inside.all():
        raise WorldgenError(
            f"{what} takes row {state.rows[inside.argmin()]} of the batch out of {regime.split_condition[0].text};"
            " to allow that, ask world.split(None)"
        )
    if not (counted := satisfied(regime.scene, regime.count_condition, state)).all():
        raise WorldgenError(
            f"{what} makes it untrue that {regime.count_condition[0].text}, in row {state.rows[counted.argmin()]} of"
            " the batch. A count that was set stays set, so set it anew too"
        )
    state = state.take(placed)
    if not (apart := satisfied(regime.scene, regime.bounds, state)).all():
        raise WorldgenError(
            f"{what} makes objects overlap in row {state.rows[apart.argmin()]} of the batch, because their positions"
            " are set, or leave another no room"
        )


def check_no_object_is_replaced(model: Model, before: State, state: State) -> None:
    """Refuse an edit after which one object stands in for another, because placement's `count` could not follow."""
    scene = model.scene
    if scene.placement is None or (count := scene.placement.count) is None or not count.term.variables():
        return
    was, now = (model.objects(own).sizes.present for own in (before, state))
    goes, joins = was & ~now, now & ~was
    is_replaced = goes.any(axis=0) & (goes.sum(axis=0) == joins.sum(axis=0))
    for name in count.term.variables():
        causes = [scene.column[cause] for cause in model.causes[name]]
        is_replaced &= state.is_set[:, scene.column[name]] | (state.values == before.values)[:, causes].all(axis=1)
    if is_replaced.any():
        row, text = int(is_replaced.argmax()), scene.placement.canonical["count"]
        gone, new = (scene.placement.balls[int(own[:, row].argmax())].name for own in (goes, joins))
        raise WorldgenError(
            f"the edit takes {gone} away and makes {new} appear in row {state.rows[row]}, because {text} does not"
            f' follow it. Change that in the same edit, as by "{text} - 1", to a value that its domain has'
        )


def warn_of_hidden_objects(scene: Scene, before: State, state: State, what: str) -> None:
    """Name the rows in which an edit has hidden an object. It keeps its place all the same."""
    if not asks_to_show(scene):
        return
    hidden = areas_in(scene, state) < HIDDEN
    places = np.flatnonzero(hidden.any(axis=0))
    places = places[(hidden[:, places] & (areas_in(scene, before.take(places)) >= HIDDEN)).any(axis=0)]
    if rows := np.unique(state.rows[places]).tolist():
        warn(
            f"objects keep their places, so {what} leaves one with under half of the area that `visible` asks for in"
            f" {len(rows):,} of the batch's rows ({listing(map(str, rows[:8]))}{', ...' if rows[8:] else ''})."
            " counterfactual_pairs draws only rows in which every object shows in both views"
        )
