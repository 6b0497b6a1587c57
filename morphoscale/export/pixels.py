"""A field's pixels, for going through its frames one by one, which a Dask array makes slow."""

from morphoscale.api.run_folder import Run
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.store.field import FieldStore
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location


def stored_field(run: Run, key: FieldKey) -> FieldStore:
    if run.manifest.channel is None:
        raise InputError(f"{run.path} was made from a table of tracks, so it has no images.")
    return RunFolder(Location.of(run.path)).field(key)
