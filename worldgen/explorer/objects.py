"""The objects in a world's pictures: which variables describe each, and where it is."""

import contextlib
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from numpy.typing import NDArray

from ..datasets.meanings import objects_fed
from ..engine import Batch, Engine
from ..errors import WorldgenError
from ..world import World, engine_of


def objects_in(origin: Mapping[str, Any]) -> dict[int, list[str]]:
    """The variables of each number of the mask, unless there is only one. What feeds every object describes none."""
    fed, found = objects_fed(origin), dict[int, list[str]]()
    numbers = {name: set(map(int, re.findall(r"object(\d+)(?:_|$)", name))) or own - {0} for name, own in fed.items()}
    every = set[int]().union(*numbers.values())
    for name, own in numbers.items():
        for number in own if own != every else ():
            found.setdefault(number, []).append(name)
    return found


@lru_cache(3)
def with_mask(world: World) -> Engine | None:
    """The world's engine with the one layer `mask`, if its renderer has that."""
    engine = engine_of(world)
    return engine.with_layers(["mask"]) if "mask" in engine.binding.renderer.outputs else None


def masks_of(world: World | None, batch: Batch) -> NDArray[Any] | None:
    """The batch's masks, as (rows, views, height, width). If it has none, they are drawn where that can be done."""
    masks = batch.get("mask")
    if masks is None and world and "exogenous" in batch and (engine := with_mask(world)):
        with contextlib.suppress(WorldgenError):  # Another version of the renderer drew these rows.
            masks = engine.render(engine.state_of(batch)[0])["mask"]
    return None if masks is None else masks.reshape(len(batch["factors"]), -1, *masks.shape[-2:])
