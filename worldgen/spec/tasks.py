"""A *task* says which variables an agent sets at each step, what it gains, and when its episode ends."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from . import limits
from .domains import Domain
from .expressions import Parser
from .nodes import Node
from .operations import Expression
from .syntax import previous

KEYS = ("action", "reward", "terminated", "steps")
_MOST_STEPS = 10**15
_ANY_NUMBER = Domain(-limits.NUMBER, limits.NUMBER)


class Task(NamedTuple):
    action: tuple[str, ...]
    reward: Expression | None  # It and `terminated` are judged in the frame after a step, and may read prev(x).
    terminated: Expression | None
    steps: int | None
    canonical: dict[str, Any]


def read_task(node: Node, domains: Mapping[str, Domain], outcomes: tuple[str, ...]) -> Task:
    fields = {key: value for key, value in node.fields(KEYS).items() if not value.is_empty}
    if "action" not in fields:
        raise node.error("a task needs an 'action': the variables that the agent sets at each step")
    action = _read_action(fields["action"], domains, outcomes)
    canonical: dict[str, Any] = {"action": list(action)}
    in_time = {**domains, **{previous(name): domain for name, domain in domains.items()}}
    judged = {}
    for key in filter(fields.__contains__, ("reward", "terminated")):
        parser = Parser(fields[key], in_time)
        # The name of a number, such as an outcome of 0 or 1, is a condition too.
        is_number = key == "reward" or parser.text in domains
        judged[key], canonical[key] = parser.value(_ANY_NUMBER) if is_number else parser.predicate(), parser.text
    steps = None
    if own := fields.get("steps"):
        steps = own.integer(1, _MOST_STEPS)
        canonical["steps"] = own.canonical_number() if own.names_parameter else steps
    return Task(action, judged.get("reward"), judged.get("terminated"), steps, canonical)


def _read_action(node: Node, domains: Mapping[str, Domain], outcomes: tuple[str, ...]) -> tuple[str, ...]:
    names: list[str] = []
    for item in node.items() if node.is_list else [node]:
        if (name := item.text()) not in domains:
            raise item.unknown("variable", name, domains)
        if name in outcomes:
            raise item.error(f"{name!r} is an outcome, which changes nothing in the world, so it cannot be an action")
        if name in names:
            raise item.error(f"{name!r} is already a part of the action")
        names.append(name)
    if not names:
        raise node.error("an action has at least one variable")
    return tuple(names)
