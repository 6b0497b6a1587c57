"""Each correction, made with mouse and keys: what is drawn, what is stored, undone, restarted."""

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import ndimage

import morphoscale as ms
from morphoscale.corrections import Add, Delete, Region
from morphoscale.keys import FieldKey

KEY, FRAME = FieldKey("1", "A02", 1), 3


class Editor:
    """A user at a movie, on a copy of the run."""

    def __init__(self, folder, serve, look):
        self.folder, self.serve, self.look, self.page = folder, serve, look, look.page
        self.key = next(key for key in ms.open(folder).fields if key.well == KEY.well)

    def open(self, **place):
        """On a new server, with the tools out."""
        usual = {"well": KEY.well, "frame": FRAME, "colour": "track", "tails": 0}
        self.look.open(self.serve(self.folder), "movie", **usual | place)
        self.press("e")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.look.settle()

    def click(self, *points):
        for point in points:
            self.page.mouse.click(*self.point(*point))
            self.look.settle()

    def drag(self, first, *others):
        self.page.mouse.move(*self.point(*first))
        self.page.mouse.down()
        for point in others:
            self.page.mouse.move(*self.point(*point))
        self.page.mouse.up()
        self.look.settle()

    def button(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()
        self.look.settle()

    def is_drawn(self, y, x):
        """Whether anything in colour lies just beside a point of the grey image."""
        read = """(canvas, [x, y]) => {
            const { left, top } = canvas.getBoundingClientRect();
            const part = new OffscreenCanvas(9, 9).getContext("2d");
            part.drawImage(canvas, Math.round(left + 4 - x), Math.round(top + 4 - y));
            return [...part.getImageData(0, 0, 9, 9).data];
        }"""
        pixels = np.reshape(self.look.canvas().evaluate(read, self.point(y, x)), (-1, 4))
        return bool(np.ptp(pixels[:, :3], axis=1).max() > 40)

    def point(self, y, x):
        return [float(side) for side in self.look.point(y, x)]

    def undo_listed(self):
        """All at once, as quick clicks would."""
        self.page.locator(".corrections button").evaluate_all("all => all.map((b) => b.click())")
        self.look.settle()

    @property
    def said(self):
        return self.page.get_by_role("status").inner_text()

    @property
    def kinds(self):
        return [each.kind for each in ms.open(self.folder).corrections.list()]

    def labels(self, frame=FRAME):
        return ms.open(self.folder).labels(KEY.well)[frame].compute()

    def cells(self):
        return ms.open(self.folder).field_cells(self.key).set_index(["frame", "label"])

    def clear_cells(self):
        """The labels in `FRAME` of cells that are followed all through, clear of the edge."""
        cells = self.cells()
        whole = cells.groupby("track_id")["on_edge"].transform(lambda edge: (~edge).sum() == 8)
        return cells[whole].loc[FRAME].index.tolist()

    def centre(self, label, frame=FRAME):
        return deepest(ndimage.distance_transform_edt(self.labels(frame) == label))


@pytest.fixture
def editor(run_copy, serve, look):
    return Editor(run_copy, serve, look)


def rim(labels, label):
    """The point of a mask's outline that is farthest from other masks, and from its own middle."""
    depth = ndimage.distance_transform_edt(labels == label)
    others = ~np.isin(labels, (0, label)) | (depth == depth.max())
    return deepest(ndimage.distance_transform_edt(~others) * (depth == 1))


def deepest(depth):
    return np.unravel_index(depth.argmax(), depth.shape)


def bare_ground(labels):
    return deepest(ndimage.distance_transform_edt(np.pad(labels == 0, 1))[1:-1, 1:-1])


def square(y, x, half):
    return [(y - half, x - half), (y - half, x + half), (y + half, x + half), (y + half, x - half)]


def test_masks_are_deleted_drawn_split_merged_and_redrawn(editor):
    before, (gone, shrunk, *_) = editor.labels(), editor.clear_cells()
    y, x = bare_ground(before)
    editor.open()
    untouched = editor.look.pixels()
    assert editor.is_drawn(*rim(before, gone))

    editor.click(editor.centre(gone))
    editor.press("d")
    editor.click(editor.centre(gone))
    assert editor.said.startswith("Delete the mask")
    assert not editor.is_drawn(*rim(before, gone))
    assert np.array_equal(editor.labels(), before * (before != gone))

    editor.press("a")
    editor.drag(*square(y, x, 10))
    drawn = editor.labels()
    assert editor.is_drawn(y, x - 10)
    assert np.sum(drawn == drawn[y, x]) == pytest.approx(21 * 21, rel=0.1)

    editor.press("s")
    assert not editor.is_drawn(y, x)
    editor.click((y - 14, x), (y + 14, x))
    assert editor.is_drawn(y, x)
    assert len({0, *editor.labels()[y, [x - 5, x + 5]]}) == 3

    editor.press("m")
    editor.click((y, x - 5), (y, x + 5))
    assert not editor.is_drawn(y, x)
    assert np.array_equal(editor.labels() == editor.labels()[y, x], drawn == drawn[y, x])

    editor.press("o")
    corners = square(*editor.centre(shrunk), 4)
    editor.click(editor.centre(shrunk), *corners, corners[0])
    assert not editor.is_drawn(*rim(before, shrunk))
    assert np.sum(editor.labels() == shrunk) == pytest.approx(9 * 9, rel=0.25)
    assert editor.kinds == ["delete", "add", "split", "merge", "add"]

    corrected = editor.look.pixels()
    editor.open()
    assert np.array_equal(editor.look.pixels(), corrected)
    editor.press("u")
    assert "Nothing to undo" in editor.said
    editor.undo_listed()
    assert editor.kinds == []
    assert np.array_equal(editor.labels(), before)
    assert np.array_equal(editor.look.pixels(), untouched)


def test_links_divisions_and_deaths(editor):
    before, (one, other, dying, *_) = editor.cells(), editor.clear_cells()
    parent = before.loc[(FRAME, one), "parent_label"]
    mother = editor.centre(parent, FRAME - 1)
    editor.open(tails=8)
    untouched = editor.look.pixels()

    def parents():
        return editor.cells().loc[FRAME].loc[[one, other], "parent_label"].tolist()

    editor.press("b")
    editor.click(editor.centre(one))
    assert parents()[0] == 0
    assert not np.array_equal(editor.look.pixels(), untouched)

    editor.press("l", "ArrowLeft")
    editor.click(mother, editor.centre(one))
    assert parents()[0] == parent
    assert np.array_equal(editor.look.pixels(), untouched)

    halfway = np.add(mother, editor.centre(other)) / 2
    editor.press("v", "ArrowLeft")
    editor.click(mother, editor.centre(one), editor.centre(other))
    assert parents() == [parent, parent]
    assert editor.is_drawn(*halfway)

    editor.press("k")
    editor.click(editor.centre(dying))
    track = editor.cells().query(f"track_id == {editor.cells().loc[(FRAME, dying), 'track_id']}")
    assert track["dead"].tolist() == [frame >= FRAME for frame in range(8)]

    editor.open(tails=8, cell=f"{FRAME}-{dying}")
    assert editor.is_drawn(*halfway)
    expect(editor.page.get_by_text("Now: dead")).to_be_visible()
    editor.press("i")
    editor.click(editor.centre(dying))
    assert not editor.cells().loc[(FRAME, dying), "dead"]
    expect(editor.page.get_by_text("Now: dead")).to_be_hidden()
    editor.press("Control+z")
    assert editor.kinds == ["unlink", "link", "divide", "death"]
    editor.undo_listed()
    links = ["parent_frame", "parent_label", "dead"]
    assert editor.cells()[links].equals(before[links])
    assert not editor.is_drawn(*halfway)


def test_approvals_exclusions_and_names(editor):
    page, (y, x) = editor.page, bare_ground(editor.labels())
    editor.open()
    editor.press("r")
    editor.drag((y, x), (y + 5, x + 5), (y + 9, x + 9))
    assert editor.is_drawn(y, x)
    editor.press("ArrowRight", "f")
    assert editor.said == "Approve the masks in frame 4."
    expect(page.locator(".behind")).to_be_hidden()
    page.get_by_label("Why").press_sequentially("a bubble")
    for name in ("Frame", "Field", "Well"):
        editor.button(name)
    expect(page.locator(".behind")).to_be_visible()
    stored = [each.edit for each in ms.open(editor.folder).corrections.list()]
    assert stored[0].box == pytest.approx((y, x, y + 10, x + 10), abs=1)
    assert (stored[1].frame, stored[1].box) == (4, None)
    excluded = [(edit.field, edit.frame, edit.reason) for edit in stored[2:]]
    assert excluded == [(1, 4, "a bubble"), (1, None, ""), (None, None, "")]

    page.get_by_role("link", name="Corrections", exact=True).click()
    page.get_by_label("Name of state 2").fill("<b>round")
    page.get_by_label("Name of state 2").press("Enter")
    editor.look.settle()
    editor.open(colour="state")
    assert editor.is_drawn(y, x)
    expect(page.locator(".legend")).to_contain_text("<b>round")
    assert ms.open(editor.folder).corrections.state_names() == {2: "<b>round"}
    page.get_by_role("link", name="Corrections", exact=True).click()
    expect(page.locator(".corrections li")).to_have_count(6)
    editor.undo_listed()
    assert editor.kinds == []
    expect(page.get_by_label("Name of state 2")).not_to_have_value("<b>round")


def test_slips_are_explained_and_what_no_longer_applies_is_listed(editor):
    labels, (label, *_) = editor.labels(), editor.clear_cells()
    (y, x), bare = editor.centre(label), bare_ground(labels)
    editor.open()
    editor.press("d")
    editor.click(bare)
    assert editor.said == "There is no mask there."
    editor.press("s")
    editor.click((y, x - 2), (y, x + 2))
    assert editor.said == "The line does not cut the mask in two."
    editor.press("m")
    editor.click((y, x), (y, x))
    assert "merged with itself" in editor.said
    editor.click((y, x))
    editor.press("Escape", "Escape")
    editor.click((y, x))
    assert editor.look.place()["cell"] == f"{FRAME}-{label}"
    assert editor.kinds == []

    corrections, where = ms.open(editor.folder).corrections, {"well": KEY.well, "frame": FRAME}
    drawn = corrections.add(Add(polygon=square(*bare, 5), **where), update=False)
    new = corrections.labels(editor.key, FRAME)[bare]
    corrections.add(Delete(label=new, **where), update=False)
    corrections.undo(drawn.id, update=False)
    editor.page.get_by_role("link", name="Corrections", exact=True).click()
    expect(editor.page.locator(".corrections li")).to_contain_text("No longer applies. There is no")


def test_the_likeliest_mistake_comes_first_and_is_not_asked_twice(editor, awkward):
    cells, page, run = editor.cells(), editor.page, ms.open(editor.folder)
    planted = editor.clear_cells()[:2]
    own = cells[cells["track_id"].isin(cells.loc[FRAME].loc[planted, "track_id"])]
    for frame, small in own.loc[[FRAME - 1, FRAME + 1]].index:
        depth = ndimage.distance_transform_edt(editor.labels(frame) == small)
        core = Region.of(depth > np.quantile(depth[depth > 0], 0.58))
        edit = Add(well=KEY.well, frame=frame, region=core, replaces=small)
        run.corrections.add(edit, update=False)
    run.corrections.update(editor.key)
    editor.look.open(editor.serve(editor.folder), "review", kind="all")
    page.locator(".doubts a").first.click()
    editor.look.settle()
    first = editor.look.place()
    frame, label = map(int, first["cell"].split("-"))
    assert (first["well"], frame, label in planted) == (KEY.well, FRAME, True)
    expect(page.get_by_label("Doubt")).to_contain_text("Its size jumps")
    assert awkward not in page.locator("body").inner_text() + page.title()
    editor.press("n")
    assert {first["cell"], editor.look.place()["cell"]} == {f"{FRAME}-{each}" for each in planted}
    editor.press("p", "y")
    taught = {each.frame: each for each in run.corrections.training_frames()}[FRAME]
    [vouched] = taught.vouched
    assert np.array_equal(taught.labels == vouched, editor.labels() == label)
    editor.press("p")
    assert editor.said == "There is no earlier doubt left."
    doubts = editor.serve(editor.folder).get("api/edit/doubts")["doubts"]
    assert (KEY.well, FRAME, label, "mask") not in [
        (each["well"], each["frame"], each["label"], each["kind"]) for each in doubts
    ]
