"""From the settings to a Dask client."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from pathlib import Path

from distributed import Client, Security, performance_report

from morphoscale.engine.local import local_client
from morphoscale.engine.settings import ClusterSettings
from morphoscale.engine.slurm import slurm_client
from morphoscale.errors import InputError


def connect(settings: ClusterSettings) -> AbstractContextManager[Client]:
    """A client, which on leaving closes only what it started."""
    if settings.scheduler:
        return _remote_client(settings.scheduler, settings)
    return slurm_client(settings.slurm) if settings.uses_slurm else local_client(settings)


@contextmanager
def profiled(client: Client, file: str) -> Iterator[None]:
    """Save Dask's report on the work done inside."""
    if not find_spec("bokeh"):
        raise InputError('A performance report needs an extra: pip install "morphoscale[profile]"')
    with client.as_current(), performance_report(file):
        yield


def _remote_client(scheduler: str, settings: ClusterSettings) -> Client:
    is_file = Path(scheduler).is_file()
    if not is_file and ":" not in scheduler:
        raise InputError(f'The scheduler "{scheduler}" is not a file, nor an address with a port.')
    # What is not given here comes from Dask's own configuration.
    tls = {
        "tls_ca_file": settings.tls_ca_file,
        "tls_client_cert": settings.tls_cert,
        "tls_client_key": settings.tls_key,
    }
    given = {name: path for name, path in tls.items() if path}
    try:
        return Client(
            None if is_file else scheduler,
            scheduler_file=scheduler if is_file else None,
            security=Security(**given) if given else None,
            set_as_default=False,
        )
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        hint = " Check cluster.tls_ca_file, tls_cert and tls_key." if "tls" in scheduler else ""
        raise InputError(
            f"Cannot connect to the Dask scheduler at {scheduler}: {error}.{hint}"
        ) from None
