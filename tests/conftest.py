import os
from pathlib import Path

import pytest
from hypothesis import settings

# Two test processes and their workers share the cores. Threads that spin would slow them all.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real images and tracks."""
    if "MORPHOSCALE_DATA" not in os.environ:
        pytest.skip("needs real data: set MORPHOSCALE_DATA")
    return Path(os.environ["MORPHOSCALE_DATA"])


@pytest.fixture(scope="session")
def client():
    """A real cluster with one worker process, shared so that it imports and compiles once."""
    from morphoscale.engine.local import local_client
    from morphoscale.engine.settings import ClusterSettings

    with local_client(ClusterSettings(workers=1, device="cpu")) as client:
        yield client


@pytest.fixture(scope="session")
def small_screen(tmp_path_factory):
    """A simulated screen of two wells and seven frames. Copy it before changing it."""
    from morphoscale.simulate.screen import write_screen
    from morphoscale.simulate.settings import ScreenSpec

    folder = tmp_path_factory.mktemp("small") / "screen"
    write_screen(folder, ScreenSpec(wells=2, fields=1, frames=7, cells=14, size=(224, 256)))
    return folder


@pytest.fixture(scope="session")
def bucket():
    """One on a local S3 server."""
    import fsspec
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        fsspec.filesystem("s3").mkdir("screens")
        yield "s3://screens"
    server.stop()
