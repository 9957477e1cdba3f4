"""Where the source tree is, if worldgen was imported from one.

There `renderers/` and `scenes/` lie beside the package rather than in it. Python prefers the source tree to an
installed copy whenever it is started in a clone, so the package has to find them by itself.
"""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_IS_INSTALLED = (_PACKAGE / "renderers").is_dir()

ROOT = _PACKAGE.parent if not _IS_INSTALLED and (_PACKAGE.parent / "pyproject.toml").is_file() else None
