"""Keeps glibc from holding far more memory than the worker uses, and Python's pauses short."""

import ctypes
import gc
import platform

_M_ARENA_MAX = -8
_OBJECTS_A_COLLECTION = 25_000
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_between_threads() -> None:
    """A heap for each thread costs a busy worker over 100 MB. Call before they start."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 2)


def shorten_collections() -> None:
    """Call once numba is loaded. Searching its objects, or kafka-python's garbage, takes 0.15 s."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_A_COLLECTION)


def return_free_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
