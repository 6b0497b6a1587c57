"""Allocators that give back what a request has freed, in a process that only serves the viewer."""

import ctypes
import platform

import pyarrow as pa

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"


def keep_little() -> None:
    pa.set_memory_pool(pa.system_memory_pool())
    if _HAS_GLIBC:
        # It would keep a heap for each thread, as large as the largest frame that it has read.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 4 * 2**20)
        mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """After tracking, whose many small arrays leave holes in the heap."""
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
