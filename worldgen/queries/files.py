"""The files that a batch's rows show."""

from typing import Any

from ..engine import Batch, Engine
from ..errors import WorldgenError


def files(engine: Engine, arrays: Batch) -> dict[str, Any]:
    """For each pick, its members' names, in lists by row and view."""
    if not engine.binding.picking.members:
        raise WorldgenError(f"{engine.scene.name} has no variable that 'picks' files")
    state, lead = engine.state_of(arrays)
    found = engine.binding.picking.files(state.columns(engine.scene))
    return {name: names.reshape(lead).tolist() for name, names in found.items()}
