"""A *regime* is a scene with what `do`, `given` and `split` have made of it.

A *stage* is some interventions and then some conditions, which are judged before any later stage intervenes. A
condition is *standing* if no later intervention can change its truth, so that the final values can be judged instead.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from .. import rng
from ..errors import WorldgenError, one_of
from ..portable import Floats
from ..spec.interventions import Change, Condition, condition_of, read_changes, read_conditions
from ..spec.mechanisms import Mechanism
from ..spec.operations import Term
from ..spec.scene import Scene, ancestors_in_time
from ..tracing import Program, Programs
from .crowding import check_layouts, check_room
from .layouts import needs_layouts
from .mechanisms import Rows
from .model import Mask, Model, State, streams
from .settings import Link

_MOST_STEPS = 256
_PROBE_ROWS = 4096


class Stage(NamedTuple):
    changes: dict[str, tuple[Change, ...]]
    conditions: dict[str, Condition]  # By their text.


@dataclass(frozen=True)
class Regime:
    scene: Scene
    stages: tuple[Stage, ...] = (Stage({}, {}),)
    split: str | None = None

    def do(self, changes: Iterable[Change]) -> "Regime":
        *earlier, last = self.stages
        if last.conditions:
            earlier, last = [*earlier, last], Stage({}, {})
        chains = dict(last.changes)
        for change in changes:
            chains[change.name] = (*chains.get(change.name, ()), change) if change.builds_on_old else (change,)
        return self._with([*earlier, Stage(chains, {})]) if chains else self

    def given(self, conditions: Iterable[Condition]) -> "Regime":
        *earlier, last = self.stages
        return self._with([*earlier, Stage(last.changes, last.conditions | {c.text: c for c in conditions})])

    def in_split(self, split: Any) -> "Regime":
        split = one_of("a split", split, ("train", "test"))
        if self.scene.holdout is None:
            has_picks = any(domain.picks for domain in self.scene.domains.values())
            hint = "; 'holdout: 0.2' holds out a fifth of each class's files" if has_picks else ""
            raise WorldgenError(f"{self.scene.name} has no 'holdout', so it has no {split} split{hint}")
        if self.split not in (None, split):
            raise WorldgenError(f"this world is already the {self.split} split, which shares no row with {split}")
        return dataclasses.replace(self, split=split)

    def _with(self, stages: Sequence[Stage]) -> "Regime":
        if max([len(stages), *(len(chain) for stage in stages for chain in stage.changes.values())]) > _MOST_STEPS:
            raise WorldgenError(f"a world may chain at most {_MOST_STEPS} calls of do and given")
        regime = dataclasses.replace(self, stages=tuple(stages))
        _ = regime.model, regime.later_model  # A cycle is refused now.
        return regime

    @property
    def mechanisms(self) -> list[Mechanism]:
        """The scene's own, and those of every intervention."""
        chains = [chain for stage in self.stages for chain in stage.changes.values()]
        return self.scene.mechanisms + [change.mechanism for chain in chains for change in chain]

    def canonical(self) -> dict[str, Any]:
        """The regime as plain JSON, which is empty for the scene as it is."""
        steps: list[dict[str, Any]] = []
        for changes, conditions in self.stages:
            for depth in range(max(map(len, changes.values()), default=0)):
                layer = {name: chain[depth].canonical for name, chain in changes.items() if depth < len(chain)}
                steps.append({"do": dict(sorted(layer.items()))})
            steps += [{"given": text} for text in sorted(conditions)]
        return ({"world": steps} if steps else {}) | ({"split": self.split} if self.split else {})

    @classmethod
    def from_canonical(cls, scene: Scene, canonical: Mapping[str, Any]) -> "Regime":
        regime = cls(scene)
        for step in canonical.get("world", ()):
            if "given" in step:
                regime = regime.given(read_conditions(scene, step["given"]))
            else:
                regime = regime.do(read_changes(scene, step["do"]))
        return regime.in_split(canonical["split"]) if "split" in canonical else regime

    def _links(self, stages: int) -> dict[str, tuple[Link, ...]]:
        links: dict[str, tuple[Link, ...]] = {}
        for number, stage in enumerate(self.stages[:stages]):
            for name, chain in stage.changes.items():
                new = tuple(Link(change, rng.key("do", number, depth)[0]) for depth, change in enumerate(chain))
                links[name] = links.get(name, ()) + new if chain[0].builds_on_old else new
        return links

    def _targets_after(self, stages: int) -> set[str]:
        return {name for stage in self.stages[stages:] for name in stage.changes}

    @cached_property
    def model(self) -> Model:
        return Model(self.scene, self._links(len(self.stages)))

    @cached_property
    def later_model(self) -> Model:
        """The model of a sequence's frames after the first."""
        return Model(self.scene.later, self.model.links, later_frame=True) if self.scene.moves else self.model

    @cached_property
    def static_model(self) -> Model:
        """A model that gives the static variables in any frame, once the others are set."""
        return self.model if self.scene.later is self.scene else Model(self.scene.later, self.model.links)

    @cached_property
    def steppers(self) -> Programs[Any]:
        return Programs()

    @cached_property
    def targets(self) -> Mask:
        """Whether `do` has intervened on each variable."""
        return np.array([name in self.model.links for name in self.scene.variables])

    @cached_property
    def reactive(self) -> Mask:
        """The targets that still depend on other variables."""
        has_parents = [
            bool(self.model.parents[name] or self.later_model.parents[name]) for name in self.scene.variables
        ]
        return self.targets & has_parents

    @cached_property
    def split_condition(self) -> list[Condition]:
        if self.split is None or (sides := self.scene.sides) is None:
            return []
        parts = [condition_of(self.scene, text, "holdout").expression for text in sides.conditions]
        terms = [part.term if self.split == "test" else Term("not", (part.term,)) for part in parts]
        expression = parts[0]._replace(term=Term("and", tuple(terms)) if terms[1:] else terms[0])
        return [Condition(expression, f"the {self.split} split of the holdout {self.scene.holdout}")]

    def streams(self, seed: int, salt: Mapping[str, Any]) -> rng.Streams:
        """The scene's streams, in which a pick falls on the split's side at once: ten would hardly ever by chance."""
        own = streams(self.scene, seed, salt)
        if self.split and (sides := self.scene.sides) and sides.picks:
            span = (sides.threshold, 1.0) if self.split == "test" else (0.0, sides.threshold)
            own.narrow([self.scene.column[name] for name in sides.picks], *span)
        return own

    @cached_property
    def count_condition(self) -> list[Condition]:
        if (placement := self.scene.placement) is None or placement.counted is None:
            return []
        return [Condition(placement.counted, f"{placement.canonical['count']} is the number of objects")]

    @cached_property
    def bounds(self) -> list[Condition]:
        """What binds every view, even a counterfactual: the split, and what placement asks but for `visible`."""
        if (placement := self.scene.placement) is None:
            return self.split_condition
        check_room(self.model)
        return [*self.split_condition, *self.count_condition, Condition(placement.apart, "no objects overlap")]

    @cached_property
    def later_bounds(self) -> list[Condition]:
        """The bounds of the frames after the first."""
        return self.bounds if self.scene.later is self.scene else list(self.but_for_overlaps(self.bounds))

    @cached_property
    def caveats(self) -> tuple[str, ...]:
        """What users should know of the placement. A regime in which some rows can have no layout is refused."""
        if (placement := self.scene.placement) is None or not (placement.counted or needs_layouts(self.model)):
            return ()
        rows = np.arange(_PROBE_ROWS)
        words = self.streams(0, {"kind": "probe"}).words(rows)
        for model, conditions in self.conditions:
            for condition in conditions:
                order = model.with_ancestors(condition.expression.term.variables())
                if condition not in self.count_condition and placement.coordinates.keys().isdisjoint(order):
                    with np.errstate(all="ignore"):
                        truth = condition.expression.term.evaluate(
                            model.propagate(rows, words, order=order).columns(self.scene)
                        )
                    kept = np.broadcast_to(truth == 1.0, len(rows))
                    rows, words = rows[kept], words[kept]
        return check_layouts(self.model, rows, words)

    def but_for_overlaps(self, conditions: Sequence[Condition]) -> Sequence[Condition]:
        return [own for own in conditions if own is not self.bounds[-1]] if self.scene.placement else conditions

    @cached_property
    def conditions(self) -> list[tuple[Model, list[Condition]]]:
        """The conditions, by the model that they judge. The last entry has the standing ones, and the bounds."""
        early = []
        standing: list[Condition] = []
        for number, stage in enumerate(self.stages, 1):
            model = self.model if number == len(self.stages) else Model(self.scene, self._links(number))
            later = self._targets_after(number)
            own: list[Condition] = []
            for _, condition in sorted(stage.conditions.items()):
                is_standing = later.isdisjoint(model.with_ancestors(condition.expression.term.variables()))
                (standing if is_standing else own).append(condition)
            if own:
                early.append((model, own))
        return [*early, (self.model, standing + self.bounds)]

    @cached_property
    def is_filtered(self) -> bool:
        return any(conditions for _, conditions in self.conditions)

    def describe_conditions(self) -> str:
        return " and ".join(condition.text for _, conditions in self.conditions for condition in conditions)

    @cached_property
    def _judges(self) -> Programs[Program]:
        return Programs()

    def meets(self, conditions: Sequence[Condition], state: State) -> Mask:
        """Which rows meet some of the regime's own conditions. This is `satisfied`, as a program."""

        def judge(rows: Rows, values: Floats) -> tuple[Mask]:
            return (satisfied(self.scene, conditions, state._replace(rows=rows, values=values)),)

        if not conditions:
            return np.ones(len(state.rows), bool)
        met: Mask = self._judges.get(tuple(map(id, conditions)), Program)(judge, state.rows, state.values)[0]
        return met

    def judged(self, build: Callable[[Model], State], *, may_overlap: bool = False) -> tuple[State, Mask]:
        """What `build` makes of the final model, and which of its rows meet every condition at its own stage."""
        accepted = None
        for model, conditions in self.conditions:
            state = build(model)
            own = self.but_for_overlaps(conditions) if may_overlap else conditions
            accepted = self.meets(own, state) & (True if accepted is None else accepted)
        assert accepted is not None
        return state, accepted

    @property
    def standing(self) -> list[Condition]:
        """The standing conditions, with the bounds."""
        return self.conditions[-1][1]

    @cached_property
    def lasting(self) -> list[Condition]:
        """The standing conditions that no later intervention can reach in a later frame either, and the bounds."""
        found: list[Condition] = []
        for number, stage in enumerate(self.stages, 1):
            first, then = (Model(self.scene, self._links(number), later_frame) for later_frame in (False, True))
            parents = {name: {*first.influences[name], *then.influences[name]} for name in self.scene.variables}
            later = self._targets_after(number)
            for _, condition in sorted(stage.conditions.items()):
                reached = ancestors_in_time(condition.expression.term.variables(), parents.__getitem__)
                if later.isdisjoint(reached):
                    found.append(condition)
        return found + self.later_bounds

    def allows(self, state: State) -> Mask:
        return self.meets(self.standing, state)

    def pins(self, name: str) -> bool:
        """Whether a variable plainly has one value: nothing draws it, or conditions on it alone leave one level."""
        levels = self.scene.variables[name].domain.values
        kept = np.ones(len(levels), bool)
        for part in (part for condition in self.standing for part in condition.expression.term.conjuncts()):
            if set(part.variables()) == {name}:
                with np.errstate(all="ignore"):
                    kept &= part.evaluate({name: levels}) != 0.0
        return self.model.is_constant(name) or kept.sum() == 1


def describe_regime(canonical: Mapping[str, Any]) -> str:
    """The calls that make it, to follow a scene's name."""
    calls = [
        f".given({step['given']!r})"
        if "given" in step
        else f".do({', '.join(f'{name}={value!r}' for name, value in step['do'].items())})"
        for step in canonical.get("world", ())
    ]
    return "".join(calls) + (f".split({canonical['split']!r})" if "split" in canonical else "")


def satisfied(scene: Scene, conditions: Sequence[Condition], state: State) -> Mask:
    """Which rows meet all the conditions. One that is undefined in a row does no harm if another fails there."""
    if not conditions:
        return np.ones(len(state.rows), bool)
    columns = state.columns(scene)
    with np.errstate(all="ignore"):
        truths = [np.broadcast_to(c.expression.term.evaluate(columns), len(state.rows)) for c in conditions]
    accepted: Mask = reduce(np.bitwise_and, [truth != 0.0 for truth in truths])
    for condition, truth in zip(conditions, truths, strict=True):
        defined = ~(accepted & np.isnan(truth))
        condition.expression.require(defined, f"{condition.text} is undefined", columns, state.rows)
    return accepted
