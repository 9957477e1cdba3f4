"""Variables' values from the page, as `--do` and `--given` take them."""

import json
import math
from collections.abc import Mapping

from ..errors import WorldgenError, quoted
from ..spec.domains import Domain
from ..spec.scene import Scene
from .controls import round_step

_WINDOW, _WIDEST_WINDOW = 0.025, 0.1  # Shares of a span, to either side of a value.


def target(scene: Scene, name: str, text: str) -> str:
    """Write a value as `do` takes it. A label is quoted unless it is a plain word."""
    if not scene.domains[name].labels:
        return _checked_number(name, text)
    is_plain = text.isidentifier() and text in scene.domains[name].labels
    return text if is_plain else _literal(text)


def condition(scene: Scene, spans: Mapping[str, Domain], values: Mapping[str, str]) -> str:
    """Write the values as a condition. Each of a range gets a window, which is wider where there are several.

    A factor has a value even where it is absent, but nobody can see that, so its `when` has to hold too.
    """
    share = min(_WINDOW * sum(not scene.domains[name].levels for name in values), _WIDEST_WINDOW)
    parts = []
    for name, text in values.items():
        domain, span = scene.domains[name], spans[name]
        if domain.labels:
            parts.append(f"{name} == {_literal(text)}")
        elif domain.levels or span.low == span.high:
            parts.append(f"{name} == {_checked_number(name, text)}")
        else:
            parts.append(_window(name, domain, float(_checked_number(name, text)), share * (span.high - span.low)))
    whens = [scene.variables[name].canonical["when"] for name in values if name in scene.conditional]
    return " and ".join([*parts, *(when if when.isidentifier() else f"({when})" for when in dict.fromkeys(whens))])


def _window(name: str, domain: Domain, value: float, reach: float) -> str:
    low, high = value - round_step(reach), value + round_step(reach)
    if domain.period == domain.high - domain.low and (low < domain.low or high > domain.high):
        low, high = (domain.low + (end - domain.low) % domain.period for end in (low, high))
        return f"({name} >= {low:.12g} or {name} <= {high:.12g})"
    return f"{low:.12g} <= {name} <= {high:.12g}"


def _literal(label: str) -> str:
    """Put a label in double quotes, which need no escape within a shell's single ones."""
    return json.dumps(label, ensure_ascii=False)


def _checked_number(name: str, text: str) -> str:
    try:
        if math.isfinite(float(text)):
            return text
    except ValueError:
        pass
    raise WorldgenError(f"{name} takes a number, not {quoted(text)}")
