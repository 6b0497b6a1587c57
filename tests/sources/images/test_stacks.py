"""TIFF stacks, OME-TIFF and OME-Zarr."""

import numpy as np
import pytest
import tifffile

from morphoscale.errors import InputError
from morphoscale.sources.images.masks import scan_masks
from morphoscale.sources.settings import InputSettings
from tests.sources.making import (
    A01,
    flat,
    levels,
    look,
    remedy,
    seen,
    stack,
    write,
    write_zarr,
    zarr_group,
)

TZC = 1 + np.arange(12).reshape(2, 3, 2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metadata": None, "compression": "lzw"},
        {"imagej": True, "metadata": {"axes": "TYX"}},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "metadata": {"axes": "TYX"}, "truncate": True, "byteorder": ">"},
        {"ome": True, "metadata": {"axes": "TYX"}},
    ],
)
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_stack_is_one_movie(tmp_path, options, dtype):
    inventory = look(write(tmp_path / "m.tif", stack([300, 400, 500], dtype), **options))
    assert seen(inventory) == {A01: {0: 300, 1: 400, 2: 500}}
    assert inventory.movies[A01].dtype == dtype


@pytest.mark.parametrize("kind", ["imagej", "ome"])
@pytest.mark.parametrize(("z", "first"), [(2, 4), ("max", 6), ("min", 2), ("mean", 4)])
def test_a_z_stack_needs_a_plane_or_a_projection(tmp_path, kind, z, first):
    path = write(tmp_path / "m.tif", stack(TZC), **{kind: True}, metadata={"axes": "TZCYX"})
    with pytest.raises(InputError, match=r"z-stacks of 3 planes.*input\.z=max"):
        look(path, channel="2")
    assert seen(look(path, channel="2", z=z)) == {A01: {0: first, 1: first + 6}}


def test_axes_that_the_file_does_not_name_are_asked_for(tmp_path):
    path = write(tmp_path / "m.tif", stack([[1, 2], [3, 4]]))
    with pytest.raises(InputError, match=r"input\.axes=TC"):
        look(path)
    assert seen(look(path, axes="CT", channel="2")) == {A01: {0: 3, 1: 4}}


def test_time_points_saved_as_channels_get_a_hint(tmp_path):
    path = write(tmp_path / "m.tif", stack([1, 2]), imagej=True)
    with pytest.raises(InputError, match=r"If they are time points, add --set input\.axes=T"):
        look(path)
    assert seen(look(path, axes="T")) == {A01: {0: 1, 1: 2}}


def test_a_header_with_absurdly_many_frames_is_refused(tmp_path):
    description = "ImageJ=1.53\nimages=4000000\nframes=4000000\n"
    with pytest.raises(InputError, match="announces 4,000,000 frames; the limit is 100,000"):
        look(write(tmp_path / "m.tif", 1, description=description, metadata=None))


def test_a_folder_of_stacks_is_fields_of_one_well(tmp_path):
    write(tmp_path / "pos10.tif", stack([3, 4]))
    write(tmp_path / "pos9.tif", stack([1, 2]))
    inventory = look(tmp_path)
    assert seen(inventory) == {A01: {0: 1, 1: 2}, ("1", "A01", 2): {0: 3, 1: 4}}
    assert any("fields of well A01" in note for note in inventory.notes)


def test_numbered_frames_may_hold_channels_and_z(tmp_path):
    for t in (0, 1):
        write(tmp_path / f"t{t}.tif", stack(TZC[t]), imagej=True, metadata={"axes": "ZCYX"})
    assert seen(look(tmp_path, channel="1", z="max")) == {A01: {0: 5, 1: 11}}


def test_pages_of_different_sizes_are_refused(tmp_path):
    with tifffile.TiffWriter(tmp_path / "m.tif") as writer:
        writer.write(flat(1))
        writer.write(flat(1, (7, 8)))
    with pytest.raises(InputError, match=r"mixed frame sizes: page 1 is \(6, 8\) and page 2"):
        look(tmp_path)


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({"resolution": (96, 96), "imagej": True, "metadata": {"unit": "inch"}}, None),
        ({"resolution": (20_000, 20_000), "resolutionunit": "centimeter"}, 0.5),
        ({"resolution": (4, 4), "imagej": True, "metadata": {"unit": "micron"}}, 0.25),
        ({"ome": True, "metadata": {"PhysicalSizeX": 650, "PhysicalSizeXUnit": "nm"}}, 0.65),
    ],
)
def test_a_screen_resolution_is_not_a_pixel_size(tmp_path, options, size):
    assert look(write(tmp_path / "m.tif", 1, **options)).pixel_size_um == size


def test_different_pixel_sizes_are_not_pooled(tmp_path):
    for size in (1, 2):
        metadata = {"axes": "TYX", "PhysicalSizeX": size}
        write(tmp_path / f"{size}.tif", stack([1, 2]), ome=True, metadata=metadata)
    with pytest.raises(InputError, match=r"Different pixel sizes: 1 um in .*1\.tif, but 2 um"):
        look(tmp_path)


def test_ome_tiff_names_channels_and_times(tmp_path):
    metadata = {
        "axes": "TCYX",
        "Channel": {"Name": ["p-ERK", "Phase contrast"]},
        "Plane": {"DeltaT": [5, 6, 905, 906]},
    }
    inventory = look(write(tmp_path / "m.ome.tif", stack([[1, 2], [3, 4]]), metadata=metadata))
    assert seen(inventory) == {A01: {0: 2, 1: 4}}
    assert inventory.times_h == {"1": (0, 0.25)}


