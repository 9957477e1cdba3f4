"""What the page's sliders and menus offer. A slider moves along a list of *stops*, which are values as text."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ..causal.spans import spread_over
from ..inspection.histograms import Columns, columns_of
from ..inspection.text import mechanism_text
from ..spec.domains import Domain
from ..spec.scene import Scene
from .diagram import diagram_of
from .hubs import Arrow
from .rows import Rows

_MOST_LEVELS, _RANGE_STEPS = 1000, 50


def round_step(size: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is at most `size`."""
    power = 10.0 ** math.floor(math.log10(size))
    return max(times * power for times in (1, 2, 5) if times == 1 or times * power <= size)


@lru_cache(4)
def variables_and_suggestion(rows: Rows) -> tuple[list[dict[str, Any]], tuple[str, str]]:
    """A control for each variable of these rows' world, and the name and value to try first."""
    diagram = diagram_of(rows)
    controls = _variable_controls(diagram.scene, diagram.spans)
    return controls, _suggestion(controls, diagram.arrows, columns_of(diagram.scene, rows.baseline))


def _variable_controls(scene: Scene, spans: Mapping[str, Domain]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "section": variable.section,
            "unit": variable.unit,
            "about": mechanism_text(variable.canonical),
            "when": variable.canonical.get("when"),
            "is_menu": bool(variable.domain.labels),
            "stops": _stops(variable.domain, spans[name]),
        }
        for name, variable in scene.variables.items()
    ]


def parameter_controls(first: Mapping[str, float], now: Mapping[str, float]) -> list[dict[str, Any]]:
    """Give each parameter a slider. A spec states no range, so it goes from 0 to 1, or to twice the first value."""
    controls = []
    for name, value in sorted(first.items()):
        end = 1.0 if value == 0 or 0.1 <= value <= 1 else 2 * value
        step = round_step(abs(end) / _RANGE_STEPS / 2)
        step = max(step, 1.0) if abs(value) > 1 and float(value).is_integer() else step  # It may be a count.
        stops = list(map(_text, _evenly(min(0.0, end), max(0.0, end), step)))
        controls.append({"name": name, "value": f"{now[name]:.10g}", "stops": stops})
    return controls


def _suggestion(controls: list[dict[str, Any]], arrows: list[Arrow], occurring: Columns) -> tuple[str, str]:
    """A value that occurs, to try first. Seeing and doing differ for a variable with causes, and best with effects."""
    links = [own for own in arrows if own.cause != own.effect]
    causes, effects = {own.effect for own in links}, {own.cause for own in links}

    def merit(control: dict[str, Any]) -> tuple[bool, ...]:
        name = control["name"]
        return control["section"] == "factors", not control["when"], name in causes, name in effects, control["is_menu"]

    best = max(controls, key=merit)
    values = occurring.values[best["name"]]
    if best["is_menu"]:
        return best["name"], best["stops"][int(values.min())]
    high = float(np.quantile(values, 0.8, method="nearest"))
    return best["name"], min(best["stops"], key=lambda stop: abs(float(stop) - high))


def _stops(domain: Domain, span: Domain) -> list[str]:
    if domain.labels:
        return list(domain.labels)
    if domain.levels:
        return [_shortest(domain, level) for level in spread_over(domain, _MOST_LEVELS).tolist()]
    # The whole range, and more finely the span, if that is a small part of it. An open end has no last stop.
    low, high = (end if math.isfinite(end) else own for end, own in ((domain.low, span.low), (domain.high, span.high)))
    stops = [end for end in (domain.low, domain.high) if math.isfinite(end)] + _within(low, high)
    if span.high - span.low < (high - low) / 2:
        stops = [stop for stop in stops if not span.low < stop < span.high] + _within(span.low, span.high)
    return list(map(_text, sorted(set(stops))))


def _within(low: float, high: float) -> list[float]:
    return _evenly(low, high, round_step((high - low) / _RANGE_STEPS))[1:-1] if low < high else [low]


def _text(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")


def _shortest(domain: Domain, level: float) -> str:
    """The fewest digits that name it."""
    roundings = (float(f"{level:.{digits}g}") for digits in range(1, 18))
    return _text(next(near for near in roundings if domain.find(near) == domain.find(level)))


def _evenly(low: float, high: float, step: float) -> list[float]:
    """Both ends, and the round numbers between them."""
    counts = range(math.floor(low / step + 1e-9) + 1, math.ceil(high / step - 1e-9))
    return [low, *(float(f"{count * step:.12g}") for count in counts), high]
