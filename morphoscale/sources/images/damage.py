"""Telling a file that cannot be read, which costs its frame, from failing storage."""

import errno
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import UnidentifiedImageError

from morphoscale.errors import UnreadableImageError
from morphoscale.paths import is_remote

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


def may_pass(error: UnreadableImageError, path: str) -> bool:
    """Whether the file could not be reached, rather than decoded.

    S3 answers an expired token with the error that a damaged offset gives on a disk.
    """
    cause = error.__cause__
    unreached = isinstance(cause, OSError) and cause.errno and (cause.filename or is_remote(path))
    return isinstance(cause, FileNotFoundError) or bool(unreached)
