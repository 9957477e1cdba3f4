import shutil

import pytest

import worldgen as wg
from tests.fixtures.write_physics import SPEC, films
from tests.helpers import FIXTURES, assert_same


@pytest.mark.parametrize("name", ["films.zarr", "films.h5"])
def test_the_first_stores_with_physics_still_open(tmp_path, name):
    shutil.unpack_archive(FIXTURES / "physics_1.zip", tmp_path)
    stored = wg.open_dataset(tmp_path / name)
    assert stored[:]["outcomes"][..., stored.world.outcomes.index("object1_touches_object2")].any()
    assert_same(films(stored.world)[:], stored[:])
    assert_same(films(wg.load(SPEC))[:], stored[:])
