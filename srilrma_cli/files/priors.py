"""Reads --steering: a .npy file, an earlier report, or one impulse response a source."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ..dsp.priors import Delays, PriorKnowledge, Priors, Responses, Vectors
from ..errors import InputError, SettingsError
from ..options import MAX_SOURCES, Settings
from .arrays import MOST_MICROPHONES, load_array
from .audio import open_audio
from .report import read_report

_LONGEST_RESPONSE_SECONDS = 20
_RESPONSE_RATES = range(1000, 768001)
_LARGEST_NPY = 2**28  # bytes, as complex128


def load_knowledge(settings: Settings) -> PriorKnowledge:
    array = None if settings.array is None else load_array(settings.array)
    priors = None if settings.steering is None else _load_priors(settings.steering)
    return PriorKnowledge(array, priors)


def _load_priors(given: np.ndarray | tuple[str, ...]) -> Priors:
    if not isinstance(given, tuple):
        return _vectors("steering", given)
    _check_counts("--steering", 1, len(given))
    paths = [Path(name) for name in given]
    path = paths[0]
    try:
        if len(paths) == 1 and path.suffix.lower() == ".npy":
            return _read_npy(path)
        if len(paths) == 1 and (path.suffix.lower() == ".json" or path.is_dir()):
            return _read_delays(path)
        responses = [_read_response(path) for path in paths]
    except InputError as error:  # one set of priors serves every input, so this is wrong usage
        raise SettingsError(str(error)) from error
    if len({len(response) for response, _ in responses}) > 1:
        counts = ", ".join(f"{p} has {len(r)}" for p, (r, _) in zip(paths, responses, strict=True))
        raise SettingsError(f"every impulse response needs the same channels, but {counts}")
    return Responses(responses)


def _read_npy(path: Path) -> Vectors:
    try:
        # Mapped, so that a shape is checked before any memory is set aside for it.
        with warnings.catch_warnings(action="ignore"):
            values = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise SettingsError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    except Exception as error:  # NumPy lets through whatever parsing the header as Python raises
        raise SettingsError(
            f"{path}: damaged, or not an array of numbers; write it with numpy.save"
        ) from error
    return _vectors(str(path), values)


def _vectors(name: str, given: Any) -> Vectors:
    try:
        values = np.asarray(given)
    except ValueError:  # ragged
        values = np.empty(len(given), object)
    if values.ndim != 3 or not values.size or values.dtype.kind not in "iufc":
        raise SettingsError(
            f"{name}: the priors have shape {values.shape} and type {values.dtype}; "
            "give complex numbers of shape (bins, mics, sources)"
        )
    _check_counts(f"{name}, of shape {values.shape} (bins, mics, sources)", *values.shape[1:])
    if 16 * values.size > _LARGEST_NPY:
        raise SettingsError(
            f"{name}: the priors hold {values.size} numbers and the limit is {_LARGEST_NPY // 16}; "
            "use a shorter window, or only the microphones in use"
        )
    with np.errstate(all="ignore"):
        values = np.array(values, np.complex128)
        power = np.square(np.abs(values)).sum(axis=(0, 1))
    if not np.isfinite(power).all() or not power.all():
        raise SettingsError(
            f"{name}: a prior is all zeros, or holds NaN, infinity or values over 1e150; replace it"
        )
    return Vectors(values)


def _check_counts(name: str, microphones: int, sources: int) -> None:
    if microphones > MOST_MICROPHONES or sources > MAX_SOURCES:
        raise SettingsError(
            f"{name}: too many priors; give at most {MAX_SOURCES} sources and "
            f"{MOST_MICROPHONES} microphones"
        )


def _read_delays(path: Path) -> Delays:
    report = read_report(path)
    # A file that --sources asked for and nobody filled has no place.
    placed = [s for s in report["sources"] if s.get("speaking_s") != 0 or any(s["delays_samples"])]
    samples = np.array([s["delays_samples"] for s in placed or report["sources"]], np.float64)
    _check_counts(str(path), *samples.T.shape)
    if (np.isnan(samples) != np.isnan(samples[0])).any():
        raise SettingsError(
            f"{path}: its sources have delays for different channels; give each the same ones"
        )
    seconds, levels = samples.T / report["input"]["rate"], None
    if all(
        "channel_levels_db" in source for source in placed or [{}]
    ):  # reports of 0.1.0 lack them
        try:
            decibels = np.array([s["channel_levels_db"] for s in placed], np.float64).T
            if decibels.shape != seconds.shape or np.any(np.isnan(decibels) != np.isnan(seconds)):
                raise ValueError("not one for each delay")
        except (TypeError, ValueError, OverflowError):
            raise SettingsError(f"{path}: give channel_levels_db a number for each delay") from None
        levels = 10 ** (np.clip(decibels, -100, 100) / 20)
    return Delays(seconds, levels)


def _read_response(path: Path) -> tuple[np.ndarray, int]:
    with ExitStack() as cleanup:
        file = open_audio(path, cleanup)
        _check_counts(str(path), file.channels, 1)
        if file.rate not in _RESPONSE_RATES:
            raise SettingsError(
                f"{path}: its rate is {file.rate} Hz; resample it to the recording's"
            )
        if not file.order_known:
            raise SettingsError(
                f"{path}: the order of its channels depends on the encoder; give it as WAV"
            )
        file.prepare()
        if file.frames > _LONGEST_RESPONSE_SECONDS * file.rate:
            raise SettingsError(
                f"{path}: too long for an impulse response; "
                f"give {_LONGEST_RESPONSE_SECONDS} s at most"
            )
        if file.truncated:
            raise SettingsError(f"{path}: the file is truncated; copy it again")
        samples = file.read(0, file.frames)
    if not np.isfinite(samples).all() or not samples.any():
        raise SettingsError(f"{path}: the impulse response is silent or holds NaN; replace it")
    return samples, file.rate
