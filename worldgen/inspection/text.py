"""Facts and flaws as lines of text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..causal.regime import describe_regime
from ..errors import listing
from ..storage.origin import is_imported
from .graph import arrows_in
from .text_tables import table

_WHEN = {"": "", "first": "  (in the first frame)", "later": "  (in later frames)", "next": "  (in the next frame)"}

_MOST_CLASSES, _FEW_EFFECTS = 20, 64


def scene_lines(facts: dict[str, Any]) -> Iterator[str]:
    grid = f"a grid of {facts['grid_rows']:,} rows" if facts["grid_rows"] else "no grid (a factor is continuous)"
    main, *layers = facts["outputs"]
    output = f"{facts['size'][0]}x{facts['size'][1]} images" if main == "image" else main
    output += f" with {listing(layers)}" if layers else ""
    yield f"{facts['name']}{describe_regime(facts)}: {output} from {_renderer(facts['renderer'])}; {grid}"
    if facts["acceptance_rate"] < 1.0:
        yield f"about {100 * facts['acceptance_rate']:.2g}% of draws meet the conditions"
    if facts["parameters"]:
        yield "parameters:"
        yield from _indented([(name, f"{value:.10g}") for name, value in facts["parameters"].items()])
    if facts["let"]:
        yield "let:"
        yield from _indented(list(facts["let"].items()))
    for section in ("confounders", "factors", "noise", "outcomes"):
        if facts[section]:
            yield f"{section}:"
            yield from _indented([(name, _domain(v), _mechanisms(v)) for name, v in facts[section].items()])
    if facts["assets"]:
        yield "assets:"
        yield from _indented(list(facts["assets"].items()))
    for name, own in facts.get("collections", {}).items():
        yield f"{name}: {_files(own)}" + (f" in {len(own['classes']):,} classes" if own["classes"] else "")
        yield from _indented([(label, _files(counts)) for label, counts in own["classes"].items()][:_MOST_CLASSES])
        yield from ["  ..."] * (len(own["classes"]) > _MOST_CLASSES)
    if facts["inputs"]:
        yield "render inputs:"
        yield from _indented(list(facts["inputs"].items()))
    for coupling in facts["couplings"]:
        strength = f"sigma {listing([coupling['sigma']])}" if "sigma" in coupling else f"weight {coupling['weight']}"
        yield f"coupling: {listing(coupling['between'])}; {strength}"
    if placement := facts.get("placement"):
        yield (
            f"placement: {placement['objects']} objects, at least {placement['gap']:g} apart  (all drawn again,"
            f" for lack of room, in {100 * placement['redrawn']:.2g}% of rows)"
        )
        if visible := placement.get("visible"):
            yield f"  each shows at least {visible['pixels']:g} pixels at {visible['of'][0]}x{visible['of'][1]}"
        if "frames" in placement:
            yield "  in the first frame alone"
    if physics := facts.get("physics"):
        yield (
            f"physics: {listing(physics['bodies'])} in {physics['dimensions']} dimensions;"
            f" {physics['frame_rate']:g} frames a second, of {physics['steps']} steps each"
        )
    if task := facts.get("task"):
        yield "task:"
        yield from _indented([(key, listing(part) if key == "action" else str(part)) for key, part in task.items()])
    if facts["holdout"]:
        yield f"holdout: {facts['holdout']}  (about {100 * facts['holdout_share']:.2g}% of rows)"
    yield from (f"caption: {template!r}" for template in facts["caption"])
    yield from (f"text {name}: {template!r}" for name, own in facts["texts"].items() for template in own)
    yield from _graph_lines(facts["graph"])


def _files(counts: dict[str, Any]) -> str:
    notes = [
        f"{counts[key]:,} {words}" for key, words in (("copies", "copied"), ("held_out", "held out")) if counts[key]
    ]
    return f"{counts['files']:,} files" + (f" ({', '.join(notes)})" if notes else "")


def _domain(variable: dict[str, Any]) -> str:
    if "labels" in variable:
        return listing(variable["labels"])
    if "picks" in variable:
        return f"a file of {variable['picks']}" + (f", of the class {variable['class']}" if "class" in variable else "")
    values = variable.get("levels") or variable["range"]
    kind = f"{len(values)} levels," if "levels" in variable else "range"
    period = f", period {variable['period']:g}" if "period" in variable else ""
    unit = f" {variable['unit']}" if "unit" in variable else ""
    return f"{kind} {float(values[0]):g} to {float(values[-1]):g}{unit}{period}"


def _mechanisms(variable: dict[str, Any]) -> str:
    parts = [mechanism_text(variable)] if variable.get("keeps_mechanism", True) else []
    parts += [f"do: {change}" for change in variable.get("do", ())]
    parts += [f"when {variable['when']}  ({100 * variable['present']:.3g}% of rows)"] if "when" in variable else []
    return "; ".join(parts)


def mechanism_text(variable: dict[str, Any]) -> str:
    """A variable's mechanism in words, from its facts or its canonical form."""
    return _mechanism(variable) + (f"; next: {_mechanism(variable['next'])}" if "next" in variable else "")


