from morphoscale.store.location import Location


def test_a_folder_name_is_never_taken_for_a_pattern(tmp_path):
    for name in ("out[12]", "out1", "out*"):
        (Location.of(tmp_path / name) / "file").write_bytes(b"kept")
    Location.of(tmp_path / "out[12]").remove()
    (Location.of(tmp_path / "out*") / "file").remove()
    assert [file.parent.name for file in tmp_path.glob("*/file")] == ["out1"]
