from importlib.metadata import EntryPoint

import pytest

from tests.assets.worlds import write_scene
from worldgen.rendering import registry


@pytest.fixture
def scene(tmp_path, monkeypatch):
    """The path of a spec that is not in the working directory. Its renderer is installed as a plug-in."""
    points = registry._entry_points() | {
        "shelf": EntryPoint("shelf", "tests.assets.worlds:Shelf", "worldgen.renderers")
    }
    monkeypatch.setattr(registry, "_entry_points", lambda: points)
    monkeypatch.chdir(tmp_path)
    return write_scene(tmp_path / "scene")
