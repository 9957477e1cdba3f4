"""The benchmark's results as Markdown tables and as a chart."""

from collections.abc import Mapping
from pathlib import Path

from sections import Line

from worldgen.inspection.text_tables import aligned

_FIGURES = 1, 2  # The columns that hold them.
_OURS, _THEIRS = "#1f6fb4", "#a0a0a0"
_NOT_OURS = ("moderngl", "MuJoCo", "PyBullet", "Pillow", "HDF5", "RAM", "memcpy", "compressor", "zstd", "python", ".py")


def table(title: str, lines: list[Line]) -> str:
    rows = [("", "Measured", "Ratio", "Against", "Target"), *(_cells(line, lines) for line in lines)]
    head, *body = aligned(rows, right=_FIGURES)
    rule = ["-" * (len(cell) - 1) + (":" if column in _FIGURES else "-") for column, cell in enumerate(head)]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))


def _cells(line: Line, lines: list[Line]) -> tuple[str, str, str, str, str]:
    if isinstance(line.value, str):
        return line.name, "missing", "", line.value, ""
    measured = f"{_figure(line.value)} {line.unit}"
    if line.against in (None, line.name):
        target = "" if line.target is None else _verdict(f"at most {line.target:g}", line.value <= line.target)
        return line.name, measured, "", "", target
    other = next(other.value for other in lines if other.name == line.against)
    if isinstance(other, str):
        return line.name, measured, "", f"{line.against}, which is missing", ""
    ratio = line.value / other
    target = "" if line.target is None else _verdict(f"{line.target:.3g}x", ratio >= line.target)
    return line.name, measured, f"{_figure(ratio)}x", str(line.against), target


def _verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"


def _figure(value: float) -> str:
    """To three digits, which is more than a shared machine repeats."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 99.95 else f"{value:#.3g}"


def draw_chart(path: Path, title: str, tables: Mapping[str, list[Line]]) -> None:
    """A panel of bars for each table, in two columns."""
    from matplotlib.figure import Figure

    columns: list[list[tuple[str, list[Line]]]] = [[] for _ in range(min(2, len(tables)))]
    heights = [0] * len(columns)  # In bars.
    for name, lines in tables.items():
        shorter = heights.index(min(heights))
        columns[shorter].append((name, lines))
        heights[shorter] += len(lines) + 3
    figure = Figure(figsize=(8 * len(columns), 0.22 * max(heights) + 0.8), layout="constrained")
    figure.suptitle(title)
    for part, column in zip(figure.subfigures(1, len(columns), squeeze=False)[0], columns, strict=True):
        panels = part.subplots(len(column), squeeze=False, height_ratios=[len(lines) for _, lines in column])
        for (axes,), (name, lines) in zip(panels, column, strict=True):
            values = [0 if isinstance(line.value, str) else line.value for line in lines]
            units = [line.unit for line in lines]
            longest = {unit: max(v for v, own in zip(values, units, strict=True) if own == unit) for unit in units}
            values = [value / (longest[unit] or 1) for value, unit in zip(values, units, strict=True)]
            colours = [_THEIRS if any(word in line.name for word in _NOT_OURS) else _OURS for line in lines]
            bars = axes.barh([line.name for line in lines], values, color=colours)
            axes.bar_label(bars, [_cells(line, lines)[1] for line in lines], padding=3, fontsize=8)
            axes.set_title(name, loc="left", fontsize=10)
            axes.set(xlim=(0, 1.3), ylim=(len(lines) - 0.5, -0.5), xticks=[])
            axes.tick_params(labelsize=8, length=0)
            axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=110)
