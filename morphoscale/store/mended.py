"""A field's labels, from its outlines and the edits that the whole movie calls for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from morphoscale.arrays import Labels
from morphoscale.store.digest import digest
from morphoscale.store.field import FieldStore
from morphoscale.store.frame_array import Chunks, FrameRecord
from morphoscale.track.edits import Edits, mend_frame


def is_mended(field: FieldStore, movie: str) -> bool:
    """Whether every frame's labels are there, as planned from the movie with this digest."""
    blocks = map(field.labels.finished, field.layout.blocks)
    planned = [record.movie for block in blocks for record in block.values()]
    return planned == [movie] * field.layout.n_frames


def write_mended(field: FieldStore, plan: Sequence[Edits], movie: str) -> None:
    """Only the frames whose outlines or edits have changed are written."""
    outlines = field.frame_records("outlines")
    for block in field.layout.blocks:
        wanted = {
            t: replace(outlines[t], mending=digest(outlines[t].content, plan[t]))
            for t in field.layout.frames_of(block)
        }
        made = {t: (r.digest, r.mending) for t, r in field.labels.finished(block).items()}
        stale = {t: r for t, r in wanted.items() if made.get(t) != (r.digest, r.mending)}
        digests = {frame: record.digest for frame, record in wanted.items()}
        field.labels.write_block(block, digests, _mended(field, block, stale, plan), again=stale)
        field.labels.mark(block, movie)


def _mended(
    field: FieldStore, block: int, frames: Mapping[int, FrameRecord], plan: Sequence[Edits]
) -> Iterator[tuple[int, FrameRecord, Labels | Chunks]]:
    """A frame without edits is copied as it is stored."""
    read_outlines, chunks = field.outlines.reader(), field.outlines.read_chunks(block, frames)
    with field.image_reader() as read_image:
        for frame, record in frames.items():
            if edits := plan[frame]:
                image = partial(read_image, frame)
                yield frame, record, mend_frame(read_outlines(frame), edits, image)
            else:
                yield frame, record, chunks[frame]
