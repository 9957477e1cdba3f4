"""The parts of the page, each as JSON: the world with its sheet, the recipes, the comparison, distributions, play."""

import contextlib
import dataclasses
import gc
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import SpecError, WorldgenError
from ..inspection.pictures.joint import joint_sheet, scene_of
from ..inspection.pictures.page import as_png
from ..inspection.views import is_film
from ..spec import limits
from ..tracing.programs import load_kernel
from ..world import engine_of
from . import controls, playing, tiles
from .comparison import Comparison
from .diagram import diagram_of
from .folding import folded_graph
from .menu import recipe_menu
from .repeats import copy_of, plates_among
from .rows import Rows, opened, rows_of
from .state import State
from .subject import Subject

_JOINT_VIEWS, _JOINT_VALUES, _FIRST_JOINT, _MOST_JOINT = 20_000, 10_000_000, 6, 10


def answer(part: str, subject: Subject, state: State) -> dict[str, Any]:
    """Compute one part of the page. A mistake is an answer too."""
    try:
        return PARTS[part](subject, state)
    except WorldgenError as error:
        mistake = {"error": str(error), "excerpt": _excerpt(subject, error)}
    with contextlib.suppress(WorldgenError):  # A page that opens with a mistake needs the controls to mend it.
        if part == "world":
            return mistake | {"controls": _controls(subject, _plain(subject))}
    return mistake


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
    count = tiles.fitting(manifest, tiles.SHEET_PLACES)
    page = rows.search.page(state.row, count) if rows.search else None
    numbers = page.numbers if page else rows.numbers(count)
    batch = rows.data[numbers]
    has_texts = world and "caption" in engine_of(world).scene.texts and "exogenous" in batch
    texts = np.array(rows.data.world.captions(batch) if has_texts else [], object).reshape(len(numbers), -1)
    copies = _copies(rows)
    selected = copies.get(state.selected, [])
    sheet = [tiles.sheet_tile(manifest, *own, selected) for own in zip(tiles.rows_in(batch), texts, strict=True)]
    tiles.add_objects(sheet, rows.masks(batch), [n for n in rows.objects if f"object{n}" == state.selected])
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
        "copies": copies,
        "controls": _controls(subject, rows) if world else {},
        "graph": world and folded_graph(diagram_of(rows), state.opened, state.selected),
        "task": world and (task := engine_of(world).scene.task) and task.canonical,
    }


def _copies(rows: Rows) -> dict[str, list[str]]:
    """What can be selected, with its variables: each copy of a repeat, and each object of the pictures."""
    copies: dict[str, list[str]] = {}
    for name in itertools.chain(*plates_among(rows.manifest.origin["columns"]["variables"]).values()):
        copies.setdefault(copy_of(name), []).append(name)
    return copies | {f"object{number}": names for number, names in rows.objects.items()}


def _controls(subject: Subject, rows: Rows) -> dict[str, Any]:
    scene, first = diagram_of(rows).scene, opened(subject).world
    assert first is not None
    variables, suggestion = controls.variables_and_suggestion(rows)
    parameters = {} if subject.is_store else engine_of(first).scene.parameters.values
    return {
        "variables": variables,
        "parameters": controls.parameter_controls(parameters, scene.parameters.values),
        "suggestion": suggestion,
        "holdout": scene.holdout,
    }


def _recipes(subject: Subject, _: State) -> dict[str, Any]:
    return {"recipes": recipe_menu(_plain(subject))}


def _play(subject: Subject, state: State) -> dict[str, Any]:
    if state.action:
        return playing.step(state.episode, state.action)
    return playing.start(state.episode, _sheet_of(subject, state))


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
    "recipes": _recipes,
    "comparison": _comparison,
    "play": _play,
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


def _plain(subject: Subject) -> Rows:
    """Samples of the subject, with nothing that the address says."""
    return rows_of(subject, (), 0, False)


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
