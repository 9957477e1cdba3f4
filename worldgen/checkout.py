"""Where the source tree is, if worldgen was imported from one.

There `renderers/` and `scenes/` lie beside the package rather than in it. Python prefers the source tree to an
installed copy whenever it is started in a clone, so the package has to find them by itself.
"""

from pathlib import Path

_PARENT = Path(__file__).resolve().parent.parent

ROOT = _PARENT if (_PARENT / "renderers" / "room.py").is_file() and (_PARENT / "pyproject.toml").is_file() else None
