"""Declarations of the layers that several renderers have."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen import RendererError, RendererOutput

FLOW = RendererOutput("float32", (2,), needs_next=True)
_DRAWN = ("image", "mask", "depth", "normal", "boxes")  # A subclass that declares these anew may still ask for them.


def boxes(objects: int) -> RendererOutput:
    return RendererOutput("int32", (objects, 4), per_pixel=False)


def visible(objects: int) -> RendererOutput:
    return RendererOutput("int32", (objects,), per_pixel=False)


def still_own(
    declared: Mapping[str, RendererOutput], before: Mapping[str, RendererOutput], now: Mapping[str, RendererOutput]
) -> dict[str, RendererOutput]:
    """A renderer's own outputs as they are `now`, without those whose names a subclass uses for outputs of its own."""
    return {key: now[key] for key in before if key in _DRAWN or declared.get(key, before[key]) == before[key]}


def resized(declared: Mapping[str, RendererOutput], own: Mapping[str, RendererOutput]) -> dict[str, RendererOutput]:
    """The declared outputs, with a scene's number of objects in those that have a row for each."""
    return {**declared, **{key: output for key, output in own.items() if not output.per_pixel}}


def has_next(inputs: Mapping[str, NDArray[Any]]) -> NDArray[np.bool_]:
    """Which rows are followed by their next view. Kernels rely on the last not being so."""
    flags = inputs.get("<has_next>")
    if flags is None or flags[-1]:
        raise RendererError("for 'flow', a subclass must pass on all of its rows at once, and the input '<has_next>'")
    return np.array(flags, np.bool_)
