"""OME-TIFF: the XML says which page of which file each plane is, and in which well."""

import posixpath
from collections.abc import Iterator
from functools import cache
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from morphoscale.design.wells import join_well
from morphoscale.sources.files import File, read_bytes, stamp_of
from morphoscale.sources.images.stored_image import (
    StoredImage,
    channel_names,
    check_axes,
    minutes,
    pixel_size_um,
)

MAX_XML_BYTES = 2**30
_DTYPES = {"float": "float32", "double": "float64", "bit": "bool"}


def ome_images(file: File, xml: str | bytes) -> list[StoredImage]:
    """The planes that an OME-XML block describes, in `file` or in the files beside it."""

    @cache
    def beside(name: str) -> File:
        path = posixpath.join(posixpath.dirname(file.path), name)
        return File(path, posixpath.join(file.folder, name), stamp_of(path) or "")

    root = fromstring(xml)
    if (link := root.find("{*}BinaryOnly")) is not None:
        master = beside(link.attrib["MetadataFile"])
        if master.suffix != ".ome" or not master.stamp:
            return []
        root = fromstring(read_bytes(master.path, MAX_XML_BYTES))
    places = dict(_places(root))
    # A renamed file still holds its old name, so it is known by its UUID.
    own_id = root.get("UUID")
    images = []
    for scene, element in enumerate(root.iterfind("{*}Image"), 1):
        plate, well, field = places.get(element.get("ID", ""), ("", "", ""))
        for pixels in element.iterfind("{*}Pixels"):
            for image, link in _planes(file, pixels):
                name = None if link is None or link.text == own_id else link.get("FileName")
                holder = beside(name) if name else file
                images.append(
                    image._replace(file=holder, plate=plate, well=well, field=field or f"#{scene}")
                )
    return images


def _places(root: Element) -> Iterator[tuple[str, tuple[str, str, int | str]]]:
    for number, plate in enumerate(root.iterfind("{*}Plate"), 1):
        for well in plate.iterfind("{*}Well"):
            name = join_well(*(str(int(well.attrib[axis]) + 1) for axis in ("Row", "Column")))
            for field, element in enumerate(well.iterfind("{*}WellSample/{*}ImageRef"), 1):
                yield element.attrib["ID"], (plate.get("Name") or str(number), name or "", field)


def _planes(file: File, pixels: Element) -> Iterator[tuple[StoredImage, Element | None]]:
    channels = pixels.findall("{*}Channel")
    samples = int(channels[0].get("SamplesPerPixel", 1)) if channels else 1
    size = {axis: int(pixels.attrib[f"Size{axis}"]) for axis in "TCZYX"}
    size["C"] = max(1, size["C"] // samples)
    order = pixels.attrib["DimensionOrder"][:1:-1]
    sizes = [size[axis] for axis in order]
    check_axes(file.path, size, "TCZYX")
    names = channel_names([channel.get("Name", "") for channel in channels], size["C"])
    taken = {
        tuple(int(plane.attrib[f"The{axis}"]) for axis in order): _minutes(plane, "DeltaT")
        for plane in pixels.iterfind("{*}Plane")
    }
    base = StoredImage(
        file,
        shape=(size["Y"], size["X"]),
        dtype=_DTYPES.get(pixels.attrib["Type"], pixels.attrib["Type"]),
        samples=samples,
        is_rgb=samples > 2,
        interval_min=_minutes(pixels, "TimeIncrement") or None,
        pixel_size_um=pixel_size_um(
            float(pixels.get("PhysicalSizeX", 0)), pixels.get("PhysicalSizeXUnit", "um")
        ),
    )
    indices = list(np.ndindex(*sizes))
    for data in pixels.iterfind("{*}TiffData"):
        start = int(np.ravel_multi_index([int(data.get(f"First{a}", 0)) for a in order], sizes))
        count = int(data.get("PlaneCount", 1 if "IFD" in data.attrib else len(indices)))
        for page, index in enumerate(indices[start : start + count], int(data.get("IFD", 0))):
            at, time = dict(zip(order, index, strict=True)), taken.get(index)
            hours = None if time is None else time / 60
            image = base._replace(
                at=(page,), frame=at["T"], z=at["Z"], channel=names[at["C"]], hours=hours
            )
            yield image, data.find("{*}UUID")


def _minutes(element: Element, name: str) -> float | None:
    if name not in element.attrib:
        return None
    return minutes(float(element.attrib[name]), element.get(f"{name}Unit", "s"))
