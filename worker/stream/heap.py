"""Keeps glibc from holding far more memory than the worker uses. Elsewhere it does nothing."""

import ctypes
import platform

_M_ARENA_MAX = -8
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_between_threads() -> None:
    """A heap for each thread costs a busy worker over 100 MB. Call before they start."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 2)


def return_free_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
