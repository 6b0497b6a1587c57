"""ImageXpress HCS.ai acquisitions, and the names that IN Carta reads."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from morphoscale.design.wells import parse_well
from morphoscale.sources.files import File, read_bytes
from morphoscale.sources.images.stored_image import StoredImage, pixel_size_um
from morphoscale.sources.images.vendors.companions import nearest, on_plates
from morphoscale.sources.settings import InputSettings

_NAME = re.compile(
    r"(?:(?P<name>.*)_)?t(?P<t>\d+)_(?P<well>[A-Z]{1,2}\d{1,2})_s(?P<s>\d+)_w(?P<w>\d+)"
    r"(?:_z(?P<z>\d+))?\.(?:tiff?|png)",
    re.IGNORECASE,
)
_FOLDER = re.compile(
    r"(?P<plate>.*?)(?:/?experiment(?P<kind>_z_stack|_montage)?)?(?:/?(?:timepoint_?|\bt)\d+)?",
    re.IGNORECASE | re.DOTALL,
)
_MAX_PROTOCOL_BYTES = 2**26


class _Protocol(NamedTuple):
    channels: dict[int, str]
    hours: dict[int, float]
    pixel_size_um: float | None


def hcs_ai_images(
    image_files: Sequence[File], files: Sequence[File], settings: InputSettings
) -> list[StoredImage]:
    """`timepoint0/<name>_t0_C05_s0_w0_z0.tif`, and `t1_C05_s1_w1_z1.tif`, which counts from 1."""
    named = [
        (file, name, well, folder)
        for file in image_files
        if (name := _NAME.fullmatch(file.name))
        and (well := parse_well(name["well"]))
        and (folder := _FOLDER.fullmatch(file.folder))
    ]
    # An acquisition may be saved again as z-stacks and as a montage.
    kinds = {folder["kind"] for *_, folder in named}
    liked = ("_z_stack", None) if settings.z is not None else (None, "_z_stack")
    kind = next((kind for kind in liked if kind in kinds), "_montage")
    first = {axis: int(all(int(name[axis]) for _, name, *_ in named)) for axis in "ts"}
    protocol_of = nearest((file for file in files if file.suffix == ".jdce"), _read_protocol)
    found = []
    for file, name, well, folder in named:
        if folder["kind"] == kind:
            protocol = protocol_of(file.folder) or _Protocol({}, {}, None)
            frame = int(name["t"]) - first["t"]
            image = StoredImage(
                file,
                plate=name["name"] or "",
                well=well,
                field=int(name["s"]) + 1 - first["s"],
                channel=protocol.channels.get(int(name["w"]), f"w{name['w']}"),
                z=int(name["z"] or 0),
                frame=frame,
                hours=protocol.hours.get(int(name["t"])),
                moment=name["t"],
                pixel_size_um=protocol.pixel_size_um,
            )
            found.append((image, folder["plate"]))
    return on_plates(found)


def _read_protocol(file: File) -> _Protocol:
    stack = json.loads(read_bytes(file.path, _MAX_PROTOCOL_BYTES))["ImageStack"]
    protocol = stack["AutoLeadAcquisitionProtocol"]
    names = {w["Index"]: w["EmissionFilter"]["Name"] for w in protocol.get("Wavelengths", ())}
    times = protocol.get("PlateMap", {}).get("TimeSchedule", {}).get("Times", ())
    return _Protocol(
        names if len(set(names.values())) == len(names) else {},
        {frame: time["Ms"] / 3.6e6 for frame, time in enumerate(times)},
        pixel_size_um(protocol.get("ObjectiveCalibration", {}).get("PixelWidth"), "um"),
    )
