"""What the page asks for. It is the query of the page's address, so it may come from anyone."""

import contextlib
import shlex
from typing import NamedTuple
from urllib.parse import parse_qsl

from ..errors import WorldgenError, quoted, unknown
from .subject import Flags, Pairs, flag

_SINGLE = (
    "scene",
    "recipe",
    "given",
    "split",
    "seed",
    "row",
    "paired",
    "joint",
    "of",
    "open",
    "select",
    "episode",
    "act",
)
_MOST_FIELDS, _MOST_FLAGS = 600, 200


class State(NamedTuple):
    scene: str
    parameters: Pairs  # The fields set.NAME, after --set.
    flags: Flags  # The fields recipe, given and split.
    seed: int
    row: int  # The first of a store's page.
    values: Pairs  # The fields at.NAME: what is seen, done and supposed.
    paired: bool  # Whether the counterfactual comes from the recipe of that name.
    joint: tuple[str, ...]  # The variables whose distributions are drawn.
    of: str  # In which rows: "seeing", "doing", or else the sheet's.
    opened: tuple[str, ...]  # The graph's folds that are open.
    selected: str  # A copy, such as object3.
    episode: str  # The name of the one that is being played.
    action: tuple[float, ...]  # Its next step. Without one, it begins.


def read_state(query: str) -> State:
    try:
        fields = dict(parse_qsl(query, max_num_fields=_MOST_FIELDS))
    except ValueError:
        raise WorldgenError(f"the address may have at most {_MOST_FIELDS} fields") from None
    for key in fields:
        if key not in _SINGLE and not key.startswith(("set.", "at.")):
            raise WorldgenError(f"the address has an {unknown('field', key, [*_SINGLE, 'set.NAME', 'at.NAME'])}")

    def whole(key: str) -> int:
        if not ((text := fields.get(key, "0")).isascii() and text.isdigit() and len(text) <= 20):
            raise WorldgenError(f"the {key} must be a whole number of at least 0, not {quoted(text)}")
        return int(text)

    def listed(key: str) -> tuple[str, ...]:
        return tuple(filter(None, fields.get(key, "").split(",")))

    def named(prefix: str) -> Pairs:
        return tuple(sorted((key.removeprefix(prefix), text) for key, text in fields.items() if key.startswith(prefix)))

    flags = _words(fields.get("recipe", ""))
    flags += tuple(word for name in ("given", "split") if name in fields for word in flag(name, fields[name]))
    return State(
        scene=fields.get("scene", ""),
        parameters=named("set."),
        flags=flags,
        seed=whole("seed"),
        row=whole("row"),
        values=named("at."),
        paired="paired" in fields,
        joint=listed("joint"),
        of=fields.get("of", ""),
        opened=listed("open"),
        selected=fields.get("select", ""),
        episode=fields.get("episode", ""),
        action=tuple(map(_share, listed("act"))),
    )


def _share(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (share := float(text)) <= 1:
            return share
    raise WorldgenError(f"an action has numbers from 0 to 1, not {quoted(text)}")


def _words(text: str) -> Flags:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise WorldgenError(f"cannot read the recipe's flags: {str(error).lower()}") from None
    if len(words) > _MOST_FLAGS:
        raise WorldgenError(f"the recipe's flags may have at most {_MOST_FLAGS} words")
    return tuple(words)
