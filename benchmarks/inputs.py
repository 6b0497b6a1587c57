"""Understanding an input: `inspect` of a whole plate's files, and store calls for an OME-Zarr."""

import json
import time
from collections import Counter
from collections.abc import Callable
from functools import partial, partialmethod
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import fsspec
import numpy as np
import tifffile
import zarr
from fsspec.implementations.memory import MemoryFileSystem

from morphoscale.design.wells import well_name
from morphoscale.sources import overview
from morphoscale.sources.experiment import examine_experiment
from morphoscale.sources.files import list_files
from morphoscale.sources.images.scan import scan
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.settings import TableSettings

WELLS = [well_name(row, column) for row in range(16) for column in range(24)]
FIELDS, FRAMES = 4, 97
NAMES = {
    "incucyte": "VID1_{well}_{field}_{day:02}d{hour:02}h00m.tif",
    "numbered": "{well}_s{field}_t{frame:03}.tif",
}


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return round(time.process_time() - start, 2)


def inspect(images: Path, masks: Path | None = None) -> None:
    found = examine_experiment(
        str(images), str(masks) if masks else None, None, InputSettings(), TableSettings()
    )
    assert (len(found.fields), found.problems) == (len(WELLS) * FIELDS, [])
    list(overview.lines(found))


def link_plate(folder: Path, form: str, pixels: np.ndarray) -> Path:
    """A 384-well plate of names. Each well's are links to one small image."""
    folder.mkdir()
    for well in WELLS:
        tifffile.imwrite(original := folder / f".{well}", pixels)
        for field, frame in product(range(1, FIELDS + 1), range(FRAMES)):
            name = form.format(
                well=well, field=field, frame=frame, day=frame // 24, hour=frame % 24
            )
            (folder / name).hardlink_to(original)
    return folder


def folders(scratch: Path) -> dict[str, Any]:
    image = np.random.default_rng(0).integers(1, 255, (64, 64), np.uint8)
    results: dict[str, Any] = {"files": len(WELLS) * FIELDS * FRAMES}
    for layout, form in NAMES.items():
        plate = link_plate(scratch / layout, form, image)
        results[f"{layout}_cpu_s"] = cpu_seconds(partial(inspect, plate))
    plate = scratch / "incucyte"
    masks = link_plate(scratch / "masks", NAMES["incucyte"], np.pad(np.ones((8, 8), "u1"), 28))
    results["incucyte_with_masks_cpu_s"] = cpu_seconds(partial(inspect, plate, masks))
    results["listing_alone_cpu_s"] = cpu_seconds(partial(list_files, str(plate)))
    return results


class CountedStore(MemoryFileSystem):  # type: ignore[misc]
    """Counts what would be a request to an object store, which lists a tree in one."""

    protocol = "counted"
    calls: ClassVar[Counter[str]] = Counter()

    @classmethod
    def _strip_protocol(cls, path: str) -> Any:
        return super()._strip_protocol(path.removeprefix("counted://"))

    def _counted(self, name: str, path: str, *arguments: Any, **options: Any) -> Any:
        self.calls[name] += 1
        return getattr(MemoryFileSystem(), name)(self._strip_protocol(path), *arguments, **options)

    ls = partialmethod(_counted, "ls")
    info = partialmethod(_counted, "info")
    find = partialmethod(_counted, "find")
    cat_file = partialmethod(_counted, "cat_file")


def zarr_calls(zarr_format: int, frames: int = FRAMES) -> float:
    """Store calls for each further field of a plate of three channels, with `/` in chunk keys."""
    fsspec.register_implementation("counted", CountedStore, clobber=True)
    totals = []
    for n_wells in (1, 2):
        root = f"plate-{zarr_format}-{n_wells}"
        _write_plate(f"memory://{root}", zarr_format, n_wells, frames)
        CountedStore.calls.clear()
        scan(f"counted://{root}", InputSettings(channel="1"))
        totals.append(CountedStore.calls.total())
        MemoryFileSystem().rm(root, recursive=True)
    return (totals[1] - totals[0]) / FIELDS


def _write_plate(url: str, zarr_format: Any, n_wells: int, frames: int) -> None:
    def group(path: str, **ome: Any) -> zarr.Group:
        attributes = ome if zarr_format == 2 else {"ome": ome}
        return zarr.create_group(f"{url}{path}", zarr_format=zarr_format, attributes=attributes)

    wells = [f"A/{column + 1}" for column in range(n_wells)]
    group("", plate={"wells": [{"path": well} for well in wells]})
    axes = [{"name": name} for name in "tczyx"]
    for well in wells:
        group(f"/{well}", well={"images": [{"path": str(field)} for field in range(FIELDS)]})
        for field in range(FIELDS):
            image = group(
                f"/{well}/{field}", multiscales=[{"axes": axes, "datasets": [{"path": "0"}]}]
            )
            image.create_array(
                "0",
                data=np.ones((frames, 3, 1, 4, 4), np.uint8),
                chunks=(1, 1, 1, 4, 4),
                chunk_key_encoding={"name": "v2", "separator": "/"},
            )


def main() -> None:
    with TemporaryDirectory() as scratch:
        results = folders(Path(scratch))
    results["zarr_calls_a_field"] = {"0.4": zarr_calls(2), "0.5": zarr_calls(3)}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
