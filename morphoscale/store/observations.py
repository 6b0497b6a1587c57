"""A field's movie as the tracker sees it, with the memo that spares it the frames seen before."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from morphoscale.store.field import FieldStore
from morphoscale.store.memos import read_memo, write_memo
from morphoscale.track.scans import Scan, observe_scans
from morphoscale.track.settings import TrackScales, TrackSettings
from morphoscale.track.stretch import Stretch


@contextmanager
def observed(
    field: FieldStore, masks: str, scales: TrackScales, settings: TrackSettings
) -> Iterator[Stretch]:
    """The movie with its "outlines" or "labels". What is found of it inside is kept too."""
    own = read_memo(file := field.memo_file(masks))
    # Labels are their outlines wherever mending has changed nothing.
    shared = read_memo(field.memo_file("outlines")).known if masks == "labels" else {}
    memo, read_masks = replace(own, known={**own.known, **shared}), field.arrays[masks].reader()
    with field.image_reader() as read_image:
        scans = (
            Scan((record.digest, record.content), partial(read_image, t), partial(read_masks, t))
            if record.status == "ok"
            else None
            for t, record in enumerate(field.frame_records(masks))
        )
        movie = observe_scans(scans, scales, settings, memo)
    yield movie
    write_memo(file, own, besides=shared)
