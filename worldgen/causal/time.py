"""The frames of a sequence. After the first, a variable with `next` follows that. Noise and outcomes are redrawn.

Any other variable is *static*: it keeps the word that it had in the first frame, and once it is set it stays so.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ..errors import WorldgenError
from ..portable import Floats
from ..spec.scene import NUISANCE, Scene
from .counterfactuals import Intervention, verified
from .keeping import Kept
from .model import Mask, Model, State
from .regime import Regime
from .settings import Setting, settings_of


def static_variables(scene: Scene) -> Mask:
    return np.array([v.transition is None and v.section not in NUISANCE for v in scene.variables.values()])


def carried_over(scene: Scene, before: State) -> tuple[dict[str, list[Setting]], dict[str, Floats]]:
    """What a frame gets from the one before it: the static values that are set, and the columns prev(x)."""
    return settings_of(scene, before.values, before.is_set & static_variables(scene)), previous_columns(scene, before)


def previous_columns(scene: Scene, before: State) -> dict[str, Floats]:
    return dict(zip(scene.previous_names, before.values.T, strict=True))


def joined(first: Mapping[str, list[Setting]], then: Mapping[str, list[Setting]]) -> dict[str, list[Setting]]:
    return {name: [*first.get(name, ()), *then.get(name, ())] for name in {*first, *then}}


def frames_of(state: State, count: int) -> list[State]:
    return [state.take(slice(number, None, count)) for number in range(count)]


def is_sequence(regime: Regime, said: Sequence[State]) -> bool:
    """Whether each of these views follows from the one before it."""
    count, scene = len(said[0].rows), regime.scene
    no_targets = np.zeros((count, len(said) - 1, len(scene.names("factors"))), bool)
    try:
        counterfactual_frames(regime, said, no_targets, Intervention(scene, {}, (count,), 0), 0)
    except WorldgenError:
        return False
    return True


def counterfactual_frames(
    regime: Regime, said: Sequence[State], targets: Mask, intervention: Intervention, frame: int
) -> list[State]:
    """Intervene in one frame. The later ones keep their noise and their own interventions, which `targets` marks."""
    scene, static = regime.scene, static_variables(regime.scene)
    facts: list[State] = []
    results: list[State] = []
    for number, state in enumerate(said):
        model, newly_set = regime.later_model if number else regime.model, state.is_set.copy()
        if number:
            inherited = static & said[number - 1].is_set & (state.values == said[number - 1].values)
            inherited[:, : targets.shape[2]] &= ~targets[:, number - 1]
            newly_set &= ~inherited
        own = settings_of(scene, state.values, newly_set)
        carried, columns = carried_over(scene, facts[-1]) if number else ({}, {})
        facts.append(verified(model, state, joined(carried, own), columns))
        if number == 1 and model.mover:
            model.mover.check_start(results[0].rows, results[0].values)
        edit = intervention if number == frame else None
        if number:
            results.append(replayed(model, facts[-2], facts[-1], results[-1], own, edit))
        else:
            results.append(_edited(model, Kept(facts[0]), own, {}, edit))
    return results


def replayed(
    model: Model,
    before: State,
    fact: State,
    other_before: State,
    own: Mapping[str, list[Setting]] | None = None,
    edit: Intervention | None = None,
) -> State:
    """What follows `other_before` with the noise, and the `own` settings, by which `fact` followed `before`."""
    carried, columns = carried_over(model.scene, other_before)
    kept = Kept(fact, previous_columns(model.scene, before))
    return _edited(model, kept, joined(carried, own or {}), columns, edit)


def _edited(
    model: Model,
    kept: Kept,
    settings: Mapping[str, list[Setting]],
    columns: Mapping[str, Floats],
    edit: Intervention | None,
) -> State:
    if edit:
        return edit.applied(model, kept, settings, columns)
    return model.propagate(kept.before.rows, kept.before.words, settings, previous=columns, layout=kept)
