"""Small inputs whose pixels say which image they are."""

import re
import shlex

import numpy as np
import PIL.Image
import tifffile
import zarr
from typer.testing import CliRunner

from morphoscale.cli.app import app
from morphoscale.config import load_settings, parse_assignments
from morphoscale.keys import FieldKey
from morphoscale.sources.images.planes import PlaneReader
from morphoscale.sources.images.scan import scan
from morphoscale.sources.settings import InputSettings

SHAPE = (6, 8)
A01 = FieldKey("1", "A01", 1)


def flat(value, shape=SHAPE, dtype="uint8"):
    return np.full(shape, value, dtype)


def stack(values, dtype="uint8"):
    """Flat planes along the axes of `values`."""
    return np.asarray(values, dtype)[..., None, None] * flat(1, dtype=dtype)


def write(path, pixels, **options):
    """A TIFF or a picture of an array, or of one grey level."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = flat(pixels) if np.isscalar(pixels) else pixels
    if path.suffix.lower() in (".png", ".jpg"):
        PIL.Image.fromarray(pixels).save(path)
    else:
        tifffile.imwrite(path, pixels, **{"photometric": "minisblack", **options})
    return path


def write_all(root, levels):
    for name, level in levels.items():
        write(root / name, level)
    return root


def write_zarr(path, pixels, axes="tyx", version="0.5", channels=(), chunks=None, shards=None):
    """An OME-Zarr image at 0.65 um and 15 min."""
    kinds = {"t": ("time", "minute", 15.0), "c": ("channel", None, 1.0)}
    specs = [(name, *kinds.get(name, ("space", "micrometer", 0.65))) for name in axes]
    level = {
        "path": "0",
        "coordinateTransformations": [{"type": "scale", "scale": [s[3] for s in specs]}],
    }
    described = [{"name": n, "type": k} | ({"unit": u} if u else {}) for n, k, u, _ in specs]
    group = zarr_group(
        path,
        version,
        multiscales=[{"axes": described, "datasets": [level]}],
        omero={"channels": [{"label": name} for name in channels]},
    )
    chunks = chunks or (1,) * (pixels.ndim - 2) + pixels.shape[-2:]
    array = group.create_array(
        "0", shape=pixels.shape, dtype=pixels.dtype, chunks=chunks, shards=shards
    )
    array[:] = pixels
    return array


def zarr_group(path, version, **attributes):
    if version == "0.4":
        return zarr.create_group(path, zarr_format=2, attributes=attributes)
    return zarr.create_group(path, attributes={"ome": {"version": version, **attributes}})


def culture(place, n_frames=4, shape=(64, 96), dtype="uint8"):
    """A movie of six textured cells that creep along, and its labels. `place` seeds the layout."""
    rng = np.random.default_rng(place)
    y, x = np.indices(shape)
    grid = [(row, column) for row in range(10, 56, 15) for column in range(10, 80, 18)]
    centres = rng.permutation(grid)[:6] + rng.integers(-1, 2, (6, 2))
    texture = rng.normal(0, 12, shape)
    labels = np.zeros((n_frames, *shape), "uint16")
    for t in range(n_frames):
        for label, (row, column) in enumerate(centres, 1):
            labels[t][np.hypot(y - row, x - column - t % 8) < 6] = label
    inside = [(labels[t] > 0) * (60 + np.roll(texture, t % 8, axis=1)) for t in range(n_frames)]
    return (100 + rng.normal(0, 2, labels.shape) + inside).astype(dtype), labels


def pixels_of(planes):
    with PlaneReader() as reader:
        return np.stack([reader.image(plane) for plane in planes.values()])


def labels_of(planes):
    with PlaneReader() as reader:
        return np.stack([reader.labels(plane) for plane in planes.values()])


def movies_of(inventory):
    return [pixels_of(movie.planes[inventory.channel]) for movie in inventory.movies.values()]


def remedy(error, number=0):
    """The settings that a message offers with --set, as the command line would take them."""
    offered = re.findall(r"--set (input\.\w+=(?:'[^']*'|\w+))", str(error.value))[number]
    settings = load_settings(None, parse_assignments(shlex.split(offered)))
    return settings.input.model_dump(exclude_defaults=True)


def inspect(*arguments):
    result = CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def look(path, **settings):
    return scan(str(path), InputSettings(**settings))


def levels(planes):
    """The grey level of each frame."""
    with PlaneReader() as reader:
        return {frame: reader.image(plane).mean() for frame, plane in planes.items()}


def seen(inventory, channel=None):
    """Every field's grey levels in one channel, by default the label-free one."""
    channel = channel or inventory.channel
    return {tuple(key): levels(movie.planes[channel]) for key, movie in inventory.movies.items()}


def cut_short(path, share=0.6):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])
