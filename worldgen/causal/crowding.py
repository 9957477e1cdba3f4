"""How hard it is to find room for a scene's objects."""

import numpy as np

from .. import rng
from ..errors import SpecError, listing
from ..spec.scene import Scene
from .layouts import MOST_LAYOUTS, laid_out, needs_layouts
from .mechanisms import Rows
from .model import Model, State, streams
from .placement import MOST_ROUNDS, placed
from .sight import areas_in

_PROBE_ENDS = (16, 256, 2048)  # A few rows first: failing is slow.
_LAYOUT_ENDS = (8, 32, 256)
_SIGHT_ROWS = 256


def rounds_taken(model: Model, state: State) -> Rows:
    """How often each row's positions would be drawn again, if none of them were set."""
    objects = model.objects(state)
    return placed(objects, objects.sizes).rounds


def check_room(model: Model) -> None:
    """Refuse a crowded scene. Rejecting its rows would make large counts and sizes rarer than declared."""
    if (placement := model.scene.placement) is None:
        return
    probe = streams(model.scene, 0, {"kind": "probe"})
    causes = [name for name in model.with_ancestors(placement.coordinates) if name not in placement.coordinates]
    for rows in np.split(np.arange(_PROBE_ENDS[-1]), _PROBE_ENDS[:-1]):
        try:
            state = model.propagate(rows, probe.words(rows), order=causes)
            rounds = rounds_taken(model, state)
        except SpecError:
            return  # A mechanism that fails does so when the row is read, and names it.
        if rounds.max() > MOST_ROUNDS // 2:
            raise SpecError(
                f"the objects are too crowded: they found no room in {MOST_ROUNDS // 2} rounds"
                f"{_where(model, state, int(rounds.argmax()))}. Widen their coordinates' ranges, or make them fewer or"
                " smaller",
                placement.location,
            )


def _where(model: Model, state: State, row: int) -> str:
    """The values that a row's radii and presence read, as a clause."""
    assert model.scene.placement is not None
    columns = state.columns(model.scene)
    shown = [f"{name} = {_shown(model, name, columns[name][row])}" for name in model.scene.placement.reads]
    return f" where {', '.join(shown[:6])}{', ...' if shown[6:] else ''}" if shown else ""


def _shown(model: Model, name: str, value: float) -> str:
    labels = model.scene.domain_of(name).labels
    return labels[int(value)] if labels else f"{value:g}"


def check_layouts(model: Model, rows: Rows, words: rng.Words) -> tuple[str, ...]:
    """Refuse a world in which some of these rows have no layout, and give any caveat about the image's size.

    Such rows would have to be left out, which would make their counts and attributes rarer than declared.
    """
    scene, placement = model.scene, model.scene.placement
    assert placement is not None
    if placement.counted:
        state = model.propagate(rows, words, order=model.with_ancestors(placement.counted.term.variables()))
        columns, problem = state.columns(scene), f"{placement.canonical['count']} is not the number of objects"
        placement.counted.require(placement.counted.evaluate(columns, rows) != 0.0, problem, columns, rows)
    if not needs_layouts(model) or not len(rows):
        return ()
    places = np.arange(len(rows))[: _SIGHT_ROWS if placement.sight else _PROBE_ENDS[-1]]
    for some in filter(len, np.split(places, _LAYOUT_ENDS)):
        state, found = laid_out(model, rows[some], words[some])
        if not found.all():
            raise _no_layout(model, state.take([int(found.argmin())]))
    return _cropping_caveats(scene, placement.visible.size, state) if placement.sight and placement.visible else ()


def _no_layout(model: Model, row: State) -> SpecError:
    scene, placement = model.scene, model.scene.placement
    assert placement is not None
    cause = f"with {listing(model.links)} set, " if model.links else ""
    if placement.visible is None or not placement.apart.evaluate(row.columns(scene), row.rows).all():
        return SpecError(
            f"{cause}some rows have no layout in which no objects overlap{_where(model, row, 0)}. Set positions that"
            " leave room, or keep to the rows that have it with given",
            placement.location,
        )
    return SpecError(
        f"{cause}some rows have no layout, among {MOST_LAYOUTS}, that shows {placement.visible.pixels:g} pixels of each"
        f" object, as of {placement.balls[int(areas_in(scene, row).argmin())].name}. Ask for fewer pixels, make the"
        " objects larger or fewer, or keep them in the camera's view",
        placement.visible.location,
    )


def _cropping_caveats(scene: Scene, size: tuple[int, int], shown: State) -> tuple[str, ...]:
    """A caveat if the image's proportions cut off an object that these rows show in a picture of this size."""
    if scene.size[0] * size[1] == scene.size[1] * size[0] or (areas_in(scene, shown, scene.size) > 0.0).all():
        return ()
    share = (areas_in(scene, shown, scene.size) == 0.0).any(axis=0).mean()
    return (
        f"a picture of {scene.size[0]}x{scene.size[1]} cuts off a whole object in about {100 * share:.2g}% of rows,"
        f" because `visible` asks for one of {size[0]}x{size[1]}. Keep those proportions, or change its 'of'",
    )
