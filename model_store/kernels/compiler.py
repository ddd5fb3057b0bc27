"""Compile inner loops with numba, and keep them on disk between runs."""

import hashlib
import logging
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from model_store.cache import user_cache

# The kernels, and the modules whose constants are compiled into them.
_SOURCES = ("kernels/*", "text/*", "counting/*", "scoring/*", "prequential/*", "labels", "limits")
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A loop that Python calls. It releases the GIL, and is compiled once per installation."""
    return _cached(function, nogil=True)


def brief_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """One that keeps the GIL, as getting it back from a busy thread would take far longer."""
    return _cached(function, nogil=False)


def _cached[Function: Callable[..., Any]](function: Function, nogil: bool) -> Function:
    config: Any = numba.config
    usual_folder, config.CACHE_DIR = config.CACHE_DIR, str(_cache_folder())
    try:
        return cast(Function, numba.njit(cache=True, nogil=nogil, **_OPTIONS)(function))
    except RuntimeError:  # No folder is writable, so each run compiles.
        _notice.is_kept = False
        return cast(Function, numba.njit(nogil=nogil, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = usual_folder


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a kernel, compiled into each kernel that calls it. It makes and returns no array.

    So it need not count references, which would take time both to compile and to run.
    """
    return _inlined(function, _nrt=False)


def allocating_step[Function: Callable[..., Any]](function: Function) -> Function:
    """A step that makes or returns arrays."""
    return _inlined(function, _nrt=True)


def _inlined[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    return register_jitable(forceinline=True, **_OPTIONS, **options)(function)


@cache
def _cache_folder() -> Path:
    """Named after all the kernels' sources, as numba only notices edits to a kernel's own file."""
    sources = hashlib.sha256()
    for pattern in _SOURCES:
        for path in sorted(Path(__file__).parents[1].glob(f"{pattern}.py")):
            sources.update(path.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache() / "kernels"
    return Path(root, sources.hexdigest()[:16])


def claim_first_run() -> bool:
    """True once in a process that has begun to fill the cache, for the caller that finishes it."""
    is_unclaimed = _notice.is_given and _notice.is_kept and not _notice.is_claimed
    _notice.is_claimed |= is_unclaimed
    return is_unclaimed


@contextmanager
def compiling_beside(warm_up: Callable[[], None]) -> Iterator[None]:
    """Have another process fill the cache meanwhile, as numba compiles on one core.

    Whatever that process fails to compile is compiled here when it is first called.
    """
    program = (
        f"import gc, os; gc.disable(); from {warm_up.__module__} import {warm_up.__name__} as run; "
        "run(); os._exit(0)"  # Collecting numba's objects would take seconds.
    )
    same_packages = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    silent: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    command = [sys.executable, "-P", "-c", program]
    with ExitStack() as wait:
        with suppress(OSError):
            wait.enter_context(subprocess.Popen(command, env=same_packages, **silent))
        yield


class _CompilationNotice(event.Listener):
    is_given = is_claimed = False
    is_kept = True

    def on_start(self, event: object) -> None:
        if not self.is_given:
            self.is_given = True
            logging.getLogger(__name__).warning(
                "Compiling the model for this machine. %s",
                "Later runs start at once."
                if self.is_kept
                else "To do that only once, set NUMBA_CACHE_DIR to a folder that can be written.",
            )

    def on_end(self, event: object) -> None:
        """Only the start is worth a word."""


_notice = _CompilationNotice()
event.register("numba:compile", _notice)  # type: ignore[no-untyped-call]
