import pytest

from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.read import is_track_table, read_tracks
from morphoscale.sources.tracks.settings import TableSettings


@pytest.fixture
def read(tmp_path):
    """Reads a table, or a folder given as {name: content}."""

    def read(content, name="tracks.csv", input=None, **settings):
        files = content if isinstance(content, dict) else {name: content}
        for relative, text in files.items():
            (tmp_path / relative).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / relative).write_bytes(text.encode() if isinstance(text, str) else text)
        path = str(tmp_path / name if name in files else tmp_path)
        assert is_track_table(path)
        return read_tracks(path, TableSettings(**settings), InputSettings(**dict(input or {})))

    return read
