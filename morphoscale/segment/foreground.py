"""The foreground step of Copperman et al. 2023: how likely each pixel is to lie in a cell.

The probabilities come from a random forest trained on scribbles, or from ilastik.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save
from skimage import feature

from morphoscale.arrays import Bools, Floats, Image, Ints, Labels, kernel
from morphoscale.errors import InputError

CELL, BACKGROUND = 1, 2
"""The values in an image of scribbles, as ilastik exports its labels. 0 is unmarked."""

_TREES = 32
_MAX_DEPTH = 12
_PIXELS_PER_CLASS = 20_000
_BLOCK = 128
_FEATURES = 16  # Grey level, edge strength and two curvatures, at blurs of 1, 2, 4 and 8 px.
_MAX_CLASSES = 10


@dataclass(frozen=True)
class PixelForest:
    """A trained forest, as the arrays of all its trees' nodes."""

    roots: Ints
    children: Ints
    """(nodes, 2): the next node, up to the threshold and above it. A leaf leads to itself."""
    feature: Ints
    threshold: Floats
    cell_share: Floats

    def probability(self, image: Image) -> Floats:
        """Each pixel's probability of lying in a cell."""
        votes = _vote(
            pixel_features(image).reshape(-1, _FEATURES),
            self.roots,
            self.children,
            self.feature,
            self.threshold,
            self.cell_share,
        )
        return votes.reshape(image.shape)

    def to_bytes(self) -> bytes:
        """The content of a safetensors file."""
        return save(asdict(self))

    @classmethod
    def from_bytes(cls, content: bytes) -> "PixelForest":
        """Read what `to_bytes` wrote."""
        try:
            forest = cls(**load(content))
        except (SafetensorError, TypeError):
            forest = None
        if forest is None or not forest._is_sound():
            raise InputError("The pixel classifier is damaged. Train it again from its scribbles.")
        return forest

    def _is_sound(self) -> bool:
        """Whether every index is in range: the kernel does not check."""
        node = np.arange(self.threshold.size)
        shapes = (self.feature.shape, self.cell_share.shape, self.children.shape)
        if shapes != (node.shape, node.shape, (len(node), 2)):
            return False
        indices = ((self.children, node), (self.roots, node), (self.feature, range(_FEATURES)))
        return all(np.isin(index, valid).all() for index, valid in indices)


def train_pixel_forest(
    images: Sequence[Image], scribbles: Sequence[Labels], seed: int = 0
) -> PixelForest:
    """Fit a forest to the pixels marked `CELL` or `BACKGROUND`. The two classes weigh the same."""
    from sklearn.ensemble import RandomForestClassifier

    _check_scribbles(images, scribbles)
    rng = np.random.default_rng(seed)
    samples: dict[int, list[Floats]] = {CELL: [], BACKGROUND: []}
    for image, marks in zip(images, scribbles, strict=True):
        features = pixel_features(image).reshape(-1, _FEATURES)
        for value, sample in samples.items():
            marked = rng.permutation(np.flatnonzero(marks == value))
            sample.append(features[marked[: _PIXELS_PER_CLASS // len(images) + 1]])
    cell, background = np.concatenate(samples[CELL]), np.concatenate(samples[BACKGROUND])
    forest = RandomForestClassifier(
        _TREES, max_depth=_MAX_DEPTH, min_samples_leaf=3, class_weight="balanced", random_state=seed
    ).fit(np.concatenate([cell, background]), np.repeat([1, 0], [len(cell), len(background)]))

    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    children = np.concatenate([np.c_[tree.children_left, tree.children_right] for tree in trees])
    root_of_node = np.repeat(roots, [tree.node_count for tree in trees])[:, None]
    node = np.arange(len(children))[:, None]
    return PixelForest(
        roots=roots,
        children=np.where(children < 0, node, children + root_of_node),
        feature=np.concatenate([tree.feature for tree in trees]).clip(0),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        cell_share=np.concatenate([tree.value[:, 0, 1] for tree in trees]),
    )


def pixel_features(image: Image) -> Floats:
    """(y, x, 16), of the image less its median. A frame's spread would grow with confluence."""
    pixels = _centred(image)
    features = feature.multiscale_basic_features(pixels, sigma_min=1, sigma_max=8, workers=1)
    return np.ascontiguousarray(features, np.float32)


def ilastik_probability(plane: Image) -> Floats:
    """The cells' probability from their class in one frame of ilastik's "Probabilities" export.

    Whole-number exports are taken to be renormalised to their type's full range.
    """
    full = np.iinfo(plane.dtype).max if plane.dtype.kind in "iu" else 1
    probability = plane.astype(np.float32) / np.float32(full)
    # A "Simple Segmentation" export holds class numbers from 1.
    never_scaled = full > 1 and plane.min() >= 1 and plane.max() < _MAX_CLASSES
    if never_scaled or not ((probability >= 0) & (probability <= 1.001)).all():
        raise InputError(
            f"Values from {plane.min():g} to {plane.max():g} are not probabilities. In ilastik, "
            'export "Probabilities" as 32-bit floats.'
        )
    return probability


def without_background(image: Image, probability: Floats) -> Floats:
    """The frame z-normalised over all its pixels, then zero where background is the likelier."""
    pixels = _centred(image)
    pixels -= pixels.mean()
    pixels /= pixels.std() or 1
    pixels[probability < 0.5] = 0
    return pixels


def foreground_mask(probability: Floats) -> Bools:
    """The stricter mask that the paper's contact features and cluster finding read."""
    return probability > 0.8


def _centred(image: Image) -> Floats:
    """Float32, less the median. Pixels with no value become 0."""
    pixels = image.astype(np.float32)
    finite = np.isfinite(pixels)
    if finite.any():
        pixels -= np.median(pixels[finite])
    pixels[~finite] = 0
    return pixels


def _check_scribbles(images: Sequence[Image], scribbles: Sequence[Labels]) -> None:
    values: set[int] = set()
    for image, marks in zip(images, scribbles, strict=True):
        if marks.shape != image.shape:
            raise InputError(
                f"Scribbles of shape {marks.shape} lie on an image of shape {image.shape}. "
                "Save them as a label image of the frame's size."
            )
        values.update(np.unique(marks).tolist())
    if values - {0} != {CELL, BACKGROUND}:
        raise InputError(
            f"The scribbles hold the values {sorted(values)[:8]}. Mark cells with {CELL} and "
            f"background with {BACKGROUND}, and leave the rest 0."
        )


@kernel
def _vote(
    features: Floats, roots: Ints, children: Ints, feature: Ints, threshold: Floats, share: Floats
) -> Floats:
    """A block of pixels descends each tree together: one at a time, the processor mostly waits."""
    votes = np.zeros(len(features), np.float32)
    nodes = np.empty(_BLOCK, np.uint64)
    for start in range(0, len(features), _BLOCK):
        block = features[start : start + _BLOCK]
        for root in roots:
            nodes[:] = root
            for _ in range(_MAX_DEPTH):
                for pixel in range(len(block)):
                    node = nodes[pixel]
                    above = block[pixel, np.uint64(feature[node])] > threshold[node]
                    nodes[pixel] = children[node, np.uint64(above)]
            for pixel in range(len(block)):
                votes[start + pixel] += share[nodes[pixel]] / len(roots)
    return votes
