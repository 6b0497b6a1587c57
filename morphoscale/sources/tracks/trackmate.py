"""TrackMate's sessions, and the table of edges that it exports beside that of spots."""

import posixpath
import re
from dataclasses import replace
from xml.etree.ElementTree import Element, ParseError, parse

import numpy as np
import pandas as pd

from morphoscale.errors import InputError
from morphoscale.sources.files import entries
from morphoscale.sources.images.stored_image import minutes, pixel_size_um
from morphoscale.sources.sheets import header_key
from morphoscale.sources.tracks.formats import open_text, open_unpacked
from morphoscale.sources.tracks.table import Table, as_text, table_of
from morphoscale.wording import counted

_ENDS = ("SPOT_SOURCE_ID", "SPOT_TARGET_ID")
_SPOTS = re.compile(r"(?i)(all[ _]?)?spots?")
_EDGES = re.compile(r"(?i)edges?|links?")


def is_session(path: str) -> bool:
    with open_unpacked(path) as stream:
        return b"<TrackMate" in stream.read(1024)


def open_session(path: str) -> Table:
    """The spots that passed TrackMate's filters."""
    try:
        with open_unpacked(path) as stream:
            root = parse(stream).getroot()
        model, image = root.find("Model"), root.find("Settings/ImageData")
        if root.tag != "TrackMate" or model is None:
            raise InputError(
                f"{path} is not a TrackMate session: its root is <{root.tag}>, with no <Model>. "
                "Give the file that TrackMate's Save button writes."
            )
        return _session(path, model, {} if image is None else image.attrib)
    except (ParseError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not valid TrackMate XML ({error!r}).") from None


def _session(path: str, model: Element, image: dict[str, str]) -> Table:
    spots = pd.DataFrame(
        [s.attrib for s in model.iterfind("AllSpots/SpotsInFrame/Spot")], dtype=str
    )
    if spots.empty:
        raise InputError(f"{path} has no spots.")
    links = [
        (track.attrib["TRACK_ID"], *(edge.attrib[end] for end in _ENDS))
        for track in model.iterfind("AllTracks/Track")
        for edge in track.iterfind("Edge")
    ]
    track = spots["ID"].map({spot: lineage for lineage, *ends in links for spot in ends})
    shown = {track.attrib["TRACK_ID"] for track in model.iterfind("FilteredTracks/TrackID")}
    kept = track.isin(shown) | (track.isna() & (spots.get("VISIBILITY", "1") != "0"))
    width, height = (float(image.get(name, 1)) for name in ("pixelwidth", "pixelheight"))
    cells = spots.drop(columns=["name", "POSITION_T", "VISIBILITY"], errors="ignore").assign(
        TRACK_ID=track.astype(object).fillna("spot " + spots["ID"]),
        POSITION_X=spots["POSITION_X"].astype(float) / width,
        POSITION_Y=spots["POSITION_Y"].astype(float) / height,
    )
    if "AREA" in cells:
        cells.insert(0, "area_px", cells["AREA"].astype(float) / (width * height))
    note = f"Left out {counted(int((~kept).sum()), 'spot')} that TrackMate's filters hide."
    return replace(
        table_of(path, cells.set_axis(spots["ID"].astype(int))[kept.to_numpy()]),
        notes=[] if kept.all() else [note],
        row_noun="spot",
        edges=np.array([ends for _, *ends in links], float).reshape(-1, 2),
        pixel_size_um=pixel_size_um(width, model.get("spatialunits")),
        interval_min=minutes(float(image.get("timeinterval", 0)), model.get("timeunits")) or None,
    )


def edges_beside(spots: Table) -> str | None:
    """The file that is named as these spots are, with edges in place of spots."""
    if not {"id", "trackid"} <= set(map(header_key, spots.names)):
        return None
    folder, name = posixpath.split(spots.path)
    wanted = header_key(_SPOTS.sub("", name))
    beside = (entry.name for entry in entries(folder) if _EDGES.search(entry.name))
    alike = (other for other in beside if header_key(_EDGES.sub("", other)) == wanted)
    return next((f"{folder}/{other}" for other in alike if other != name), None)


def with_edges(spots: Table, path: str) -> Table:
    """The spots, linked by these edges if they are from the same run of the tracker."""
    table = open_text(path, lambda cells: len(set(_ENDS) & set(cells)))
    if not set(_ENDS) <= set(table.names):
        raise InputError(f"{path} is named as the edges of {spots.path}, but has no {_ENDS[0]}.")
    edges = _numbers(table, _ENDS).dropna().to_numpy()
    track = _numbers(spots, ("ID", "TRACK_ID")).dropna().groupby("ID")["TRACK_ID"].first()
    ends = track.reindex(edges.ravel()).to_numpy().reshape(-1, 2)
    present = ends[~np.isnan(ends).any(axis=1)]
    # A user may remove spots, but those that remain in a track must be joined within it.
    if (present[:, 0] != present[:, 1]).any() or len(present) < (len(track) - track.nunique()) / 2:
        raise InputError(
            f"{path} does not join the spots of {spots.path} into their tracks. Export both "
            "again from one session, or move the edges away."
        )
    note = "Links come from TrackMate's edges, beside its spots."
    return replace(spots, edges=edges, notes=[*spots.notes, note])


def _numbers(table: Table, names: tuple[str, ...]) -> pd.DataFrame:
    keys = list(map(header_key, table.names))
    places = {name: keys.index(header_key(name)) for name in names}
    parts = [
        pd.DataFrame(
            {n: pd.to_numeric(as_text(chunk[at]), errors="coerce") for n, at in places.items()}
        )
        for chunk in table.chunks(set(), set(places.values()))
    ]
    return pd.concat(parts).astype(float)
