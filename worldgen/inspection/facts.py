"""What a scene or a store is, as plain JSON."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..assets.decoded import Collection
from ..causal.crowding import rounds_taken
from ..causal.mechanisms import clipped_shares
from ..causal.model import Model
from ..causal.presence import present
from ..causal.rejection import acceptance_rate
from ..engine import Engine
from ..recipes import Samples
from ..spec.mechanisms import Motion
from ..spec.scene import SECTIONS
from ..storage.formats import open_reader
from ..storage.paths import AnyPath
from .graph import graph_facts

_PROBE_ROWS, _MOST_DRAWS = 20_000, 4_000_000


def scene_facts(engine: Engine) -> dict[str, Any]:
    """Describe a scene under its regime. Shares are measured on probed rows, so a mechanism that fails is raised."""
    binding, scene, regime = engine.binding, engine.scene, engine.regime
    rate = acceptance_rate(regime)
    (probe,), _ = Samples(regime, 0).draw(np.arange(min(_PROBE_ROWS, int(rate * _MOST_DRAWS)), dtype=np.int64))
    columns = probe.columns(scene)
    binding.inputs(probe.rows, probe.values)
    own = [name for name in scene.variables if name not in regime.model.links]
    clipped = clipped_shares(scene, own, columns, probe.words, probe.rows)
    shares = dict(zip(scene.names("factors"), present(scene, probe).mean(axis=0).tolist(), strict=True))
    axes = filter(regime.model.keeps_own_mechanism, scene.names("factors"))
    facts = {
        "name": scene.name,
        "renderer": {"name": binding.renderer.name, "version": binding.renderer.version},
        "parameters": dict(sorted(scene.parameters.values.items())),
        "let": scene.canonical().get("let", {}),
        "assets": scene.canonical().get("assets", {}),
        **regime.canonical(),
        "acceptance_rate": rate,
        "size": list(scene.size),
        "grid_rows": math.prod(len(scene.variables[name].domain.levels) for name in axes) or None,
        "inputs": scene.canonical()["render"]["inputs"],
        "outputs": list(binding.outputs),
        "couplings": scene.couplings,
        "caption": scene.canonical().get("caption", []),
        "texts": scene.canonical().get("texts", {}),
        "holdout": scene.holdout,
        "holdout_share": None,
        "graph": graph_facts(engine.regime),
    }
    if collections := {name: own for name, own in binding.picking.collections.items() if own.hashes}:
        facts["collections"] = {
            name: _collection_facts(own, binding.picking.held or set()) for name, own in collections.items()
        }
    if scene.holdout:
        facts["holdout_share"] = float(dataclasses.replace(regime, split="test").allows(probe).mean())
    if scene.task:
        facts["task"] = scene.task.canonical
    if physics := scene.physics:
        facts["physics"] = {
            "bodies": [body.name for body in physics.bodies],
            "dimensions": 2 if physics.is_flat else 3,
            "frame_rate": 1.0 / physics.seconds,
            "steps": physics.steps,
        }
    if scene.placement:
        redrawn = float((rounds_taken(regime.model, probe) > 0).mean())
        facts["placement"] = {"objects": len(scene.placement.balls), "gap": scene.placement.gap, "redrawn": redrawn}
        facts["placement"] |= {"frames": "first"} if scene.placement.is_first_only else {}
        if visible := scene.placement.visible:
            facts["placement"]["visible"] = {"pixels": visible.pixels, "of": list(visible.size)}
    return facts | {
        section: {
            name: _variable_facts(regime.model, name, clipped.get(name, 0.0), shares) for name in scene.names(section)
        }
        for section in SECTIONS
    }


def _collection_facts(collection: Collection, held: set[str]) -> dict[str, Any]:
    def counted(hashes: Sequence[str]) -> dict[str, Any]:
        return {
            "files": len(hashes),
            "copies": len(hashes) - len(set(hashes)),
            "held_out": sum(own in held for own in hashes),
        }

    by_label: dict[int, list[str]] = {}
    for label, own in zip(collection.labels, collection.hashes, strict=False):
        by_label.setdefault(label, []).append(own)
    classes = {name: counted(by_label.get(label, [])) for label, name in enumerate(collection.classes)}
    return counted(collection.hashes) | {"classes": classes}


def _variable_facts(model: Model, name: str, clipped: float, presence: Mapping[str, float]) -> dict[str, Any]:
    """Describe a variable, with numbers for its domain's parameters. An infinite end is text, as JSON needs."""
    variable = model.scene.variables[name]
    domain = variable.domain
    ends = [end if math.isfinite(end) else str(end) for end in (domain.low, domain.high)]
    values = {"levels": list(domain.levels), "range": ends, "period": domain.period}
    facts = {key: values.get(key, written) for key, written in variable.canonical.items()}
    facts |= {"parents": list(model.parents[name]), "clipped": clipped}
    if isinstance(variable.transition, Motion):
        facts["next"] = {"is": "physics"}
    if name in model.links:
        facts["do"] = [link.change.canonical for link in model.links[name]]
        facts["keeps_mechanism"] = model.keeps_own_mechanism(name)
    return facts | ({"present": presence[name]} if variable.when else {})


def store_facts(path: AnyPath) -> dict[str, Any]:
    reader = open_reader(path)
    manifest, version = reader.manifest, reader.format_version
    arrays = {key: {"dtype": a.dtype, "shape": [manifest.rows, *a.shape]} for key, a in manifest.arrays.items()}
    header = {"name": manifest.origin["spec"]["name"], "rows": manifest.rows, "format_version": version}
    return header | {"arrays": arrays} | manifest.origin
