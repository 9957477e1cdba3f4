"""One HTML page about a run. It has no scripts and loads nothing, and its templates escape all text."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import jinja2
import numpy as np
import torch
from numpy.typing import NDArray

from .. import rng
from ..causal.spans import span_of
from ..datasets.indexing import source_of
from ..errors import WorldgenError, listing
from ..world import World, engine_of
from . import figures, runs
from .encoder import Encoder
from .models.networks import VectorAutoencoder
from .runs import LOG, Run
from .scoring import notes_on, score_table, title_of

_TILES, _ROWS, _MOST_LATENTS = 10, 512, 32
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)
_TEMPLATES.filters["figure"] = "{:z.2f}".format


def write(folder: Path, run: Run, world: World, facts: Mapping[str, Any]) -> Path:
    page = _page(run, world, facts, runs.read_log(folder, run.step))
    runs.write(folder / runs.REPORT, page.encode(errors="xmlcharrefreplace"))
    return folder / runs.REPORT


def _page(run: Run, world: World, facts: Mapping[str, Any], log: Mapping[str, NDArray[np.float64]]) -> str:
    irs = facts["metrics"].get("irs")
    irs = irs["details"] if irs and irs["score"] is not None else None
    seed = rng.key(facts["seed"], "report")[0]  # Not rows that a store of the same seed would have trained on.
    with torch.no_grad():
        return _TEMPLATES.get_template("report.html").render(
            title=title_of(facts),
            scores=score_table(facts),
            notes=notes_on(facts),
            factors=list(_factors(world, seed)),
            irs=irs,
            latents=[_latent_name(latent, irs) for latent in range(run.settings.latents)],
            traversals=list(_traversals(run, world, seed)) if run.network.decodes else [],
            shows_vectors=isinstance(run.network, VectorAutoencoder),
            reconstructions=list(_reconstructions(run, world, seed)) if run.network.decodes else [],
            curves=figures.curves(log) if log else [],
            log_name=LOG,
            facts=facts,
            json=json.dumps(facts, indent=1),
        )


def _factors(world: World, seed: int) -> Iterator[tuple[str, str, str]]:
    """Each one's name, the values that it takes with their unit, and the condition under which it is present."""
    scene, batch = engine_of(world).scene, source_of(world.samples(_ROWS, seed)).describe(np.arange(_ROWS))
    for name, values in zip(world.factors, batch["factors"].T, strict=True):
        variable = scene.variables[name]
        span = span_of(variable.domain, values)
        ends = " to ".join(dict.fromkeys(f"{end:.3g}" for end in (span.low, span.high)))
        shown = listing(span.labels) if span.labels else f"{ends} {variable.unit or ''}".strip()
        yield name, shown, f"when {variable.canonical['when']}" if variable.when else ""


def _latent_name(latent: int, irs: Mapping[str, Any] | None) -> str:
    if irs is None:
        return f"z{latent}"
    parent = irs["parents"][latent]
    return f"z{latent} ({'dead' if parent < 0 else irs['factors'][parent]})"


def _traversals(run: Run, world: World, seed: int) -> Iterator[tuple[int, str, float, float]]:
    """Each latent that is shown, its picture, and its values at the two ends."""
    network, data, key = run.network, world.samples(_ROWS, seed), engine_of(world).binding.main
    encode = Encoder(run, network.device)
    means = np.concatenate([encode(data[start : start + 32][key]) for start in range(0, _ROWS, 32)])
    lows, highs = np.quantile(means, [0.01, 0.99], axis=0)
    for latent in np.sort(np.argsort(-means.std(0))[:_MOST_LATENTS]):
        codes = np.tile(means[0], (_TILES, 1))
        codes[:, latent] = np.linspace(lows[latent], highs[latent], _TILES)
        decoded = network.expected(network.decode(torch.from_numpy(codes).to(network.device)))
        yield latent, figures.strip(network, decoded), lows[latent], highs[latent]


def _reconstructions(run: Run, world: World, seed: int) -> Iterator[tuple[str, str, str]]:
    """A name, and either a picture or why there is none."""
    network = run.network
    regions: tuple[Literal["train", "test", ""], ...] = ("train", "test") if engine_of(world).scene.holdout else ("",)
    for region in regions:
        try:
            batch = world.split(region or None).samples(_TILES, seed)[:]
        except WorldgenError as error:  # An intervention or a condition can leave a region empty.
            yield region, "", str(error)
            continue
        inputs = network.prepare(batch[engine_of(world).binding.main])
        decoded = network.expected(network.decode(network.encode(inputs).mean))
        for name, shown in (f"{region} input".strip(), inputs), (f"{region} reconstruction".strip(), decoded):
            yield name, figures.strip(network, shown), ""
