"""Worlds as Gymnasium's environments. Importing this registers each bundled scene with a task as `worldgen/NAME-v0`."""

from ..errors import require_extra as _require_extra

_require_extra("gymnasium", "gym", "worldgen.gym")

from .bundled import register_scenes as _register_scenes  # noqa: E402
from .single import Env  # noqa: E402
from .vector import VectorEnv  # noqa: E402

__all__ = ["Env", "VectorEnv"]

_register_scenes()
