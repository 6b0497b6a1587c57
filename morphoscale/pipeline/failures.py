"""Fields that were given up, and what that means for the results."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from morphoscale.design.plate_design import PlateDesign, well_keys
from morphoscale.errors import DamagedFileError, MorphoscaleError
from morphoscale.keys import FIELD, FieldKey
from morphoscale.store.folder import RunFolder
from morphoscale.store.manifest import Manifest
from morphoscale.store.parquet import read_parquet

_MOST_NAMED = 10


def failure(headline: str, failures: Mapping[str, str]) -> MorphoscaleError:
    named = [f"  {field}: {error}" for field, error in failures.items()][:_MOST_NAMED]
    return MorphoscaleError("\n".join([headline, *named]))


def keep_earlier_results(
    folder: RunFolder, manifest: Manifest, design: PlateDesign, failed: Collection[FieldKey]
) -> None:
    """Stop, rather than replace results that have these fields with results that lack them."""
    if not (failed and "frames" in manifest.tables):
        return
    with suppress(DamagedFileError):
        frames = read_parquet(folder.root / manifest.tables["frames"].file, FIELD)
        had, included = set(frames.itertuples(index=False, name=None)), well_keys(design.included)
        if any(key in had and key[:2] in included for key in failed):
            raise failure(
                f"{len(failed)} of {len(manifest.fields)} fields failed, so the last results are "
                "kept. The same command tries them again; screen.exclude goes on without a well.",
                manifest.failures,
            )
