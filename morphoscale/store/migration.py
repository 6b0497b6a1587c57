"""Reading the run folders of earlier releases. Nothing is written until a run resumes one."""

from typing import Any

from morphoscale.config import flatten
from morphoscale.store.field import Group
from morphoscale.store.location import Location
from morphoscale.store.manifest import PublishedTable

_GROUPS_OF_FORMAT_1 = {
    "measure": [Group("features", by_block=True)],
    "track": [Group("links")],
    "encode": [Group(name) for name in ("flags", "codes", "clusters", "markers")],
    "embed": [Group("snippets", every_cell=False)],
}


def from_format_1(manifest: dict[str, Any], root: Location) -> dict[str, Any]:
    """Format 1 left it to the files to say which groups and tables there are."""
    stored = {file.url.split("/")[-3] for file in (root / "tables").files()}
    groups = [
        group
        for stage, of_stage in _GROUPS_OF_FORMAT_1.items()
        for group in of_stage
        if stage in manifest["completed"] and (stage != "encode" or group.name in stored)
    ]
    names = [name[:-4] for name in (root / "results").names() if name.endswith(".csv")]
    copies = (root / "records" / "results").names()
    calibration = dict(manifest["calibration"] or {})
    calibration.pop("recipe", None)
    sample = calibration.pop("sample", {})
    return manifest | {
        "given": flatten(manifest["settings"]),
        "sample": sample,
        "calibration": calibration or None,
        "groups": groups,
        "tables": {
            name: PublishedTable("", f"records/results/{name}.parquet", "")
            for name in names
            if f"{name}.parquet" in copies
        },
    }
