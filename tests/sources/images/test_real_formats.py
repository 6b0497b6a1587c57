"""Files from real instruments, against whole-file readers."""

import czifile
import nd2
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from morphoscale.errors import InputError
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.sources.images.vendors import leica
from tests.sources.making import look


def movie_of(inventory, field=0):
    planes = list(inventory.movies.values())[field].planes[inventory.channel]
    with PlaneReader() as reader:
        return np.stack([reader.image(plane) for plane in planes.values()])


def test_nd2(data):
    path = data / "formats/nd2/cluster.nd2"
    inventory = look(path, channel="FM 4-64/2% CHAPS", z="max")
    assert_array_equal(movie_of(inventory), nd2.imread(path)[:, :, 1].max(axis=1))
    assert inventory.pixel_size_um == pytest.approx(0.1678, abs=1e-4)
    assert inventory.interval_min == pytest.approx(10.64 / 60, rel=0.01)


def test_czi_time_lapse(data):
    path = data / "formats/czi/CellDivision_T3_Z5_CH2_X240_Y170.czi"
    inventory = look(path, channel="LED470", z=3)
    assert_array_equal(movie_of(inventory), czifile.imread(str(path)).squeeze()[:, 1, 2])
    assert inventory.interval_min == pytest.approx(1, rel=0.01)


def test_czi_scenes_are_wells_and_mosaic_tiles_are_fields(data):
    wells = look(data / "formats/czi/WellD6-7_S2.czi")
    assert [key.well for key in wells.movies] == ["D06", "D07"]
    assert movie_of(wells, 1).shape == (1, 440, 544)
    mosaic = data / "formats/czi/S3_1Pos_2Mosaic_T2_Z3_CH2_sm.czi"
    assert len(look(mosaic, channel="DAPI", z=1).movies) == 28
    assert len(look(mosaic, channel="DAPI", z=1, scene=2).movies) == 1


def test_lif_planes_equal_those_that_imagej_exported(data):
    folder = data / "formats/lif/xz-example"
    with leica.open_reader(str(folder / "xz-example.lif")) as read:
        assert_array_equal(
            read((0, 0, 8, 1, 0)), tifffile.imread(folder / "expected-outputs/c1t8.tif")
        )


@pytest.mark.parametrize(
    ("name", "settings", "size", "interval"),
    [
        ("imagej/xyt_8bit_polyp.tif", {}, None, None),
        ("imagej/xyt_calibrated_16bit__golgi_bfa_sum_projection.tif", {}, 0.351435, 0.997667),
        ("imagej/xyc_16bit__embryo_transmission_fluorescence.tif", {"channel": "1"}, 0.39, None),
        ("ome_tiff/FOV7_HV110_P0500510000.ome.tiff", {}, None, None),
    ],
)
def test_tiff(data, name, settings, size, interval):
    inventory, whole = (
        look(data / "formats" / name, **settings),
        tifffile.imread(data / "formats" / name),
    )
    assert_array_equal(movie_of(inventory).squeeze(), whole[0] if settings else whole)
    assert (inventory.pixel_size_um, inventory.interval_min) == (size, interval)


def test_a_plate_written_by_fractal(data):
    inventory = look(data / "formats/ome_zarr/plate_ones.zarr", channel="some-label-2", z=2)
    assert list(inventory.movies) == [("1", "B03", 1)]
    assert (movie_of(inventory).min(), inventory.pixel_size_um) == (1, 0.1625)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lif/misc/LeicaLASX_wavelength-sweep_example.lif", "not a 2-D movie: its axes are λ 20"),
        ("lif/xz-example/xz-example.lif", "not a 2-D movie: its axes are T 20, C 2, Z 128, X 128"),
        ("ome_tiff/9I5TT808.companion.ome", "pixels are not there: .*9I5TT808_F00000010.tif"),
        ("ome_zarr/v05_image_tcyx.zarr", "pixels are not there"),
        ("ilastik/2d_cells_apoptotic_1channel.h5", "not in a format that can be read"),
        ("ilastik/2d_cells_apoptotic_1channel-data_Probabilities.tif", "--channel one of: 1, 2"),
    ],
)
def test_what_is_not_a_movie_is_refused_with_the_reason(data, name, message):
    with pytest.raises(InputError, match=message):
        look(data / "formats" / name)
