"""Worlds whose observation is the values themselves, so that an encoder can be written as a formula."""

import numpy as np

import worldgen as wg

BINARY = {"levels": [0, 1]}
UNIT = {"range": [0, 1]}


def steps(count, **more):
    return {"levels": {"from": 0, "to": count - 1, "count": count}, **more}


class Values:
    """After the inputs comes one more column: the renderer's own noise, uniform on (-1, 1)."""

    name = "values"
    version = 1

    def __init__(self, spec):
        variables = spec["factors"] | spec.get("noise", {})
        self.inputs = {
            name: wg.RendererInput(v["labels"][0], labels=tuple(v["labels"]))
            if "labels" in v
            else wg.RendererInput(0, range=(-1e6, 1e6))
            for name, v in variables.items()
        }
        self.outputs = {"observation": wg.RendererOutput("float32", (len(variables) + 1,), per_pixel=False)}

    def render(self, inputs, words, out):
        out["observation"][:] = np.stack([*(inputs[name] for name in self.inputs), words / 2.0**63 - 1], axis=1)


def world_of(factors, **sections):
    spec = {"worldgen": 1, "factors": factors, **sections}
    return wg.load(spec, renderer=Values(spec))


def formula(function):
    """An encoder from a function of the columns, which returns a list of latents."""
    return lambda rows: np.stack(np.broadcast_arrays(*function(*rows.T.astype(float)), rows[:, 0])[:-1], axis=1)


def score(metric, function, world, seed=0, **options):
    return wg.evaluate(formula(function), world, {metric: options}, seed, batch_size=8192)[metric]
