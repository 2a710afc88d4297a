"""Checks what the Python interface is given, where the command line has click."""

import os
import reprlib
from contextlib import suppress
from typing import Any

import numpy as np

from .errors import InputError, SettingsError, SrilrmaError
from .jobs.config import with_config
from .options import THREADS, Settings, flag
from .resolving import resolve

FileName = str | os.PathLike[str]


def configured(options: dict[str, Any]) -> dict[str, Any]:
    return with_config({name: _plain(value) for name, value in options.items()})


def settings_of(options: dict[str, Any]) -> Settings:
    settings = resolve(configured(options))
    _check_numbers("steering", settings.steering)
    _check_numbers("array", settings.array)
    return settings


def checked_threads(threads: Any) -> int | None:
    return None if threads is None else THREADS.checked("--threads", _plain(threads))


def checked_rate(rate: Any) -> int:
    with suppress(TypeError, ValueError, OverflowError):
        return int(round(_plain(rate), 0))
    raise InputError(f"the rate is {reprlib.repr(rate)}; give a number of Hz, after the samples")


def checked_array(name: str, given: Any, error: type[SrilrmaError] = SettingsError) -> np.ndarray:
    try:
        values = np.asarray(given)
    except (TypeError, ValueError, RuntimeError) as cause:  # ragged, or a tensor that will not go
        raise error(f"{name} does not make an array ({cause}); give a NumPy array") from cause
    if values.dtype.kind not in "fiuc" or not np.isfinite(values).all():
        raise error(f"{name} holds NaN, infinity or what is not a number; give finite numbers")
    return values


def _plain(value: Any) -> Any:
    """A number out of an .npz file is an array with no axes."""
    return value.item() if isinstance(value, np.ndarray) and not value.ndim else value


def _check_numbers(name: str, value: Any) -> None:
    """For an option that holds the numbers themselves, in place of files' names."""
    if value is None or all(isinstance(item, str) for item in value):
        return
    try:
        np.asarray(value, complex)
    except (TypeError, ValueError, OverflowError) as error:
        raise SettingsError(
            f"{flag(name)} does not make an array ({error}); give equally long rows of numbers"
        ) from error
