"""From the settings to a Dask client."""

from contextlib import AbstractContextManager
from pathlib import Path

from distributed import Client

from morphoscale.engine.local import local_client
from morphoscale.engine.settings import ClusterSettings
from morphoscale.errors import InputError


def connect(settings: ClusterSettings) -> AbstractContextManager[Client]:
    """A client, which on leaving closes only what it started."""
    if settings.scheduler:
        return _remote_client(settings.scheduler)
    return local_client(settings)


def _remote_client(scheduler: str) -> Client:
    try:
        if Path(scheduler).is_file():
            return Client(scheduler_file=scheduler, set_as_default=False)
        return Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot connect to the Dask scheduler at {scheduler}: {error}") from None
