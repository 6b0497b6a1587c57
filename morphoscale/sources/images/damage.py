"""Telling a damaged file, which costs its frame, from failing storage, which is tried again."""

import errno
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import UnidentifiedImageError

from morphoscale.errors import UnreadableImageError

# What the decoders raise on bytes that make no sense. A bad XML document is a SyntaxError.
_DECODER_ERRORS = (
    ArithmeticError,
    AttributeError,
    EOFError,
    FileNotFoundError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    UnidentifiedImageError,
    ValueError,
    struct.error,
    zlib.error,
)


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Turn a decoder's complaint about the file `name` into an `UnreadableImageError`."""
    try:
        yield
    except (*_DECODER_ERRORS, OSError) as error:
        # Pillow reports damage as a bare OSError, and a damaged offset makes a seek invalid.
        bare = type(error) is OSError and error.errno in (None, errno.EINVAL)
        if not (bare or isinstance(error, _DECODER_ERRORS)):
            raise
        raise UnreadableImageError(f"{name} cannot be read: {str(error).rstrip('.')}.") from error
