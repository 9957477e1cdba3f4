import pytest

from tests.store.helpers import ROWS, contents


@pytest.fixture(scope="session")
def data(confounded):
    return confounded.samples(ROWS)


@pytest.fixture(scope="session")
def clean(data, tmp_path_factory):
    """The files and folders of a run that nothing disturbed."""
    path = tmp_path_factory.mktemp("clean") / "a.zarr"
    data.save(path)
    return contents(path)


@pytest.fixture
def old(confounded, tmp_path):
    confounded.samples(3000, seed=9).save(tmp_path / "old.zarr")
    return tmp_path / "old.zarr"
