"""Nikon ND2 files, through the `nd2` package."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import nd2
import numpy as np

from morphoscale.arrays import Image
from morphoscale.design.wells import parse_well
from morphoscale.sources.files import File, open_file
from morphoscale.sources.images.stored_image import (
    Read,
    StoredImage,
    channel_names,
    check_axes,
    pixel_size_um,
)


def describe(file: File) -> list[StoredImage]:
    with open_file(file.path) as stream, nd2.ND2File(stream) as source:
        sizes = dict(source.sizes)
        check_axes(file.path, sizes, "PTCZYXS")
        channels = source.metadata.channels or []
        names = channel_names([channel.channel.name for channel in channels], sizes.get("C", 1))
        calibrated = channels and channels[0].volume.axesCalibrated[0]
        base = StoredImage(
            file,
            shape=(sizes["Y"], sizes["X"]),
            dtype=source.dtype.name,
            is_rgb=source.is_rgb,
            pixel_size_um=pixel_size_um(source.voxel_size().x, "um") if calibrated else None,
        )
        wells = _wells(source)
        images = []
        for number, index in enumerate(source.loop_indices[: source.attributes.sequenceCount]):
            position, z = index.get("P", 0), index.get("Z", 0)
            image = base._replace(
                well=wells.get(position, ""),
                field=f"#{position + 1}",
                frame=index.get("T", 0),
                z=z,
                hours=None if position or z else _hours(source, number),
            )
            images += [image._replace(channel=name, at=(number, c)) for c, name in enumerate(names)]
    return images


@contextmanager
def open_reader(path: str) -> Iterator[Read]:
    with open_file(path) as stream, nd2.ND2File(stream) as source:

        def read(at: tuple[int, ...]) -> Image:
            frame = source.read_frame(at[0])
            # nd2 gives zeros for a frame that it cannot find. The ends of a z-stack may be so dark.
            if "Z" not in source.sizes and not frame.any():
                raise ValueError("it was never written")
            # A copy, since the frame is a view of the open file.
            return np.array(frame[at[1]] if "C" in source.sizes else frame)

        yield read


def _wells(source: nd2.ND2File) -> dict[int, str]:
    """Positions from the well-plate dialogue are named like `B02` or `B02_0001`."""
    names = [
        point.name or ""
        for loop in source.experiment
        if loop.type == "XYPosLoop"
        for point in loop.parameters.points
    ]
    wells = [parse_well(re.split(r"[_#]", name)[0]) for name in names]
    if all(name.upper().startswith("P") for name in names) or None in wells:
        return {}
    return {position: well for position, well in enumerate(wells) if well}


def _hours(source: nd2.ND2File, number: int) -> float | None:
    metadata = source.frame_metadata(number)
    if isinstance(metadata, dict):  # the oldest files
        return None
    return float(metadata.channels[0].time.relativeTimeMs) / 3.6e6
