"""A factor with `when` is drawn in every row, but is *present* only where that condition holds."""

import numpy as np

from ..errors import listing
from ..portable import Floats
from ..spec.expressions import constant
from ..spec.interventions import Condition
from ..spec.operations import Expression, Term
from ..spec.scene import Scene
from ..tracing import Program
from .mechanisms import Rows
from .model import Mask, State


def present(scene: Scene, state: State) -> Mask:
    """Which factors are present in each row, in the shape (n, K)."""
    found = ~np.zeros((len(state.rows), len(scene.names("factors"))), bool, like=state.values)
    columns = state.columns(scene) if scene.conditional else {}
    worked_out: dict[Term, Mask] = {}  # The factors of one object share their condition.
    for name, when in scene.conditional.items():
        if when.term not in worked_out:
            worked_out[when.term] = when.evaluate(columns, state.rows) != 0.0
        found[:, scene.column[name]] = worked_out[when.term]
    return found


class Presence:
    """Does as `present` does, as a program."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._program = scene, Program()

    def __call__(self, state: State) -> Mask:
        def judge(rows: Rows, values: Floats) -> tuple[Mask]:
            return (present(self._scene, state._replace(rows=rows, values=values)),)

        found: Mask = self._program(judge, state.rows, state.values)[0]
        return found


def enough_present(scene: Scene, names: list[str], count: int) -> list[Condition]:
    """The condition that at least `count` of these factors are present, unless that is always so."""
    whens = [scene.conditional[name] for name in names if name in scene.conditional]
    if (lacking := count - (len(names) - len(whens))) <= 0:
        return []
    term = Term(">=", (Term("sum", tuple(when.term for when in whens)), constant(lacking)))
    text = f"{listing(names)} is present" if count == len(names) else f"at least {count} of the factors are present"
    return [Condition(Expression(term, whens[0].location), text)]
