"""Each variable's distribution, and each two's together. Ink is the share of rows; its colour is train or test."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ...causal.spans import span_of
from ...errors import WorldgenError, unknown
from ...portable import Floats
from ...spec.domains import Domain
from ...spec.interventions import condition_of
from ...spec.scene import Scene, stored_scene
from ..histograms import axis_of, binned, columns_of
from .page import FAINT, GAP, INK, LINE, blank_page, font, short

_MOST_NAMES, _SIDE, _TICK = 40, 120, 12
_TOO_FEW_TO_TINT = 0.02  # With a smaller share of test rows, a dot marks each cell that has any.
_TRAIN, _TEST, _EMPTY = np.array([0, 84, 147]), np.array([213, 94, 0]), 250


def scene_of(origin: Mapping[str, Any]) -> Scene:
    if (scene := stored_scene(origin["spec"], "<spec>")) is None:
        raise WorldgenError("these rows name no scene, so their factors have no domains to draw")
    return scene


def checked_names(scene: Scene, names: Sequence[str] | None) -> Sequence[str]:
    if names is None:
        names = [*scene.names("factors"), *scene.names("outcomes")[: max(0, _MOST_NAMES - len(scene.names("factors")))]]
    for name in names:
        if name not in scene.variables:
            raise WorldgenError(unknown("variable", name, scene.variables))
    if len(names) > _MOST_NAMES:
        raise WorldgenError(f"a page has room for {_MOST_NAMES} variables, not {len(names)}; name some after --joint")
    return names


def joint_sheet(title: str, scene: Scene, names: Sequence[str], batch: Mapping[str, NDArray[Any]]) -> Image.Image:
    """Every view counts as a row. A panel leaves out the rows that lack one of its factors."""
    columns, present = columns_of(scene, batch)
    rows = np.arange(len(columns[names[0]]))
    is_test = np.zeros(len(rows))
    title = f"{title}, {len(rows):,} rows"
    if scene.holdout:
        is_test = condition_of(scene, scene.holdout, "holdout").expression.evaluate(columns, rows)
        rest = "" if scene.sides and scene.sides.conditions[1:] else "blue is train, "  # Some rows are in neither.
        title += f"; {rest}orange is test ({100 * is_test.mean():.2g}%)"
    seen = {name: columns[name][present[name]] if present[name].any() else columns[name] for name in names}
    axes = [axis_of(scene.domains[name], span_of(scene.domains[name], seen[name])) for name in names]
    bins = [binned(axis, columns[name]) for axis, name in zip(axes, names, strict=True)]
    units = [short(scene.variables[name].unit or "") for name in names]

    text, ticks = font(), [_ticks(axis, len(widths)) for axis, (_, widths) in zip(axes, bins, strict=True)]
    sides = [max(_SIDE, _TICK * len(own)) for own in ticks]
    starts = [sum(sides[:place]) + place * GAP for place in range(len(names) + 1)]
    ticks_width = int(max(map(text.getlength, ["", *chain(*ticks)])))
    ticks_width += GAP * bool(ticks_width)
    left = 2 * GAP + int(max(text.getlength(short(word)) for word in [*names, *units, *chain(*map(_ends, axes))]))
    left, top = left + ticks_width, LINE + 2 * GAP
    bottom = top + starts[-1] - GAP + 2
    sheet, pen = blank_page(title, left + starts[-1], top + starts[-1] + 2 * LINE + ticks_width)
    for down, name in enumerate(names):
        for across in range(down + 1):
            kept = present[name] & present[names[across]]
            xs, ys = ((bins[at][0][kept], bins[at][1]) for at in (across, down))
            panel = _bars(*ys, is_test[kept]) if across == down else _cells(xs, ys, is_test[kept])
            place, size = (left + starts[across], top + starts[down]), (sides[across], sides[down])
            sheet.paste(Image.fromarray(panel).resize(size, Image.Resampling.NEAREST), place)
            if across != down and is_test.mean() < _TOO_FEW_TO_TINT:
                for x, y in (_places_of(xs, ys, is_test[kept] > 0) * size).astype(int) + place:
                    pen.rectangle((x - 2, y - 2, x + 2, y + 2), tuple(_TEST))
        x, y, side = left + starts[down], top + starts[down], sides[down]
        beside = left - GAP - ticks_width * bool(ticks[down] and down)
        pen.text((beside, y + side // 2), short(name), INK, text, "rm")
        pen.text((beside, y + side // 2 + LINE), units[down], FAINT, text, "rm")
        pen.text((x + side // 2, bottom + max(LINE, ticks_width)), short(name), INK, text, "ma")
        if ticks[down]:
            column = _tick_column(ticks[down], ticks_width - GAP + 1, side)
            sheet.paste(column.transpose(Image.Transpose.ROTATE_90), (x, bottom + 1))
            if down:  # The first line has only a histogram.
                sheet.paste(_tick_column(ticks[down][::-1], column.width, side), (left - GAP - column.width, y))
            continue
        low, high = _ends(axes[down])
        if down:
            pen.text((left - GAP, y), high, FAINT, text, "ra")
            pen.text((left - GAP, y + side), low, FAINT, text, "rd")
        pen.text((x, bottom), low, FAINT, text)
        pen.text((x + side, bottom), high, FAINT, text, "ra")
    return sheet


def _ticks(axis: Domain, bins: int) -> list[str]:
    """Every label, if each has a bin of its own."""
    return list(map(short, axis.labels)) if len(axis.labels) == bins else []


def _tick_column(labels: Sequence[str], width: int, height: int) -> Image.Image:
    pen = ImageDraw.Draw(column := Image.new("RGB", (width, height), "white"))
    for place, label in enumerate(labels):
        pen.text((width - 1, (place + 0.5) * height / len(labels)), label, FAINT, font(), "rm")
    return column


def _ends(axis: Domain) -> tuple[str, str]:
    if axis.labels:
        return axis.labels[0][:8], axis.labels[-1][:8]
    digits = next((n for n in range(4, 9) if f"{axis.low:.{n}g}" != f"{axis.high:.{n}g}"), 4)
    return f"{axis.low:.{digits}g}", f"{axis.high:.{digits}g}"


def _cells(
    across: tuple[NDArray[np.int64], Floats], down: tuple[NDArray[np.int64], Floats], is_test: Floats
) -> NDArray[np.uint8]:
    areas = np.outer(down[1], across[1])
    cell = down[0] * len(across[1]) + across[0]
    counts, tests = (
        np.bincount(cell, weights, areas.size).reshape(areas.shape)[..., None] for weights in (None, is_test)
    )
    density = counts / areas[..., None]
    colour = _TRAIN + (_TEST - _TRAIN) * tests / np.maximum(counts, 1)
    # A rare cell must not pass for an empty one.
    ink = np.where(counts > 0, 0.08 + 0.92 * density / (density.max() or 1), 0.0)
    picture: NDArray[np.uint8] = (_EMPTY + (colour - _EMPTY) * ink)[::-1].astype(np.uint8)
    return picture


def _places_of(
    across: tuple[NDArray[np.int64], Floats], down: tuple[NDArray[np.int64], Floats], rows: NDArray[np.bool_]
) -> Floats:
    """The middles of the cells that hold these rows, as shares of their panel."""
    x, y = ((bins[rows] + 0.5) / len(widths) for bins, widths in (across, down))
    return np.unique(np.stack([x, 1.0 - y], axis=1), axis=0)


def _bars(bins: NDArray[np.int64], widths: Floats, is_test: Floats) -> NDArray[np.uint8]:
    counts, tests = (np.bincount(bins, weights, len(widths)) / widths for weights in (None, is_test))
    height = np.linspace(1.1 * (counts.max() or 1), 0, _SIDE, endpoint=False)[:, None, None]
    colours = np.where(height <= (counts - tests)[:, None], _TRAIN, np.where(height <= counts[:, None], _TEST, _EMPTY))
    return colours.astype(np.uint8)
