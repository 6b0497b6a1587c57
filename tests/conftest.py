import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real images and tracks."""
    if "MORPHOSCALE_DATA" not in os.environ:
        pytest.skip("needs real data: set MORPHOSCALE_DATA")
    return Path(os.environ["MORPHOSCALE_DATA"])
