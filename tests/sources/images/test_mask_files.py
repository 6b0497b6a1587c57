"""Masks as people save them: beside or below the images, binary, as classes, or as outlines."""

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_array_equal
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from morphoscale.errors import InputError
from morphoscale.sources.experiment import read_experiment
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.settings import TableSettings
from tests.sources.making import A01, culture, labels_of, look, movies_of, remedy, write

MOVIE, LABELS = culture(0)
CELLS = LABELS > 0


def read(images, masks, **settings):
    return read_experiment(
        str(images), str(masks), None, InputSettings(**settings), TableSettings()
    )


def with_masks(tmp_path, masks, **settings):
    return read(write(tmp_path / "m.tif", MOVIE), write(tmp_path / "l.tif", masks), **settings)


def assert_same_cells(found, expected=LABELS):
    for ours, theirs in zip(labels_of(found), expected, strict=True):
        pairs = set(zip(ours.ravel(), theirs.ravel(), strict=True))
        assert_array_equal(ours > 0, theirs > 0)
        assert len(pairs) == len(np.unique(ours)) == len(np.unique(theirs))


@pytest.mark.parametrize(
    "name", ["{}_masks", "{}_cp_masks", "{}-cellpose", "seg_{}", "stardist/{}", "Masks/{}_L"]
)
def test_stacks_of_masks_among_the_images_go_with_their_namesakes(tmp_path, name):
    made = {stem: culture(place) for place, stem in enumerate(["a", "a_b", "pos10"])}
    for stem, (movie, labels) in made.items():
        write(tmp_path / f"{stem}.tif", movie)
        write(tmp_path / f"{name.format(stem)}.tif", labels)
    found = read(tmp_path, tmp_path)
    assert len(found.fields) == 3
    for pixels, key in zip(movies_of(found.source), found.fields, strict=True):
        (labels,) = (labels for movie, labels in made.values() if np.array_equal(movie, pixels))
        assert_array_equal(labels_of(found.masks[key]), labels)


@pytest.mark.parametrize("given", ["cellpose", "."])
def test_a_subfolder_of_masks_is_no_second_plate(tmp_path, given):
    for well, t in np.ndindex(2, 3):
        name = f"VID7_B{well + 2}_1_00d0{t}h00m.tif"
        write(tmp_path / name, culture(well)[0][t])
        write(tmp_path / "cellpose" / name, culture(well)[1][t])
    found = read(tmp_path, tmp_path / given)
    assert found.fields == [("VID7", "B02", 1), ("VID7", "B03", 1)]
    assert_array_equal(labels_of(found.masks["VID7", "B03", 1]), culture(1)[1][:3])
    alone = look(tmp_path)
    assert list(alone.movies) == found.fields
    assert "masks or the like: 6 files: cellpose/" in alone.notes[0]


def test_a_pattern_finds_the_masks_beside_its_images(tmp_path):
    for t in range(4):
        write(tmp_path / f"B2_t{t}.tif", MOVIE[t])
        write(tmp_path / f"B2_t{t}_masks.tif", LABELS[t])
        write(tmp_path / f"B2_t{t}_flows.tif", MOVIE[t])
    found = read(tmp_path, tmp_path, pattern=r"(?P<well>B\d)_t(?P<frame>\d)")
    assert_array_equal(labels_of(found.masks["1", "B02", 1]), LABELS)


def test_one_movie_takes_its_own_mask_and_the_others_are_listed(tmp_path):
    write(tmp_path / "m/pos1_masks.tif", culture(1)[1])
    write(tmp_path / "m/pos2_masks.tif", LABELS)
    found = read(write(tmp_path / "pos2.tif", MOVIE), tmp_path / "m")
    assert_array_equal(labels_of(found.masks[A01]), LABELS)
    assert "Not used as masks: 1 file: pos1_masks.tif." in found.notes


def test_stacks_are_not_paired_in_order_when_their_numbers_disagree(tmp_path):
    for place in (1, 2):
        write(tmp_path / f"in/pos{place}.tif", culture(place)[0])
        write(tmp_path / f"m/pos{place + 1}_masks.tif", culture(place + 1)[1])
    with pytest.raises(InputError, match=r"pos2_masks\.tif would be the mask of .*pos1\.tif"):
        read(tmp_path / "in", tmp_path / "m")


def test_series_are_not_paired_in_order(tmp_path):
    for place, t in np.ndindex(2, 4):
        write(tmp_path / f"in/pos{place}_t{t}.tif", culture(place)[0][t])
        write(tmp_path / f"m/pos{place + 1}_t{t}.tif", culture(place + 1)[1][t])
    with pytest.raises(InputError, match="not every image has one file that is named like it"):
        read(tmp_path / "in", tmp_path / "m")


