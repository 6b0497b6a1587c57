"""What was found in the user's files before, so that each is opened once to be checked."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

import numpy as np
from pydantic import TypeAdapter

from morphoscale.memo import Memo

Finding = TypeVar("Finding")

_MEMO = ContextVar[Memo | None]("findings", default=None)


@contextmanager
def remembering(memo: Memo) -> Iterator[Memo]:
    """Inside, `remembered` functions use this memo."""
    token = _MEMO.set(memo)
    try:
        yield memo
    finally:
        _MEMO.reset(token)


def remembered(
    find: Callable[..., Finding], kind: TypeAdapter[Finding], *about: object
) -> Callable[..., Finding]:
    """`find` must depend only on what it is `about`, and on arguments that hold their stamps."""
    if not (memo := _MEMO.get()):
        return find
    part, unpack = memo.about(*about), partial(_unpack, kind)
    return lambda *given: part.about(*given).recall(lambda: find(*given), _pack, unpack)


def revised(
    revise: Callable[[Finding | None], Finding | None],
    kind: TypeAdapter[Finding | None],
    *about: object,
) -> Finding | None:
    """A finding that is made from the last run's, or from None."""
    memo = (_MEMO.get() or Memo()).about(*about)
    before = memo.known.get(memo.key)
    if finding := revise(_unpack(kind, before) if before else None):
        memo.used[memo.key] = _pack(finding)
    return finding


def _pack(finding: object) -> bytes:
    return json.dumps(finding, default=np.generic.item).encode()


def _unpack(kind: TypeAdapter[Finding], packed: bytes) -> Finding:
    return kind.validate_python(json.loads(packed))
