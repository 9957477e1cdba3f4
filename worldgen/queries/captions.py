"""The texts of a batch's rows."""

from typing import Any

from ..causal.batches import state_of
from ..causal.presence import present
from ..engine import Batch, Engine
from ..errors import WorldgenError, listing, quoted
from ..spec.wording import worded


def captions(engine: Engine, arrays: Batch, name: str) -> Any:
    """Give one of the scene's texts, in lists by row and view."""
    scene = engine.scene
    if not isinstance(name, str) or name not in scene.texts:
        others = f"; its texts are {listing(scene.texts)}" if scene.texts else ""
        raise WorldgenError(f"{scene.name} has no {quoted(name)}{others}")
    state, lead = state_of(engine.regime, arrays)
    are_present = dict(zip(scene.names("factors"), present(scene, state).T, strict=True))
    strings = worded(scene.texts, name, state.columns(scene), are_present, state.words[:, -1], state.rows)
    return strings.reshape(lead).tolist()