def _mechanism(variable: dict[str, Any]) -> str:
    if "is" in variable:
        clipped = variable.get("clipped")
        return str(variable["is"]) + (f"  ({100 * clipped:.3g}% clipped)" if clipped else "")
    if "table" in variable:
        return f"table given {listing(variable['given'])}"
    return f"weights {listing(variable['weights'])}" if "weights" in variable else "uniform"


def _renderer(renderer: dict[str, Any]) -> str:
    return f"{renderer['name']} (version {renderer['version']})"


def store_lines(facts: dict[str, Any]) -> Iterator[str]:
    recipe = facts["recipe"]
    settings = {key: value for key, value in recipe.items() if key not in ("kind", "world", "split")}
    settings |= {} if facts["seed"] is None else {"seed": facts["seed"]}
    described = ", ".join([recipe["kind"], *(f"{key} {value}" for key, value in settings.items())])
    yield f"{facts['rows']:,} rows of {facts['name']}{describe_regime(recipe)}: {described}"
    if facts["format_version"] is None:
        yield "an HDF5 file in the layout of 3dshapes.h5, which worldgen did not write: it has no recipe or checksums"
    else:
        source = "another program's file" if is_imported(facts) else _renderer(facts["renderer"])
        yield f"a complete store of format version {facts['format_version']}, from {source}"
    yield "arrays:"
    yield from _indented(
        [
            (key, array["dtype"], " x ".join(map(str, array["shape"])), ", ".join(facts["columns"].get(key, ())))
            for key, array in facts["arrays"].items()
        ]
    )
    if parameters := facts["spec"].get("parameters"):
        yield f"parameters: {', '.join(f'{name} = {value}' for name, value in parameters.items())}"
    if assets := facts["spec"].get("assets"):
        yield "assets:"
        yield from _indented(list(assets.items()))
    if "units" in facts:
        yield f"units: {', '.join(f'{name} in {unit}' for name, unit in facts['units'].items())}"


def _graph_lines(graph: Mapping[str, Any]) -> Iterator[str]:
    effects: dict[tuple[str, str], list[str]] = {}
    for cause, effect, when in arrows_in(graph):
        effects.setdefault((cause, when), []).append(effect)
    shared: dict[tuple[str, str, str], list[str]] = {}  # Causes with the same long list of effects share a line.
    for (cause, when), names in effects.items():
        shared.setdefault((", ".join(names), when, cause if len(names) <= _FEW_EFFECTS else ""), []).append(cause)
    lines = [f"  {', '.join(own)} -> {names}{_WHEN[when]}" for (names, when, _), own in shared.items()]
    lines += [f"  (coupling) -> {', '.join(names)}" for names in graph["coupled"]]
    yield from ["causal graph:", *lines] if lines else ["causal graph: no edges; the variables are independent"]
    if graph["disentangled"]:
        yield "a disentangled causal process: no factor causes another"
    else:
        causes = listing(f"{cause} causes {effect}" for cause, effect in graph["factors_causing_factors"])
        yield f"not a disentangled causal process: {causes}"


def flaw_lines(found: list[dict[str, Any]]) -> Iterator[str]:
    for flaw in found:
        detail = f" ({flaw['detail']})" if flaw["detail"] else ""
        share = f"{100 * flaw['share']:.3g}% of {flaw['rows']:,} probed rows"
        yield f"warning: {flaw['subject']} {flaw['kind']} in {share}{detail}"
    if not found:
        yield "check: every factor could be seen in every probed row"


def _indented(rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"  {line}" for line in table(rows)]