def test_an_ome_companion_gives_wells_and_an_absent_file_is_a_hole(tmp_path):
    planes = "".join(
        f'<TiffData FirstT="{t}" IFD="0"><UUID FileName="{name}.tif">urn:uuid:{t}</UUID></TiffData>'
        for t, name in enumerate("zyx")
    )
    (tmp_path / "p.companion.ome").write_text(
        '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Plate Name="P7">'
        '<Well Row="1" Column="2"><WellSample><ImageRef ID="Image:0"/></WellSample></Well></Plate>'
        '<Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint8" SizeX="8" SizeY="6" '
        f'SizeZ="1" SizeC="1" SizeT="3">{planes}</Pixels></Image></OME>'
    )
    write(tmp_path / "z.tif", 1)
    write(tmp_path / "y.tif", 2)
    inventory = look(tmp_path)
    assert seen(inventory) == {("P7", "B03", 1): {0: 1, 1: 2}}
    assert len(inventory.times_h["P7"]) == 3


def write_plate(path, version, well="B/3"):
    zarr_group(path, version, plate={"wells": [{"path": well}]})
    zarr_group(path / well, version, well={"images": [{"path": "0"}, {"path": "1"}]})
    for field in (0, 1):
        pixels = stack([[9, 1 + field], [9, 3 + field]])
        write_zarr(path / well / str(field), pixels, "tcyx", version, ["GFP", "BF"])
    return path


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_an_ome_zarr_plate_or_one_of_its_fields_is_read_in_place(tmp_path, version):
    plate = write_plate(tmp_path / "p [1].zarr", version)
    inventory = look(plate)
    assert seen(inventory) == {("1", "B03", 1): {0: 1, 1: 3}, ("1", "B03", 2): {0: 2, 1: 4}}
    assert (inventory.pixel_size_um, inventory.interval_min) == (0.65, 15)
    assert all(movie.in_place for movie in inventory.movies.values())
    assert seen(look(plate / "B" / "3" / "1")) == {A01: {0: 2, 1: 4}}


def test_each_ome_zarr_plate_in_a_folder_is_its_own(tmp_path):
    write_plate(tmp_path / "a.ome.zarr", "0.5")
    write_plate(tmp_path / "b.ome.zarr", "0.4", well="C/3")
    assert {key[:2] for key in look(tmp_path).movies} == {("a", "B03"), ("b", "C03")}


@pytest.mark.parametrize("shards", [None, (2, 6, 8)])
def test_zarr_stamps_change_with_their_own_chunks(tmp_path, shards):
    array = write_zarr(tmp_path / "m.zarr", stack([1, 2, 3, 4]), shards=shards)
    before = look(tmp_path).movies[A01].planes["image"]
    array[3] = np.random.default_rng(0).integers(0, 255, (6, 8))
    after = look(tmp_path).movies[A01].planes["image"]
    assert (before[0].stamp == after[0].stamp, before[3].stamp == after[3].stamp) == (True, False)


def test_an_unwritten_zarr_frame_is_a_hole_in_images_and_empty_in_labels(tmp_path):
    path = tmp_path / "m.zarr"
    write_zarr(path, stack([1, 0, 3]))
    zarr_group(path / "labels", "0.5", labels=["cells"])
    write_zarr(path / "labels" / "cells", stack([7, 7, 0]))
    inventory = look(path)
    assert levels(inventory.movies[A01].planes["image"]) == {0: 1, 2: 3}
    masks = scan_masks(str(path), inventory, InputSettings())[A01]
    assert list(masks) == [0, 2]
    assert masks[2].name.endswith("labels/cells/0 [2]")


@pytest.mark.parametrize("axes", ["ZYX", "ZCYX"])
def test_slices_with_a_frame_interval_are_time_unless_z_is_asked_for(tmp_path, axes):
    values = [[9, 1], [9, 2], [9, 3]] if "C" in axes else [1, 2, 3]
    metadata = {"axes": axes, "spacing": 1.5, "finterval": 600}
    path = write(tmp_path / "m.tif", stack(values), imagej=True, metadata=metadata)
    channel = "2" if "C" in axes else None
    found = look(path, channel=channel)
    assert (seen(found), found.interval_min) == ({A01: {0: 1, 1: 2, 2: 3}}, 10)
    assert seen(look(path, channel=channel, z="max")) == {A01: {0: 3}}


@pytest.mark.parametrize("kind", ["imagej", "ome", "zarr"])
def test_a_lone_z_stack_is_offered_as_time(tmp_path, kind):
    pixels = stack([[9, 1], [9, 2], [9, 3]])
    if kind == "zarr":
        write_zarr(tmp_path, pixels, "zcyx")
    else:
        write(tmp_path / "m.tif", pixels, **{kind: True}, metadata={"axes": "ZCYX", "spacing": 2})
    with pytest.raises(InputError, match="If the planes are time points") as error:
        look(tmp_path, channel="2")
    offered = [seen(look(tmp_path, channel="2", **remedy(error, n)))[A01] for n in range(3)]
    assert offered == [{0: 2}, {0: 3}, {0: 1, 1: 2, 2: 3}]


def test_one_of_several_zarr_label_images_is_chosen_by_its_path(tmp_path):
    write_zarr(tmp_path, stack([1, 2]))
    zarr_group(tmp_path / "labels", "0.5", labels=["cells", "nuclei"])
    for level, name in enumerate(["cells", "nuclei"], 7):
        write_zarr(tmp_path / "labels" / name, stack([level, level]))
    with pytest.raises(InputError, match="the path of one of them"):
        scan_masks(str(tmp_path), look(tmp_path), InputSettings())
    masks = scan_masks(f"{tmp_path}/labels/nuclei", look(tmp_path), InputSettings())
    assert levels(masks[A01]) == {0: 8, 1: 8}
