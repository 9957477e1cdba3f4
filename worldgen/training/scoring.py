"""The world on which a run is scored: the one that its data came from."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ..causal.regime import Regime
from ..engine import engine_of_origin
from ..errors import SpecError, WorldgenError, listing, quoted, warn
from ..rendering.registry import find_renderer
from ..spec.mechanisms import Call
from ..spec.python import with_stand_ins
from ..spec.scene import stored_scene
from ..storage.differences import first_mismatch
from ..storage.origin import is_imported
from ..world import World, engine_of
from .runs import Run


def world_of(run: Run, title: str, given: World | None = None) -> World:
    """The run's own world, but with both sides of a holdout. It must be `given` if it needs Python objects."""
    origin = run.data["origin"]
    if given is not None:
        engine = engine_of(given)
        then = {"spec": origin["spec"], "world": origin["recipe"].get("world", [])}
        now = {"spec": engine.scene.canonical(), "world": engine.regime.canonical().get("world", [])}
        if found := first_mismatch(then, json.loads(json.dumps(now))):
            raise WorldgenError(
                f"{title} was trained on another world: its {found.key} is {found.then}, not {found.now}"
            )
        stored, renderer = origin["renderer"], engine.binding.renderer
        if not is_imported(origin) and stored["version"] != renderer.version:
            warn(
                f"{title} was trained on images of {stored['name']} version {stored['version']}, and is scored on"
                f" those of version {renderer.version}"
            )
        return given.split(None)
    if missing := list(_not_stored(origin, title)):
        raise WorldgenError(
            f"{title} cannot rebuild its world without {listing(missing)}. Load the world again in Python, and pass"
            " it to worldgen.training.write_report(run_dir, world)"
        )
    return World(engine_of_origin(f"the data of {title}", origin, packed=run.packed_asset)).split(None)


def _not_stored(origin: Mapping[str, Any], title: str) -> Iterator[str]:
    if (scene := stored_scene(origin["spec"], title)) is None:
        return
    try:
        find_renderer(scene.renderer)
    except SpecError:
        yield f"the renderer {quoted(scene.renderer.text())}"
    regime = Regime.from_canonical(scene, with_stand_ins(title, origin["recipe"]))
    calls = (mechanism.given for mechanism in regime.mechanisms if isinstance(mechanism, Call))
    yield from dict.fromkeys(f"the mechanism {quoted(call.name)} (version {call.version})" for call in calls)
