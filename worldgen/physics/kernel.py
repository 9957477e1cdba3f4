"""Each row's steps."""

from typing import Any

import numpy as np

from ..compiling import Kernel, device
from .contacts import find_contacts, keep_overlapping
from .impulses import solve
from .manifolds import SCRATCH_ROWS
from .motion import accelerate, drive, travel
from .records import CONTACT, GIVEN_BODY, GIVEN_SPACE, MOVING_BODY, PART, SHAPE
from .setting import set_body, set_ground, write_state
from .vectors import ZERO, larger, length, put

_OVERLAP = 5.0  # In slops. Anything shallower is only a touch.


def _advance_rows(
    state: Any,
    given: Any,
    spaces: Any,
    shapes: Any,
    known_parts: Any,
    hulls: Any,
    most_parts: int,
    room: int,
    seconds: float,
    steps: int,
    touched: Any,
    depths: Any,
) -> int:
    """Change `state` and fill `touched`; or with no steps, fill `depths`.

    Give the count of rows done. The next has more contacts than there is `room` for, and is as it was.
    """
    rows, count = state.shape[0], state.shape[1]
    tables = shapes.view(SHAPE), known_parts.view(PART), hulls
    all_given, all_spaces = given.view(GIVEN_BODY), spaces.view(GIVEN_SPACE)
    bodies, parts = np.empty(count + 1, MOVING_BODY), np.empty(count * most_parts, PART)
    scratch = np.empty((SCRATCH_ROWS, 4)), np.empty((len(parts), len(parts), 3)), count
    contacts = np.empty(room, CONTACT), np.empty(room, CONTACT)
    for row in range(rows):
        own = all_given[row * count : (row + 1) * count]
        work = bodies, parts, scratch, contacts
        if not _advance_row(state[row], own, all_spaces[row], tables, work, seconds, steps, row, touched, depths):
            return row
    return int(rows)


@device
def _advance_row(
    state: Any,
    given: Any,
    space: Any,
    tables: Any,
    work: Any,
    seconds: float,
    steps: int,
    row: int,
    touched: Any,
    depths: Any,
) -> bool:
    bodies, parts, scratch, (contacts, earlier) = work
    is_flat, is_soft = state.shape[1] == 6, space.soft >= 0.5
    gravity = space.gravity_x, space.gravity_y, 0.0 if is_flat else space.gravity_z
    present, used = 0, 0
    for number in range(len(given)):
        if given[number].present >= 0.5:
            body = bodies[present]
            body.number, body.first_part, body.sweep = number, used, 0.0
            set_body(body, given[number], state[number], tables, parts, gravity, seconds, is_flat)
            present, used = present + 1, used + body.parts
    set_ground(bodies[present])
    for first in range(used):
        for second in range(first + 1, used):
            put(scratch[1][first, second], ZERO)

    moving, everything, before = bodies[:present], bodies[: present + 1], 0
    for _ in range(max(steps, 1)):
        if steps:
            for body in moving:
                if not is_soft:
                    drive(body, given[body.number], seconds, is_flat)
                accelerate(body, seconds)
        ahead = 0.0 if is_soft else seconds
        count = find_contacts(everything, parts, tables[2], space, scratch, ahead, is_flat, contacts)
        if count > len(contacts):
            return False
        if not steps:
            for contact in contacts[:count]:
                if contact.gap < -_OVERLAP * contact.slop:
                    cell = row, bodies[contact.a].number, contact.column
                    depths[cell] = larger(depths[cell], -contact.gap)
            return True
        if is_soft:
            count = keep_overlapping(contacts[:count])
        solve(everything, contacts[:count], earlier[:before], seconds, seconds * length(gravity), is_soft)
        for contact in contacts[:count]:
            if contact.has_acted or contact.gap <= contact.slop:
                touched[row, bodies[contact.a].number, contact.column] = True
        for body in moving:
            if is_soft:  # So what it pushes lags a step behind.
                drive(body, given[body.number], seconds, is_flat)
            travel(body, parts, seconds, is_flat)
        contacts, earlier, before = earlier, contacts, count
    for body in moving:
        write_state(body, state[body.number], is_flat)
    return True


ADVANCE = Kernel(
    "the physics solver",
    _advance_rows,
    "i8(f8[:, :, ::1], f8[::1], f8[::1], u1[::1], u1[::1], f8[:, ::1], i8, i8, f8, i8, b1[:, :, ::1], f8[:, :, ::1])",
    alone=True,
)
