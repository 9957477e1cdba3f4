"""Seeing, doing and the counterfactual of the same values, each with its rows and with what moved."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..causal.model import Mask
from ..engine import Batch
from ..errors import WorldgenError
from ..inspection.histograms import changes, columns_of, differ
from ..inspection.views import is_film
from ..queries.edits import BatchEditor
from ..world import engine_of
from . import spelling, tiles, values
from .diagram import Counts, diagram_of
from .repeats import briefly
from .rows import Rows, noting
from .subject import flag

_PLACES, _CAPTION_LINES = 8, 3
_ONE_FRAME = "These are first frames. The value changes over time, and a condition would have to hold in every frame."


class _Result(NamedTuple):
    rows: Rows
    batches: Sequence[Batch]  # On the page. A counterfactual has the rows as they are, then as they would be.
    counts: Counts
    usual: Counts  # What the counts are compared with.
    moved: dict[str, float | None]  # For a counterfactual, with the share of the rows in which it did.
    toggled: list[str]  # The factors whose presence moved.
    code: dict[str, Any]
    notes: list[str]


class Comparison:
    def __init__(self, sheet: Rows, chosen: Mapping[str, str]) -> None:
        self._sheet, self._chosen = sheet, chosen
        self._diagram = diagram_of(sheet)
        scene = self._diagram.scene
        self._condition = values.condition(scene, self._diagram.spans, chosen)
        self._targets = {name: values.target(scene, name, text) for name, text in chosen.items()}
        self._assignments = [f"{name}={value}" for name, value in self._targets.items()]

    def rows(self, way: str) -> Rows:
        """The rows of "seeing" or of "doing"."""
        if way == "seeing":
            return self._usual(way).with_flags(*flag("given", self._condition))
        return self._sheet.with_flags(*(word for assignment in self._assignments for word in flag("do", assignment)))

    def answer(self, paired: bool) -> dict[str, Any]:
        """The three panels. One that fails has only its `formula` and `error`, and leaves the others be."""
        ways: dict[str, Callable[[], _Result]] = {
            "seeing": lambda: self._drawn("seeing"),
            "doing": lambda: self._drawn("doing"),
            "counterfactual": self._pairs if paired and self._can_pair else self._same_rows,
        }
        results, panels = {}, {}
        for way, work in ways.items():
            try:
                results[way] = work()
            except WorldgenError as error:
                panels[way] = {"error": str(error)}
        moved = list(dict.fromkeys(name for result in results.values() for name in result.moved))
        shown = self._diagram.around(self._chosen, [result.moved for result in results.values()])
        captioned = [*self._chosen, *moved][: max(_CAPTION_LINES, len(self._chosen))]
        captioned.sort(key=self._diagram.scene.order.index)
        panels |= {way: self._panel(way, result, shown, captioned) for way, result in results.items()}
        for way, panel in panels.items():
            panel["formula"] = self._condition if way == "seeing" else ", ".join(self._assignments)
        return panels | {"can_pair": self._can_pair}

    @property
    def _can_pair(self) -> bool:
        subject = self._sheet.subject
        return not subject.is_store and not subject.grammar.names_recipe(self._sheet.options)

    def _usual(self, way: str) -> Rows:
        """The rows with nothing set. They are never a store's, whose recipe may be another, such as a grid."""
        return self._sheet.as_samples() if self._is_one_frame(way) else self._sheet.with_flags()

    def _is_one_frame(self, way: str) -> bool:
        """Whether to show first frames alone, since a changing variable could hardly meet a condition in all."""
        scene = self._diagram.scene
        changes = any(scene.variables[name].transition for name in scene.with_ancestors(self._chosen))
        return way == "seeing" and changes and self._sheet.manifest.origin["recipe"]["kind"] == "sequences"

    def _drawn(self, way: str) -> _Result:
        rows, plain = self.rows(way), self._usual(way)
        present = columns_of(self._diagram.scene, rows.measured).present
        shows = np.all([present[name].reshape(len(rows.measured["index"]), -1)[:, 0] for name in self._chosen], axis=0)
        numbers = _best(rows, tiles.fitting(rows.manifest, _PLACES), shows)
        counts = self._diagram.counts_in(rows.measured)
        usual = self._diagram.counts if plain is self._sheet else self._diagram.counts_in(plain.baseline)
        moved, toggled = (
            [name for name in now if name not in self._chosen and differ(before[name], now[name])]
            for before, now in zip(usual, counts, strict=True)
        )
        notes = [*rows.notes, _ONE_FRAME] if self._is_one_frame(way) else rows.notes
        code = rows.code(numbers, way)
        return _Result(rows, [rows.data[numbers]], counts, usual, dict.fromkeys(moved), toggled, code, notes)

    def _same_rows(self) -> _Result:
        """Rows of the sheet's own data set. A counterfactual may leave a split."""
        rows, world, spelled = self._sheet, self._sheet.data.world, "world"
        if engine_of(world).regime.split:
            world, spelled = world.split(None), "world.split(None)"
        if "exogenous" not in rows.measured:
            raise WorldgenError("a counterfactual keeps each row's noise, and this file has none")
        count, notes, measured = max(1, tiles.fitting(rows.manifest, _PLACES) // 2), list[str](), None
        with noting(notes):
            try:
                revision = BatchEditor(engine_of(world), rows.measured, rendered=False)
                measured = rows.measured, revision.counterfactual(self._targets, 0, None)
                numbers = _best(rows, count, *self._changing(measured))
            except WorldgenError as error:
                numbers = rows.numbers(count)
                notes.append(f"Measured on the rows shown, because it fails in others: {error}")
            shown = (before := rows.data[numbers]), world.counterfactual(before, self._targets)
        call = spelling.counterfactual(spelled, rows.spelled_batch("world", numbers), self._targets)
        code = {
            "python": spelling.python(call, rows.spelled_world),
            "remark": "There is no command for these rows: worldgen render draws new ones.",
        }
        return self._revised(rows, shown, measured or shown, code, notes)

    def _pairs(self) -> _Result:
        """The recipe draws other rows for each intervention, but `worldgen render` can write them."""
        rows = self._sheet.with_flags("--counterfactual", *self._assignments)
        measured = _two_views(rows, rows.measured)
        numbers = _best(rows, tiles.fitting(rows.manifest, _PLACES), *self._changing(measured))
        shown = _two_views(rows, rows.data[numbers])
        return self._revised(self._sheet, shown, measured, rows.code(numbers, "counterfactual"), rows.notes)

    def _changes(self, measured: Sequence[Batch]) -> tuple[dict[str, Mask], dict[str, Mask]]:
        before, after = (columns_of(self._diagram.scene, batch) for batch in measured)
        return changes(before, after, len(measured[0]["factors"]))

    def _changing(self, measured: Sequence[Batch]) -> list[Mask]:
        """The rows in which every chosen variable changes, and those in which anything does."""
        changed, toggled = self._changes(measured)
        every = np.all([changed[name] | toggled[name] for name in self._chosen], axis=0)
        return [every, np.any([*changed.values(), *toggled.values()], axis=0)]

    def _revised(
        self, rows: Rows, batches: Sequence[Batch], measured: Sequence[Batch], code: dict[str, Any], notes: list[str]
    ) -> _Result:
        changed, toggled = self._changes(measured)
        usual, counts = map(self._diagram.counts_in, measured)
        moved: dict[str, float | None] = {
            name: float(own.mean()) for name, own in changed.items() if own.any() and name not in self._chosen
        }
        names = [name for name, own in toggled.items() if own.any()]
        return _Result(rows, batches, counts, usual, moved, names, code, notes)

    def _line(self, rows: Rows, batch: Batch, captioned: list[str]) -> list[dict[str, Any]]:
        line = [tiles.brief_tile(rows.manifest, row, captioned) for row in tiles.rows_in(batch)]
        marked = [number for number, names in self._sheet.objects.items() if self._chosen.keys() & names]
        tiles.add_objects(line, self._sheet.masks(batch), marked)
        return line

    def _panel(self, way: str, result: _Result, shown: set[str], captioned: list[str]) -> dict[str, Any]:
        graph, manifest = self._diagram.graph(shown, self._chosen, result.counts), result.rows.manifest
        for node in graph["nodes"]:
            if (name := node["name"]) in shown:
                node["usual"], node["value"] = self._diagram.bars(name, result.usual), self._chosen.get(name)
                node["moved"], node["share"] = name in result.moved, result.moved.get(name)
        for edge in graph["edges"]:  # A counterfactual acts in the first frame alone.
            is_replaced = way == "doing" or (way == "counterfactual" and edge["when"] in ("", "first"))
            edge["cut"] = edge["to"] in self._chosen and is_replaced
        return {
            "graph": graph,
            "moved": list(result.moved),
            "toggled": briefly(result.toggled, self._diagram.scene.conditional),
            "unshown": len(self._diagram.scene.variables) - len(shown),
            "lines": [self._line(result.rows, batch, captioned) for batch in result.batches],
            "plays": is_film(manifest),
            "size": tiles.image_size(manifest),
            "code": result.code,
            "notes": [note for note in result.notes if note not in self._sheet.notes],
        }


def _best(rows: Rows, count: int, *wishes: Mask) -> Sequence[int]:
    """The numbers of rows to show: those of `rows.measured` that meet the first wish that any meets."""
    wanted = next((rows.measured["index"][wish] for wish in wishes if wish.any()), None)
    if wanted is None or wishes[0].all():
        return rows.numbers(count)
    # The first rows of a grid are all alike, and so may a store's be.
    step = max(1, len(wanted) // count) if rows.is_stored or rows.options.grid else 1
    return list(wanted[::step][:count].tolist())


def _two_views(rows: Rows, batch: Batch) -> list[Batch]:
    keys = [key for key in batch if rows.manifest.arrays[key].views]
    return [{key: batch[key][:, view] for key in keys} | {"index": batch["index"]} for view in range(2)]
