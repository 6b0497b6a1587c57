"""The few frames of an input that calibration looks at, and by which the input is recognised."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from morphoscale.calibration import Clip, calibration_window, draw_clips
from morphoscale.errors import InputError, MorphoscaleError, UnreadableImageError
from morphoscale.keys import FieldKey
from morphoscale.sources.experiment import Masks
from morphoscale.sources.images.damage import may_pass
from morphoscale.sources.images.inventory import Inventory, Plane
from morphoscale.sources.images.retries import RetryingReader
from morphoscale.store.digest import digest

ClipPlanes = tuple[list[Plane], list[Plane]]
"""Images, and their masks if there are any."""


@dataclass(frozen=True)
class Clips:
    inventory: Inventory
    masks: Masks

    def draw(self, seed: int) -> dict[str, ClipPlanes]:
        movies = {key: self._images(key) for key in sorted(self.inventory.movies)}
        return {
            f"{key.plate}/{key.well}/{key.field}/{frames[0]}": self._planes(key, frames[0])
            for key, frames in draw_clips(movies, seed)
        }

    def sample(self, seed: int) -> dict[str, str]:
        """The digest of each clip that is drawn."""
        return {name: _digest(planes) for name, planes in self.draw(seed).items()}

    def resemble(self, sample: Mapping[str, str]) -> bool:
        """Whether this is the same experiment: most of a `sample`'s frames are as they were."""
        unchanged = 0
        for name, sampled in sample.items():
            plate, well, field, frame = name.rsplit("/", 3)
            if (key := FieldKey(plate, well, int(field))) in self.inventory.movies:
                unchanged += _digest(self._planes(key, int(frame))) == sampled
        return 2 * unchanged >= len(sample)

    def _images(self, key: FieldKey) -> dict[int, Plane]:
        return self.inventory.movies[key].planes[self.inventory.channel]

    def _planes(self, key: FieldKey, first: int) -> ClipPlanes:
        images, masks = self._images(key), self.masks.get(key, {})
        frames = [frame for frame in (first, first + 1) if frame in images]
        return [images[t] for t in frames], [masks[t] for t in frames if masks]


def read_clips(clips: Sequence[ClipPlanes]) -> Iterator[Clip]:
    """The middle of each clip's frames, as far as they can be read."""
    n_read, last_error = 0, None
    with RetryingReader() as reader:
        for image_planes, mask_planes in clips:
            images, masks = [], []
            for index, plane in enumerate(image_planes):
                try:
                    image = calibration_window(reader.image(plane))
                    if mask_planes:
                        masks.append(calibration_window(reader.labels(mask_planes[index])))
                    images.append(image)
                except UnreadableImageError as error:
                    # Standing in for it would change every cell's features for good.
                    if plane.stamp and may_pass(error, plane.slices[0].path):
                        raise MorphoscaleError(
                            f"{error} It was there a moment ago. Run the same command again."
                        ) from error
                    last_error = error
            if images:
                n_read += 1
                yield images, masks
    if not n_read:
        raise InputError(f"None of the frames sampled for calibration can be read. {last_error}")


def _digest(clip: ClipPlanes) -> str:
    return digest([plane.stamp for planes in clip for plane in planes])
