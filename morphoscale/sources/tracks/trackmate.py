"""TrackMate's XML, as a table of tracked cells in pixels."""

import io
from collections import Counter
from xml.etree.ElementTree import Element, ParseError, parse

import pandas as pd

from morphoscale.errors import InputError
from morphoscale.sources.images.stored_image import minutes, pixel_size_um
from morphoscale.sources.tracks.columns import Loaded, choose_features, read_unpacked, unused_note
from morphoscale.sources.tracks.settings import TableSettings
from morphoscale.wording import counted

_PLACE = ("ID", "name", "FRAME", "POSITION_X", "POSITION_Y", "POSITION_T", "VISIBILITY")


def load_trackmate(path: str, settings: TableSettings) -> Loaded:
    """The spots that passed TrackMate's filters. One in no track is a track of its own."""
    try:
        root = parse(io.BytesIO(read_unpacked(path))).getroot()
        model = root.find("Model")
        if root.tag != "TrackMate" or model is None:
            raise InputError(
                f"{path} is not a TrackMate session: its root is <{root.tag}>, with no <Model>. "
                "Give the file that TrackMate's Save button writes."
            )
        image = root.find("Settings/ImageData")
        return _load(path, model, {} if image is None else image.attrib, settings)
    except (ParseError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not valid TrackMate XML ({error!r}).") from None


def _load(path: str, model: Element, image: dict[str, str], settings: TableSettings) -> Loaded:
    spots = {s.attrib["ID"]: s.attrib for s in model.iterfind("AllSpots/SpotsInFrame/Spot")}
    frames = {name: int(float(spot["FRAME"])) for name, spot in spots.items()}
    lineage, parents, notes = _read_tracks(model, frames)
    shown = {track.attrib["TRACK_ID"] for track in model.iterfind("FilteredTracks/TrackID")}
    kept = [
        name
        for name in sorted(spots, key=frames.__getitem__)
        if (lineage[name] in shown if name in lineage else spots[name].get("VISIBILITY") != "0")
    ]
    if len(kept) < len(spots):
        notes.append(
            f"Left out {counted(len(spots) - len(kept), 'spot')} that TrackMate's filters hide."
        )
    # TrackMate's track is a whole lineage. Here a track ends where it divides.
    children = Counter(parents.values())
    track: dict[str, str] = {}
    mother: dict[str, str] = {}
    for name in kept:
        before = parents.get(name, "")
        track[name] = track[before] if children[before] == 1 else f"spot {name}"
        mother.setdefault(track[name], track.get(before, ""))
    table = pd.DataFrame([spots[name] for name in kept], dtype=str)
    if table.empty:
        raise InputError(f"{path} has no spots.")
    width, height = (float(image.get(name, 1)) for name in ("pixelwidth", "pixelheight"))
    cells = pd.DataFrame(
        {
            "track": [track[name] for name in kept],
            "parent": [mother[track[name]] for name in kept],
            "source_track": [lineage.get(name, f"spot {name}") for name in kept],
            "frame": [frames[name] for name in kept],
            "x": table["POSITION_X"].astype(float) / width,
            "y": table["POSITION_Y"].astype(float) / height,
        }
    )
    names = list(table.columns)
    features = choose_features(path, names, settings.features)
    unused = [n for at, n in enumerate(names) if n not in _PLACE and at not in features.values()]
    if "POSITION_Z" in table and table["POSITION_Z"].nunique() > 1:
        notes.append("The spots have depths. Only their x and y are used.")
    return Loaded(
        cells,
        pd.DataFrame({n: table[names[at]].fillna("") for n, at in features.items()}, table.index),
        lambda index: f"{path}, spot {kept[index]}",
        notes + unused_note(unused),
        pixel_size_um=pixel_size_um(width, model.get("spatialunits")),
        interval_min=minutes(float(image.get("timeinterval", 0)), model.get("timeunits")) or None,
    )


def _read_tracks(
    model: Element, frames: dict[str, int]
) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """Each spot's TrackMate track, and its parent spot. Of several, the latest is the parent."""
    lineage, links = {}, []
    for track in model.iterfind("AllTracks/Track"):
        for edge in track.iterfind("Edge"):
            ends = (edge.attrib["SPOT_SOURCE_ID"], edge.attrib["SPOT_TARGET_ID"])
            before, after = sorted(ends, key=frames.__getitem__)
            lineage[before] = lineage[after] = track.attrib["TRACK_ID"]
            if frames[before] < frames[after]:
                links.append((frames[before], before, after))
    parents = {after: before for _, before, after in sorted(links)}
    merges = len(links) - len(parents)
    note = f"A cell has one parent, so {counted(merges, 'merging link')} became a track's end."
    return lineage, parents, [note] if merges else []
