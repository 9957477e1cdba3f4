"""Score a run on the world that its data came from, and lay the scores out as a table."""

import dataclasses
import json
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from ..causal.regime import Regime, describe_regime
from ..engine import engine_of_origin
from ..errors import SpecError, WorldgenError, listing, quoted, warn
from ..evaluation import doubts_of, evaluate
from ..evaluation.region import always_present
from ..metrics.doubts import ScoreWarning
from ..recipes.subsets import factor_names
from ..rendering.registry import find_renderer
from ..spec.mechanisms import Call
from ..spec.python import with_stand_ins
from ..spec.scene import stored_scene
from ..storage.differences import first_mismatch
from ..storage.origin import is_imported
from ..version import __version__
from ..world import Names, World, engine_of
from .rows import SAW_THE_HOLDOUT, has_test_rows
from .runs import Run

_NO_UPPER_BOUND = "the true factors are a reference, and not always an upper bound: another code can score above them"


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


def facts_of(
    run: Run,
    world: World,
    encode: Callable[[NDArray[Any]], Any],
    metrics: Sequence[str] | None,
    seed: int,
    factors: Names | None,
) -> dict[str, Any]:
    """Plain JSON: the scores, and all that they depend on. By default, factors that some rows lack are nuisance."""
    always = always_present(engine_of(world))
    if factors is None and 0 < len(always) < len(world.factors):
        factors = always
    with warnings.catch_warnings(action="ignore", category=ScoreWarning):  # The notes have them.
        results = evaluate(encode, world, metrics=metrics, seed=seed, baselines=True, factors=factors)
    scored = world.factors if factors is None else factor_names("factors", factors, world.factors)
    return {
        "worldgen": __version__,
        "scene": world.name,
        "settings": dataclasses.asdict(run.settings),
        "step": run.step,
        "steps": run.steps,
        "data": run.data["origin"] | {"rows": run.data["rows"]},
        "seed": seed,
        "nuisance_factors": [name for name in world.factors if name not in scored],
        "sometimes_absent": [name for name in world.factors if name not in always],
        "metrics": {name: result.to_dict() for name, result in results.items()},
    }


def title_of(facts: Mapping[str, Any]) -> str:
    unfinished = f" of {facts['steps']:,}" if facts["step"] < facts["steps"] else ""
    world = facts["scene"] + describe_regime(facts["data"]["recipe"])
    world += f" (a sum of {len(facts['data']['parts'])} data sets)" if "parts" in facts["data"] else ""
    return f"{facts['settings']['model']} on {world}, at step {facts['step']:,}{unfinished}"


def score_table(facts: Mapping[str, Any]) -> list[list[str]]:
    """The heading comes first."""
    results = facts["metrics"]
    regions = list(dict.fromkeys(region for result in results.values() for region in result.get("regions") or ()))
    table = [["metric", "whole scene" if regions else "model", *regions, "noise (floor)", "true factors (reference)"]]
    for name, result in results.items():
        parts = [(result.get("regions") or {}).get(region) for region in regions]
        table.append([name, *map(_score, [result, *parts, result.get("floor"), result.get("ceiling")])])
    return table


def _score(result: Mapping[str, Any] | None) -> str:
    return "-" if result is None or result["score"] is None else f"{result['score']:z.3f}"


def notes_on(facts: Mapping[str, Any]) -> list[str]:
    """What a reader of the table needs to know."""
    results = facts["metrics"]
    notes = [SAW_THE_HOLDOUT] if has_test_rows(facts["data"]) else []
    notes.append(_NO_UPPER_BOUND)
    if facts["nuisance_factors"]:
        notes.append(f"not scored, and counted as nuisance: {listing(facts['nuisance_factors'])}")
    absent = facts["sometimes_absent"]
    if scored := [name for name in absent if name not in facts["nuisance_factors"]]:
        notes.append(f"every factor is scored only in the rows that have {listing(scored)}")
    elif absent:
        notes.append("a factor that some rows lack is scored only if --factors names it")
    notes += _notes_on_regions(results)
    if "irs" in results and results["irs"]["score"] is not None:
        irs = results["irs"]["details"]
        missed = [name for name in irs["factors"] if name not in [*irs["captured"], *irs["constant"]]]
        gap = f"no latent captures {', '.join(missed)}" if missed else "every factor is captured"
        notes.append(f"irs: the standard error is {irs['spread']:.3f}; {gap}")
    if "dci" in results and results["dci"]["score"] is not None:
        dci = results["dci"]["details"]
        notes.append(
            f"dci: the score is disentanglement; completeness is {dci['completeness']:z.3f}, and informativeness"
            f" {dci['informativeness']:.3f}"
        )
    if "leakage" in results and results["leakage"]["score"] is not None:
        leakage = results["leakage"]
        parts = {region: part["details"] for region, part in leakage["regions"].items() if part["score"] is not None}
        others = "".join(f", {details['chance']:.3f} in {region}" for region, details in parts.items())
        whole = f"{leakage['details']['chance']:.3f}" + (" in the whole scene" if parts else "")
        notes.append(f"leakage: lower is better, and chance is {whole}{others}")
    if "equivariance" in results and results["equivariance"]["score"] is not None:
        details = results["equivariance"]["details"]
        stepped = [name for name, score in zip(details["factors"], details["scores"], strict=True) if score is not None]
        if stepped != details["factors"]:
            notes.append(f"equivariance: of {', '.join(stepped)} alone")
    for name, result in results.items():
        if result["score"] is None:
            notes.append(f"{name}: {result['reason']}")
        else:
            regions = (result.get("regions") or {}).items()
            notes += [f"{name}, {region}: {part['reason']}" for region, part in regions if part["score"] is None]
        notes += doubts_of(name, result["warnings"], {r: part["warnings"] for r, part in result["regions"].items()})
    return notes


def _notes_on_regions(results: Mapping[str, Any]) -> Iterator[str]:
    first = next(iter(results.values()))
    constant = first["details"].get("constant", [])
    if constant:
        yield f"left out, as they do not vary: {', '.join(constant)}"
    for region, part in first["regions"].items():
        if pinned := [name for name in part["details"].get("constant", ()) if name not in constant]:
            yield f"{region}: not comparable with the other columns; constant there, so left out: {', '.join(pinned)}"
    if first["regions"]:
        yield "the scores of noise and of the true factors are the whole scene's; the JSON has each region's"
