"""Input behind an fsspec URL. A whole run on an S3 server is among the store's tests."""

import fsspec
import pytest

from morphoscale.errors import InputError
from morphoscale.sources.plate_maps.read import read_plate_map
from tests.sources.making import A01, look, seen, stack, write, write_all, write_zarr


@pytest.fixture
def remote(tmp_path):
    write_all(tmp_path / "a [1] é", {"t1.tif": 1, "t2.png": 2})
    write(tmp_path / "m.tif", stack([1, 2]))
    write_zarr(tmp_path / "m.zarr", stack([1, 2]))
    (tmp_path / "map.csv").write_text("well,condition\nA1,x")
    memory = fsspec.filesystem("memory")
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        memory.pipe_file(f"/lab/{path.relative_to(tmp_path).as_posix()}", path.read_bytes())
    yield "memory://lab"
    memory.rm("/lab", recursive=True)


def test_frames_stacks_zarr_and_maps(remote):
    for name in ("a [1] é/", "m.tif", "m.zarr"):
        assert seen(look(f"{remote}/{name}")) == {A01: {0: 1, 1: 2}}
    assert read_plate_map(f"{remote}/map.csv")["condition"].tolist() == ["x"]


def test_a_missing_prefix_and_an_unknown_protocol_are_named(remote):
    with pytest.raises(InputError, match="memory://lab/nowhere does not exist"):
        look(f"{remote}/nowhere")
    with pytest.raises(InputError, match="s4://lab cannot be opened"):
        look("s4://lab")
