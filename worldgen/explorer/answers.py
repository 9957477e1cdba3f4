"""The three parts of the page, each as JSON: the world with its sheet of rows, the comparison, the distributions."""

import dataclasses
import gc
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import SpecError, WorldgenError
from ..inspection.histograms import columns_of
from ..inspection.pictures.joint import joint_sheet, scene_of
from ..inspection.pictures.page import as_png
from ..inspection.views import is_film
from ..spec import limits
from ..tracing.programs import load_kernel
from ..world import engine_of
from . import controls, tiles, values
from .comparison import Comparison
from .diagram import diagram_of
from .rows import Rows, opened, rows_of
from .state import State
from .subject import Subject

_SHEET_PLACES = 12
_JOINT_VIEWS, _JOINT_VALUES, _FIRST_JOINT, _MOST_JOINT = 20_000, 10_000_000, 6, 10


def answer(part: str, subject: Subject, state: State) -> dict[str, Any]:
    """Compute one part of the page. A mistake is an answer too."""
    try:
        return PARTS[part](subject, state)
    except WorldgenError as error:
        return {"error": str(error), "excerpt": _excerpt(subject, error)}


def _ready(subject: Subject, _: State) -> dict[str, Any]:
    """Load the kernels, which the first time means compiling them. The sampler's would load in mid-drag."""
    load_kernel()
    if world := opened(subject).world:
        engine_of(world).prepare()
    gc.unfreeze()
    gc.collect()
    gc.freeze()  # Or the collector goes through Numba's objects again and again, and a slider stutters.
    return {}


def _world(subject: Subject, state: State) -> dict[str, Any]:
    rows = _sheet_of(subject, state)
    manifest, world = rows.manifest, opened(rows.subject).world
    count = tiles.fitting(manifest, _SHEET_PLACES)
    page = rows.search.page(state.row, count) if rows.search else None
    numbers = page.numbers if page else rows.numbers(count)
    batch = rows.data[numbers]
    has_texts = world and "caption" in engine_of(world).scene.texts and "exogenous" in batch
    texts = np.array(rows.data.world.captions(batch) if has_texts else [], object).reshape(len(numbers), -1)
    sheet = [tiles.sheet_tile(manifest, row, own) for row, own in zip(tiles.rows_in(batch), texts, strict=True)]
    notes = opened(rows.subject).notes + rows.notes
    if (views := manifest.views or 1) > len(sheet[0]["views"]):
        notes.append(f"The first {len(sheet[0]['views'])} of each row's {views:,} views are shown.")
    return {
        "name": manifest.origin["spec"]["name"],
        "title": rows.title,
        "page": page and {"previous": page.previous, "next": page.next},
        "tiles": sheet,
        "plays": is_film(manifest),
        "size": tiles.image_size(manifest),
        "code": rows.code(numbers, "rows"),
        "notes": notes,
        "names": manifest.origin["columns"]["variables"],
        "joint": _first_joint(rows),
        "most_joint": _MOST_JOINT,
    } | (_scene(subject, rows) if world else {})


def _scene(subject: Subject, rows: Rows) -> dict[str, Any]:
    diagram, first = diagram_of(rows), opened(subject).world
    assert first is not None
    scene, regime = diagram.scene, engine_of(first).regime
    variables = controls.variable_controls(scene, diagram.spans)
    name, value = controls.suggestion(variables, diagram.edges, columns_of(scene, rows.baseline))
    recipes = controls.recipe_menu(scene, name, values.target(scene, name, value))
    parameters = {} if subject.is_store else regime.scene.parameters.values
    return {
        "graph": diagram.graph(scene.variables, diagram.counts),
        "variables": variables,
        "parameters": controls.parameter_controls(parameters, scene.parameters.values),
        "suggestion": [name, value],
        "recipes": [("as stored", ""), *recipes[1:]] if subject.is_store else recipes,
        "holdout": scene.holdout,
    }


def _comparison(subject: Subject, state: State) -> dict[str, Any]:
    comparison = _comparison_of(_sheet_of(subject, state), state)
    return comparison.answer(state.paired) if comparison else {}


def _joint(subject: Subject, state: State) -> dict[str, Any]:
    rows = _sheet_of(subject, state)
    names = [name for name in state.joint if name in rows.manifest.origin["columns"]["variables"]] or _first_joint(rows)
    if len(names) > _MOST_JOINT:
        raise WorldgenError(f"the page has room for the distributions of {_MOST_JOINT} variables, not {len(names)}")
    if state.of in ("seeing", "doing") and (comparison := _comparison_of(rows, state)):
        rows = comparison.rows(state.of)
    sheet = joint_sheet(rows.title, scene_of(rows.manifest.origin), names, rows.described(_JOINT_VIEWS, _JOINT_VALUES))
    return {"picture": tiles.data_address(as_png(sheet)), "names": names}


PARTS: dict[str, Callable[[Subject, State], dict[str, Any]]] = {
    "ready": _ready,
    "world": _world,
    "comparison": _comparison,
    "joint": _joint,
}


def _sheet_of(subject: Subject, state: State) -> Rows:
    """What the address says of a parameter or a variable that the spec has lost since is passed over."""
    if subject.is_store:
        is_stored = all(name in ("given", "split") for name, _ in subject.grammar.parsed(state.flags).recipe_flags)
        return rows_of(subject, state.flags, state.seed, is_stored)
    world = opened(subject).world
    assert world is not None
    known = engine_of(world).scene.parameters.values
    parameters = dict(subject.parameters) | {name: text for name, text in state.parameters if name in known}
    return rows_of(dataclasses.replace(subject, parameters=tuple(parameters.items())), state.flags, state.seed, False)


def _comparison_of(rows: Rows, state: State) -> Comparison | None:
    names, chosen = rows.manifest.origin["columns"]["variables"], dict(state.values)
    chosen = {name: chosen[name] for name in names if name in chosen}
    return Comparison(rows, chosen) if chosen else None


def _first_joint(rows: Rows) -> list[str]:
    columns = rows.manifest.origin["columns"]
    return [*columns["factors"], *columns.get("outcomes", ())][:_FIRST_JOINT]


def _excerpt(subject: Subject, error: WorldgenError) -> str | None:
    """The line of the spec at which a mistake is, with a mark under its column."""
    file = subject.spec_file
    if not (isinstance(error, SpecError) and file and error.file == subject.source and error.line and error.column):
        return None
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as spec:
            line = spec.read(limits.FILE_BYTES).split("\n")[error.line - 1]
    except (OSError, IndexError):  # It has been saved again.
        return None
    start = max(0, error.column - 60)
    return f"{line[start : start + 120]}\n{' ' * (error.column - 1 - start)}^"
