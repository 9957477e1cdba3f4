"""The solver as Python calls it. Callers check that the numbers are sensible; only what guards memory is checked here.

`state` is (rows, bodies, 13): the origin of a body's own axes, its quaternion (w, x, y, z), the velocity of its centre
of mass, and its spin in radians a second about the world's axes. In a flat world it is (rows, bodies, 6): x, y, the
angle in radians from x towards y, two velocities and the spin. `bodies` and `space` have the columns of `BODY` and
`SPACE`.

A table of pairs is (rows, bodies, bodies + 2). It is symmetric, and its last two columns are the floor and the walls.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .kernel import ADVANCE
from .records import BODY, SPACE
from .shapes import Floats, Shapes

_SHAPE = list(BODY).index("shape")
_FIRST_ROOM = 256  # For contacts. It grows if a row needs more.


def load() -> None:
    ADVANCE.load()


def advance(
    shapes: Shapes, state: Floats, bodies: Floats, space: Floats, seconds: float, steps: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """The state `seconds` later, after that many equal `steps`, and the pairs that have touched meanwhile."""
    if steps < 1 or not seconds > 0:
        raise ValueError(f"a frame needs some time and some steps, not {seconds} and {steps}")
    touched = np.zeros((*state.shape[:2], state.shape[1] + 2), np.bool_)
    state = _run(shapes, state, bodies, space, seconds / steps, steps, touched, np.zeros((len(state), 0, 0)))
    return state, _mirrored(touched)


def overlaps(shapes: Shapes, state: Floats, bodies: Floats, space: Floats) -> Floats:
    """How deep each pair overlaps; or 0, if by less than a hundredth of the thinner one's half width."""
    depths = np.zeros((*state.shape[:2], state.shape[1] + 2))
    _run(shapes, state, bodies, space, 0.0, 0, np.zeros((len(state), 0, 0), np.bool_), depths)
    return _mirrored(depths)


def _mirrored(pairs: NDArray[Any]) -> NDArray[Any]:
    pairs[:, :, :-2] += pairs[:, :, :-2].transpose(0, 2, 1).copy()
    return pairs


def _run(
    shapes: Shapes,
    state: Floats,
    bodies: Floats,
    space: Floats,
    seconds: float,
    steps: int,
    touched: NDArray[np.bool_],
    depths: Floats,
) -> Floats:
    state = np.array(state, np.float64, order="C")
    bodies, space = (np.require(own, np.float64, ["C", "W"]) for own in (bodies, space))
    rows, count, width = state.shape
    expected = 6 if shapes.is_flat else 13, (rows, count, len(BODY)), (rows, len(SPACE))
    if (width, bodies.shape, space.shape) != expected:
        raise ValueError(f"a state of {state.shape}, bodies of {bodies.shape} and a space of {space.shape} do not fit")
    chosen = bodies[:, :, _SHAPE]
    if not ((chosen >= 0) & (chosen < len(shapes.shapes)) | (bodies[:, :, 0] < 0.5)).all():
        raise ValueError(f"a body's shape must be one of the {len(shapes.shapes)} that were prepared")

    tables = shapes.shapes.view(np.uint8), shapes.parts.view(np.uint8), shapes.hulls, shapes.most_parts
    done, room = 0, _FIRST_ROOM
    while done < rows:
        given = state[done:], bodies[done:].reshape(-1), space[done:].reshape(-1)
        done += ADVANCE.load()(*given, *tables, room, seconds, steps, touched[done:], depths[done:])
        room *= 4
    return state
