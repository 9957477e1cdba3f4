"""Score a run on the world that its data came from, and lay the scores out as a table."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from ..evaluation import evaluate
from ..version import __version__
from ..world import World, _world_of_store
from .folder import Run


def world_of(run: Run, title: str) -> World:
    """The run's own world, but with both sides of a holdout."""
    return _world_of_store(f"the data of {title}", run.data["origin"], None)._whole()


def facts_of(
    run: Run, world: World, encode: Callable[[NDArray[Any]], Any], metrics: Sequence[str] | None, seed: int
) -> dict[str, Any]:
    """Plain JSON: the scores, and all that they depend on."""
    results = evaluate(encode, world, metrics=metrics, seed=seed, baselines=True)
    return {
        "worldgen": __version__,
        "scene": world.name,
        "settings": dataclasses.asdict(run.settings),
        "step": run.step,
        "steps": run.steps,
        "data": run.data["origin"] | {"rows": run.data["rows"]},
        "seed": seed,
        "metrics": {name: result.to_dict() for name, result in results.items()},
    }


def title_of(facts: Mapping[str, Any]) -> str:
    unfinished = f" of {facts['steps']:,}" if facts["step"] < facts["steps"] else ""
    return f"{facts['settings']['model']} on {facts['scene']}, at step {facts['step']:,}{unfinished}"


def score_table(facts: Mapping[str, Any]) -> list[list[str]]:
    """The heading comes first."""
    results = facts["metrics"]
    regions = list(dict.fromkeys(region for result in results.values() for region in result.get("regions") or ()))
    table = [["metric", "model", *regions, "noise (floor)", "true factors (ceiling)"]]
    for name, result in results.items():
        parts = [(result.get("regions") or {}).get(region) for region in regions]
        table.append([name, *map(_score, [result, *parts, result.get("floor"), result.get("ceiling")])])
    return table


def _score(result: Mapping[str, Any] | None) -> str:
    return "-" if result is None or result["score"] is None else f"{result['score']:z.3f}"


def notes_on(facts: Mapping[str, Any]) -> list[str]:
    """What a reader of the table needs to know."""
    results, notes = facts["metrics"], []
    if "irs" in results and results["irs"]["score"] is not None:
        irs = results["irs"]["details"]
        missed = [name for name in irs["factors"] if name not in irs["captured"]]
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
        notes.append(f"leakage: lower is better, and chance is {leakage['details']['chance']:.3f}{others}")
    for name, result in results.items():
        if result["score"] is None:
            notes.append(f"{name}: {result['reason']}")
        else:
            regions = (result.get("regions") or {}).items()
            notes += [f"{name}, {region}: {part['reason']}" for region, part in regions if part["score"] is None]
    return notes