def test_images_are_never_their_own_masks(tmp_path):
    for t in range(4):
        write(tmp_path / f"t{t}.tif", MOVIE[t])
    with pytest.raises(InputError, match="masks would be the images themselves"):
        read(tmp_path, tmp_path)
    np.save(tmp_path / "t0_seg.npy", {"masks": LABELS[0]})
    with pytest.raises(InputError, match=r"themselves.*t0_seg\.npy, which are pickles.*save_tif"):
        read(tmp_path, tmp_path)
    for t in range(4):
        write(tmp_path / f"t{t}_cp_masks.tif", LABELS[t])
    assert_array_equal(labels_of(read(tmp_path, tmp_path).masks[A01]), LABELS)


def test_masks_saved_as_slices_are_frames(tmp_path):
    masks = write(tmp_path / "l.tif", LABELS, imagej=True, metadata={"axes": "ZYX", "spacing": 1})
    assert_array_equal(labels_of(read(write(tmp_path / "m.tif", MOVIE), masks).masks[A01]), LABELS)


def test_a_mask_word_in_the_name_of_all_frames_does_not_hide_them(tmp_path):
    for t, frame in enumerate(culture(0, 10)[0]):
        write(tmp_path / f"for segmentation/{t}.tif", frame)
    write(tmp_path / "plate.png", MOVIE[0])
    assert len(look(tmp_path).times_h["1"]) == 10


def test_labels_alone_may_stand_for_their_images(tmp_path):
    path = write(tmp_path / "labels.tif", LABELS)
    assert_array_equal(labels_of(read(path, path).masks[A01]), LABELS)


@pytest.mark.parametrize(("cell", "rest"), [(255, 0), (1, 0), (0, 255), (1, 2), (2, 1), (65535, 0)])
def test_the_pieces_of_a_binary_mask_are_cells_whichever_value_they_have(tmp_path, cell, rest):
    found = with_masks(tmp_path, np.where(CELLS, cell, rest).astype("uint16"))
    assert_same_cells(found.masks[A01])
    assert any(f"each connected piece of the value {cell}" in note for note in found.notes)


@pytest.mark.parametrize("white_cells", [True, False])
def test_a_binary_mask_saved_as_jpeg(tmp_path, white_cells):
    for t in range(4):
        write(tmp_path / f"m/{t}.jpg", np.uint8(255 * (CELLS[t] == white_cells)))
    assert_same_cells(read(write(tmp_path / "m.tif", MOVIE), tmp_path / "m").masks[A01])


def test_labels_saved_as_jpeg_are_refused(tmp_path):
    for t in range(4):
        write(tmp_path / f"m/{t}.jpg", np.uint8(LABELS[t] * 30))
    with pytest.raises(InputError, match=r"0\.jpg is compressed with loss"):
        read(write(tmp_path / "m.tif", MOVIE), tmp_path / "m")


def test_three_classes_are_refused_until_the_cells_are_named(tmp_path):
    classes = np.where(CELLS, 3, 1).astype("uint8")
    classes[:, :2, ::4] = 2
    with pytest.raises(InputError, match=r"l\.tif .* values \(1, 2, 3\) are classes") as error:
        with_masks(tmp_path, classes)
    named = with_masks(tmp_path, classes, **remedy(error)).masks[A01]
    kept = with_masks(tmp_path, classes, **remedy(error, 1)).masks[A01]
    assert_same_cells(named)
    assert_array_equal(labels_of(kept), classes)
    assert named[0].stamp != kept[0].stamp
    with pytest.raises(InputError, match=r"cell_values is 7, but .* has only 1, 2, 3"):
        with_masks(tmp_path, classes, cell_values=7)


def test_a_binary_mask_of_clumps_is_refused(tmp_path):
    clumped = CELLS.copy()
    clumped[:, 20:45, 20:60] = True
    with pytest.raises(InputError, match="binary mask in which many cells touch") as error:
        with_masks(tmp_path, clumped.astype("uint8"))
    found = with_masks(tmp_path, clumped.astype("uint8"), **remedy(error))
    assert_array_equal(labels_of(found.masks[A01]) > 0, clumped)


@pytest.mark.parametrize("background", [1, 255])
def test_a_background_that_is_not_zero_is_no_cell(tmp_path, background):
    found = with_masks(tmp_path, np.where(CELLS, LABELS + 1, background))
    assert_array_equal(labels_of(found.masks[A01]), (LABELS + 1) * CELLS)


