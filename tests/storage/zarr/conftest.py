import os

import pytest

from tests.storage.zarr.helpers import ROWS, contents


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


@pytest.fixture(scope="module")
def s3():
    """A moto server on loopback. Every S3 client of this process and its children gets it, and dummy keys."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {
        "AWS_ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        import boto3
        import fsspec.config

        patch.setattr(fsspec.config, "conf", {})
        client = boto3.Session().client("s3", endpoint_url=settings["AWS_ENDPOINT_URL"])
        client.create_bucket(Bucket="data")
        yield client
    server.stop()
