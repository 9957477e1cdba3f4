"""Declare a causal world in a short spec, and render data sets from it.

The names in `__all__` here and in `metrics`, `scm`, `torch`, `gym`, `training` and `adapters` are the public API.
Every other module is private.
"""

import importlib as _importlib
import typing as _typing

from .errors import SpecError, WorldgenError
from .installation import __version__ as __version__

__all__ = [
    "Collection",
    "Dataset",
    "Folder",
    "Mechanism",
    "Mesh",
    "Picture",
    "Renderer",
    "RendererError",
    "RendererInput",
    "RendererOutput",
    "SpecError",
    "World",
    "WorldgenError",
    "evaluate",
    "load",
    "open_dataset",
    "report",
]

if _typing.TYPE_CHECKING:
    from .assets.decoded import Collection, Folder, Mesh, Picture
    from .evaluation import evaluate
    from .rendering.protocol import Renderer, RendererError, RendererInput, RendererOutput
    from .reports import report
    from .spec.python import Mechanism
    from .world import Dataset, World, load, open_dataset
else:
    # Imported at first use, so that `worldgen --help` does not wait for NumPy.
    _HOMES = {
        "evaluate": "evaluation",
        "report": "reports",
        "Mechanism": "spec.python",
        **dict.fromkeys(("Collection", "Folder", "Mesh", "Picture"), "assets.decoded"),
        **dict.fromkeys(("Renderer", "RendererError", "RendererInput", "RendererOutput"), "rendering.protocol"),
        **dict.fromkeys(("Dataset", "World", "load", "open_dataset"), "world"),
    }

    def __getattr__(name: str) -> object:
        if name in ("adapters", "gym", "metrics", "scm", "training"):
            return _importlib.import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = found = getattr(_importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        return found

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