def test_a_copy_of_the_image_is_no_mask(tmp_path):
    with pytest.raises(InputError, match=r"l\.tif looks like a picture, not a mask"):
        with_masks(tmp_path, MOVIE)


@pytest.mark.parametrize(
    "labels",
    [
        LABELS * 1000,
        np.where(LABELS == 4, 255, 0).astype("uint8"),
        np.where(np.indices(LABELS.shape)[2] % 24, LABELS, 0),
        np.broadcast_to(
            np.kron(1 + np.arange(24).reshape(4, 6), np.ones((16, 16), int)), (4, 64, 96)
        ),
    ],
    ids=["sparse numbers", "one cell", "some cells in two pieces", "a sheet with no background"],
)
def test_sound_labels_are_kept_as_they_are(tmp_path, labels):
    assert_array_equal(labels_of(with_masks(tmp_path, labels).masks[A01]), labels)


def box(left, top, right, bottom, **options):
    return ImagejRoi(
        roitype=ROI_TYPE.RECT, left=left, top=top, right=right, bottom=bottom, **options
    )


@pytest.mark.parametrize(
    "at",
    [
        lambda n: {"position": n},
        lambda n: {"t_position": n, "z_position": 1},
        lambda n: {"z_position": n, "t_position": 1},
        lambda n: {"name": f"{n:04}-0010-0020"},
    ],
)
def test_each_outline_is_a_cell_on_the_frame_of_its_position(tmp_path, at):
    rois = [box(5, 5, 25, 15, **at(1)), box(20, 10, 24, 18, **at(1)), box(90, 60, 99, 70, **at(3))]
    rois.append(ImagejRoi(roitype=ROI_TYPE.LINE, x2=5, y2=5, **at(1)))
    roiwrite(tmp_path / "RoiSet.zip", rois, name=list("abcd"))
    found = read(write(tmp_path / "m.tif", MOVIE), tmp_path / "RoiSet.zip")
    expected = np.zeros_like(LABELS)
    expected[0, 5:15, 5:25], expected[0, 10:18, 20:24], expected[2, 60:, 90:] = 1, 2, 1
    assert_array_equal(labels_of(found.masks[A01]), expected)
    assert "RoiSet.zip has no outlines, and so no cells, on 2 frames." in found.notes
    assert "Left out of RoiSet.zip: 1 ROI with no area." in found.notes


def test_each_frame_may_have_a_roi_set_of_its_own(tmp_path):
    for t in range(4):
        write(tmp_path / f"t{t}.tif", MOVIE[t])
        diamond = np.array([[20, 10], [32 + 2 * t, 20], [20, 30], [12, 20]])
        oval = ImagejRoi(roitype=ROI_TYPE.OVAL, left=50, top=10, right=70, bottom=40)
        roiwrite(
            tmp_path / f"t{t}_rois.zip", [ImagejRoi.frompoints(diamond), oval], name=["a", "b"]
        )
    labels = labels_of(read(tmp_path, tmp_path).masks[A01])
    assert np.sum(labels == 1, axis=(1, 2)) == pytest.approx([200, 220, 240, 260], rel=0.02)
    assert np.sum(labels[0] == 2) == pytest.approx(np.pi * 10 * 15, rel=0.02)


@pytest.mark.parametrize(("position", "message"), [(0, "no position"), (9, "image 9 of the stack")])
def test_outlines_that_fit_no_frame_are_refused(tmp_path, position, message):
    roiwrite(tmp_path / "r.zip", [box(5, 5, 25, 15, position=position)], name=["a"])
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "m.tif", MOVIE), tmp_path / "r.zip")


def test_a_ctc_export_gives_each_field_its_masks(tmp_path):
    for place, (plate, folder) in enumerate([("V 1", "V_1-0badcafe"), ("V2", "V2")]):
        movie, labels = culture(place)
        for t in range(4):
            write(tmp_path / f"out/plate-{folder}_B02_3_RES/mask{t:03}.tif", labels[t])
            if t != 1:
                write(tmp_path / f"in/{plate}_B2_3_00d0{t}h00m.tif", movie[t])
    found = read(tmp_path / "in", tmp_path / "out")
    for place, key in enumerate(found.fields):
        assert_array_equal(labels_of(found.masks[key]), culture(place)[1][[0, 2, 3]])


@pytest.mark.parametrize("name", ["livecell", "cellapp", "qpi", "cho_dic"])
def test_real_labels_are_kept(data, name):
    folder = data / "microscopes" / name
    found = read(folder / "images", folder / "masks", stills=True)
    assert_array_equal(labels_of(found.masks[A01])[0], PIL.Image.open(folder / "masks/000.png"))
