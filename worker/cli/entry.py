"""Run a command, and end it the way a Unix tool should."""

import atexit
import gc
import logging
import os
import signal
import sys
from io import TextIOWrapper
from typing import NoReturn, cast

import click
from click.core import ParameterSource

from model_store.errors import TallybirdError
from worker.cli.app import app
from worker.terminal import note


def main() -> NoReturn:
    tune_interpreter()
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        # Outside standalone mode click leaves errors to us, but still ends a broken pipe quietly.
        sys.exit(app.main(prog_name="tallybird", standalone_mode=False))
    except click.Abort:
        sys.exit(128 + signal.SIGINT)
    except click.UsageError as error:
        fail(describe_usage_error(error), error.exit_code)
    except TallybirdError as error:
        fail(str(error))
    except OSError as error:
        # If standard output is what failed, Python would fail on it again while it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def tune_interpreter() -> None:
    # numba's objects live for ever and a batch's die together; searching either finds no garbage.
    gc.set_threshold(150_000)
    atexit.register(gc.freeze)
    # Between two kernels the model's thread needs the GIL for a moment, and must not wait 5 ms.
    sys.setswitchinterval(0.0005)
    # Nothing here multiplies large matrices, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def fail(message: str, status: int = 1) -> NoReturn:
    note(message, logging.ERROR)
    sys.exit(status)


def describe_usage_error(error: click.UsageError) -> str:
    message = " ".join(error.format_message().split())
    if error.ctx is None:
        return message
    if isinstance(error, click.BadParameter) and isinstance(error.param, click.Option):
        source = error.ctx.get_parameter_source(error.param.name or "")
        if source is ParameterSource.ENVIRONMENT:
            return f"{message} The value comes from {error.param.envvar}."
        if source is ParameterSource.DEFAULT_MAP:
            return f"{message} The value comes from the --config file."
    return f"{message} See '{error.ctx.command_path} --help'."
