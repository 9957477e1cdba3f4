"""One HTML page about a run. It has no scripts and loads nothing, and all text from a spec is escaped."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from .. import rng
from ..errors import WorldgenError
from ..world import World, engine_of
from . import figures
from .encoder import Encoder
from .models.networks import VectorAutoencoder
from .runs import LOG, Run
from .scoring import notes_on, score_table, title_of

_TILES, _ROWS, _MOST_LATENTS = 10, 512, 32
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white; max-width: 940px; margin: 2em auto;
       padding: 0 1em; overflow-wrap: anywhere }
h2 { margin-top: 1.8em; font-size: 1.2em; border-bottom: 1px solid #ddd }
p, li { color: #555 }
div, pre { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: 2px 12px; text-align: right }
tr > :first-child { text-align: left; padding-left: 0 }
thead { border-bottom: 1px solid #999 }
tbody th { font-weight: normal }
img { display: block; image-rendering: pixelated }
svg text { font-size: 11px; fill: #555 }
polyline { fill: none; stroke: #2166ac; stroke-width: 1.5; stroke-linecap: round }
.axes { fill: none; stroke: #999 }
@media (max-width: 700px) {
  table { font-size: 12px }
  th, td { padding: 2px 4px }
  img { width: 100%; min-width: 200px; image-rendering: auto }
}
"""


def page(run: Run, world: World, facts: Mapping[str, Any], log: Mapping[str, NDArray[np.float64]]) -> str:
    title = escape(title_of(facts))
    irs = facts["metrics"].get("irs")
    irs = irs["details"] if irs and irs["score"] is not None else None
    seed = rng.key(facts["seed"], "report")[0]  # Not rows that a store of the same seed would have trained on.
    heading, *rows = score_table(facts)
    with torch.no_grad():
        parts = [
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<link rel="icon" href="data:,"><title>{title}</title><style>{_STYLE}</style></head><body>',
            f"<h1>{title}</h1>",
            "<h2>Scores</h2><p>Read each score against those of a code of pure noise and of the true factors.</p>",
            _table(heading, [(name, map(_cell, scores)) for name, *scores in rows]),
            "<ul>" + "".join(f"<li>{escape(note)}</li>" for note in notes_on(facts)) + "</ul>",
            *(_irs_matrix(irs) if irs else ()),
            *_traversals(run, world, irs, seed),
            *_reconstructions(run, world, seed),
            "<h2>Loss curve</h2>",
            figures.curves(log) if log else f"<p>The run's {LOG} is missing, empty or damaged.</p>",
            "<h2>Settings</h2>",
            _table([], [(name, [_cell(str(value))]) for name, value in facts["settings"].items()]),
            "<details><summary>Every setting and result, as JSON</summary>",
            f"<pre>{escape(json.dumps(facts, indent=1))}</pre></details>",
            "</body></html>\n",
        ]
    return "\n".join(parts)


def _table(heading: Sequence[str], rows: Iterable[tuple[str, Iterable[str]]]) -> str:
    """The heading and each row's name are text; a row's cells are HTML."""
    head = "<thead><tr>" + "".join(f"<th>{escape(name)}</th>" for name in heading) + "</tr></thead>" if heading else ""
    body = "".join(f"<tr><th>{escape(name)}</th>{''.join(cells)}</tr>\n" for name, cells in rows)
    return f"<div><table>{head}<tbody>\n{body}</tbody></table></div>"


def _cell(text: str) -> str:
    return f"<td>{escape(text)}</td>"


def _irs_matrix(irs: Mapping[str, Any]) -> Iterator[str]:
    def shaded(score: float | None) -> str:
        if score is None:
            return _cell("-")
        return f'<td style="background: rgba(67, 147, 195, {min(max(score, 0), 1) ** 2:z.2f})">{score:z.2f}</td>'

    yield "<h2>IRS matrix</h2>"
    yield (
        "<p>How still each latent stays when one factor is held and the others are intervened on: 1 is perfectly"
        " still. A latent counts towards the total by its weight. The factor in brackets is the one that scores best,"
        " whichever the model meant it for.</p>"
    )
    total = sum(irs["weights"]) or 1
    rows = [
        (_latent_name(latent, irs), [*map(shaded, scores), _cell(f"{weight / total:.0%}")])
        for latent, (scores, weight) in enumerate(zip(irs["matrix"], irs["weights"], strict=True))
    ]
    yield _table(["latent", *irs["factors"], "weight"], rows)


def _latent_name(latent: int, irs: Mapping[str, Any] | None) -> str:
    if irs is None:
        return f"z{latent}"
    parent = irs["parents"][latent]
    return f"z{latent} ({'dead' if parent < 0 else irs['factors'][parent]})"


def _traversals(run: Run, world: World, irs: Mapping[str, Any] | None, seed: int) -> Iterator[str]:
    network, data, key = run.network, world.samples(_ROWS, seed), engine_of(world).binding.main
    encode = Encoder(run, network.device)
    means = np.concatenate([encode(data[start : start + 32][key]) for start in range(0, _ROWS, 32)])
    lows, highs = np.quantile(means, [0.01, 0.99], axis=0)
    shown = np.sort(np.argsort(-means.std(0))[:_MOST_LATENTS])
    rows = []
    for latent in shown:
        codes = np.tile(means[0], (_TILES, 1))
        codes[:, latent] = np.linspace(lows[latent], highs[latent], _TILES)
        decoded = network.expected(network.decode(torch.from_numpy(codes).to(network.device)))
        picture = figures.strip(network, decoded, f"a traversal of z{latent}")
        span = f"{lows[latent]:z.2f} to {highs[latent]:z.2f}"
        rows.append((_latent_name(latent, irs), [f"<td>{picture}</td>", _cell(span)]))
    which = f" These are the {len(shown)} that vary most." if len(shown) < means.shape[1] else ""
    if isinstance(network, VectorAutoencoder):
        which += " A tile shows a vector's coordinates, blue below their means and red above."
    yield "<h2>Latent traversals</h2>"
    yield f"<p>Each latent of one code goes from the 1st to the 99th percentile of its means.{which}</p>"
    yield _table([], rows)


def _reconstructions(run: Run, world: World, seed: int) -> Iterator[str]:
    network = run.network
    rows: list[tuple[str, list[str]]] = []
    regions: tuple[Literal["train", "test", ""], ...] = ("train", "test") if engine_of(world).scene.holdout else ("",)
    for region in regions:
        try:
            batch = world.split(region or None).samples(_TILES, seed)[:]
        except WorldgenError as error:  # An intervention or a condition can leave a region empty.
            rows.append((region, [_cell(str(error))]))
            continue
        inputs = network.prepare(batch[engine_of(world).binding.main])
        decoded = network.expected(network.decode(network.encode(inputs).mean))
        for name, shown in (f"{region} input".strip(), inputs), (f"{region} reconstruction".strip(), decoded):
            rows.append((name, [f"<td>{figures.strip(network, shown, name)}</td>"]))
    yield "<h2>Reconstructions</h2><p>Fresh rows, decoded from the posterior's mean.</p>"
    yield _table([], rows)
