"""The masks that `morphoscale export` writes in the Cell Tracking Challenge's layout."""

import re
from collections.abc import Sequence

from morphoscale.sources.files import File
from morphoscale.sources.images.stored_image import StoredImage
from morphoscale.sources.settings import InputSettings

_PATH = re.compile(
    r"/plate-(?P<plate>[^/]+)_(?P<well>[A-Z]{1,2}\d\d)_(?P<field>\d+)_RES/mask(?P<frame>\d+)\.tif$"
)


def ctc_images(
    image_files: Sequence[File], _: Sequence[File], __: InputSettings
) -> list[StoredImage]:
    """`plate-<plate>_B02_1_RES/mask000.tif`. The input may be one such folder."""
    return [
        StoredImage(
            file, m["plate"], m["well"], int(m["field"]), frame=int(m["frame"]), moment=file.name
        )
        for file in image_files
        if (m := _PATH.search(file.path))
    ]
