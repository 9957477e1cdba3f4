"""What a scene or a store is, as plain JSON."""

import math
from typing import Any

import numpy as np

from ..causal.mechanisms import clipped_shares
from ..engine import Engine
from ..recipes import Samples
from ..spec.scene import SECTIONS, Variable
from ..storage.formats import open_reader
from ..storage.paths import AnyPath
from .graph import graph_facts

_PROBE_ROWS = 20_000


def scene_facts(engine: Engine) -> dict[str, Any]:
    """Of a scene as it was loaded. Its shares are measured on probed rows, so a mechanism that fails is raised."""
    binding, scene = engine.binding, engine.scene
    (probe,), _ = Samples(engine.regime, 0).draw(np.arange(_PROBE_ROWS, dtype=np.int64))
    columns = probe.columns(scene)
    binding.inputs(columns, probe.rows)
    clipped = clipped_shares(scene, columns, probe.words, probe.rows)
    facts = {
        "name": scene.name,
        "renderer": {"name": binding.renderer.name, "version": binding.renderer.version},
        "size": list(scene.size),
        "grid_rows": math.prod(len(scene.variables[name].domain.levels) for name in scene.names("factors")) or None,
        "inputs": scene.canonical()["render"]["inputs"],
        "outputs": list(binding.outputs),
        "couplings": scene.couplings,
        "holdout": scene.holdout,
        "holdout_share": None,
        "graph": graph_facts(engine.regime),
    }
    if scene.holdout:
        facts["holdout_share"] = float(engine.regime.in_split("test").allows(probe).mean())
    return facts | {
        section: {name: _variable_facts(scene.variables[name], clipped[name]) for name in scene.names(section)}
        for section in SECTIONS
    }


def _variable_facts(variable: Variable, clipped: float) -> dict[str, Any]:
    levels = {"levels": list(variable.domain.levels)} if "levels" in variable.canonical else {}
    return variable.canonical | levels | {"parents": list(variable.mechanism.parents), "clipped": clipped}


def store_facts(path: AnyPath) -> dict[str, Any]:
    reader = open_reader(path)
    manifest, version = reader.manifest, reader.format_version
    arrays = {key: {"dtype": a.dtype, "shape": [manifest.rows, *a.shape]} for key, a in manifest.arrays.items()}
    header = {"name": manifest.origin["spec"]["name"], "rows": manifest.rows, "format_version": version}
    return header | {"arrays": arrays} | manifest.origin
