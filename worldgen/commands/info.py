"""Check and describe a scene or a store; alone, list the bundled scenes."""

import argparse
import itertools
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..causal.mechanisms import clipped_shares
from ..causal.regime import describe_regime
from ..errors import WorldgenError, listing
from ..inspection.flaws import flaw_lines, flaws
from ..inspection.graph import drawing, graph_facts, graph_lines
from ..recipes import Samples
from ..spec.scene import SECTIONS, Variable
from ..spec.sources import bundled_names
from ..storage.formats import open_reader
from ..world import World, load, open_dataset
from .arguments import is_store

_PROBE_ROWS = 20_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", metavar="SCENE|STORE")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON instead of text")
    form.add_argument("--graph", choices=("dot", "mermaid"), help="print only the causal graph, in this language")
    parser.add_argument("--check", action="store_true", help="render probes, and warn of factors that cannot be seen")


def run(options: argparse.Namespace) -> None:
    if options.graph:
        if options.check:
            raise WorldgenError("--graph prints the graph alone, so it cannot go with --check")
        world = _world_of(options.source)
        print("\n".join(drawing(world._regime, world._binding.main, world._binding.variables_read, options.graph)))
        return
    if options.source is None:
        facts: dict[str, Any] = {"scenes": bundled_names()}
        lines = _table([(name, listing(load(name).factors)) for name in facts["scenes"]], indent="")
    elif is_store(options.source):
        facts = _store_facts(options.source)
        lines = _store_lines(facts)
    else:
        facts = _scene_facts(load(options.source))
        lines = _scene_lines(facts)
    if options.check:
        facts["flaws"] = flaws(_world_of(options.source))
        lines = itertools.chain(lines, flaw_lines(facts["flaws"]))
    print(json.dumps(facts, indent=2) if options.json else "\n".join(lines))


def _world_of(source: str | None) -> World:
    if source is None:
        raise WorldgenError("name a scene or a store; `worldgen info` alone lists the bundled scenes")
    return open_dataset(source).world if is_store(source) else load(source)


def _scene_facts(world: World) -> dict[str, Any]:
    binding = world._binding
    scene = binding.scene
    (probe,), _ = Samples(world._regime, 0).draw(np.arange(_PROBE_ROWS, dtype=np.int64))
    columns = probe.columns(scene)
    binding.inputs(columns, probe.rows)
    clipped = clipped_shares(scene, columns, probe.words, probe.rows)
    facts = {
        "name": scene.name,
        "renderer": {"name": binding.renderer.name, "version": binding.renderer.version},
        "size": list(scene.size),
        "grid_rows": math.prod(len(scene.variables[name].domain.levels) for name in world.factors) or None,
        "inputs": scene.canonical()["render"]["inputs"],
        "outputs": list(binding.outputs),
        "couplings": scene.couplings,
        "holdout": scene.holdout,
        "holdout_share": None,
        "graph": graph_facts(world._regime),
    }
    if scene.holdout:
        facts["holdout_share"] = float(world.split("test")._regime.allows(probe).mean())
    return facts | {
        section: {name: _variable_facts(scene.variables[name], clipped[name]) for name in scene.names(section)}
        for section in SECTIONS
    }


def _variable_facts(variable: Variable, clipped: float) -> dict[str, Any]:
    levels = {"levels": list(variable.domain.levels)} if "levels" in variable.canonical else {}
    return variable.canonical | levels | {"parents": list(variable.mechanism.parents), "clipped": clipped}


def _scene_lines(facts: dict[str, Any]) -> Iterator[str]:
    grid = f"a grid of {facts['grid_rows']:,} rows" if facts["grid_rows"] else "no grid (a factor is continuous)"
    main, *layers = facts["outputs"]
    output = f"{facts['size'][0]}x{facts['size'][1]} images" if main == "image" else main
    output += f" with {listing(layers)}" * bool(layers)
    yield f"{facts['name']}: {output} from {_renderer(facts['renderer'])}; {grid}"
    for section in ("confounders", "factors", "noise"):
        if facts[section]:
            yield f"{section}:"
            yield from _table([(name, _domain(v), _mechanisms(v)) for name, v in facts[section].items()])
    if facts["inputs"]:
        yield "render inputs:"
        yield from _table(list(facts["inputs"].items()))
    for coupling in facts["couplings"]:
        strength = f"sigma {coupling['sigma']:g}" if "sigma" in coupling else f"weight {coupling['weight']}"
        yield f"coupling: {listing(coupling['between'])}; {strength}"
    if facts["holdout"]:
        yield f"holdout: {facts['holdout']}  (about {100 * facts['holdout_share']:.2g}% of rows)"
    yield from graph_lines(facts["graph"])


def _domain(variable: dict[str, Any]) -> str:
    if "labels" in variable:
        return listing(variable["labels"])
    values = variable.get("levels") or variable["range"]
    kind = f"{len(values)} levels," if "levels" in variable else "range"
    period = f", period {variable['period']:g}" if "period" in variable else ""
    return f"{kind} {values[0]:g} to {values[-1]:g}{period}"


def _mechanisms(variable: dict[str, Any]) -> str:
    later = f"; next: {_mechanism(variable['next'] | {'clipped': 0})}" if "next" in variable else ""
    return _mechanism(variable) + later


def _mechanism(variable: dict[str, Any]) -> str:
    if "is" in variable:
        return str(variable["is"]) + (f"  ({100 * variable['clipped']:.3g}% clipped)" if variable["clipped"] else "")
    if "table" in variable:
        return f"table given {listing(variable['given'])}"
    return f"weights {listing(variable['weights'])}" if "weights" in variable else "uniform"


def _renderer(renderer: dict[str, Any]) -> str:
    return f"{renderer['name']} (version {renderer['version']})"


def _store_facts(path: str) -> dict[str, Any]:
    reader = open_reader(path)
    manifest, version = reader.manifest, reader.format_version
    arrays = {key: {"dtype": a.dtype, "shape": [manifest.rows, *a.shape]} for key, a in manifest.arrays.items()}
    header = {"name": manifest.origin["spec"]["name"], "rows": manifest.rows, "format_version": version}
    return header | {"arrays": arrays} | manifest.origin


def _store_lines(facts: dict[str, Any]) -> Iterator[str]:
    recipe = facts["recipe"]
    settings = {key: value for key, value in recipe.items() if key not in ("kind", "world", "split")}
    settings |= {} if facts["seed"] is None else {"seed": facts["seed"]}
    described = ", ".join([recipe["kind"], *(f"{key} {value}" for key, value in settings.items())])
    yield f"{facts['rows']:,} rows of {facts['name']}{describe_regime(recipe)}: {described}"
    if facts["format_version"] is None:
        yield "an HDF5 file in the layout of 3dshapes.h5, which worldgen did not write: it has no recipe or checksums"
    else:
        source = "another program's file" if recipe["kind"] == "imported" else _renderer(facts["renderer"])
        yield f"a complete store of format version {facts['format_version']}, from {source}"
    yield "arrays:"
    yield from _table(
        [
            (key, array["dtype"], " x ".join(map(str, array["shape"])), ", ".join(facts["columns"].get(key, ())))
            for key, array in facts["arrays"].items()
        ]
    )


def _table(rows: Sequence[Sequence[str]], indent: str = "  ") -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield indent + "  ".join(map(str.ljust, row, widths)).rstrip()
