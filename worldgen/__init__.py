"""Declare a causal world in a short spec, and render data sets from it.

The names in `__all__` here and in `metrics`, `torch`, `training` and `adapters` are the public API.
Every other module is private.
"""

from .checkout import ROOT as _ROOT
from .datasets import Dataset
from .errors import SpecError, WorldgenError
from .evaluation import evaluate
from .seam.protocol import Renderer, RendererInput, RendererOutput
from .version import __version__ as __version__
from .world import World, load, open_dataset

__all__ = [
    "Dataset",
    "Renderer",
    "RendererInput",
    "RendererOutput",
    "SpecError",
    "World",
    "WorldgenError",
    "evaluate",
    "load",
    "open_dataset",
]

if _ROOT is not None:
    __path__.append(str(_ROOT))
