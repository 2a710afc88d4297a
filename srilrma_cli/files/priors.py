"""Reads --steering: a .npy file, an earlier report, or one impulse response a source."""

from pathlib import Path

import numpy as np

from ..dsp.priors import Delays, PriorKnowledge, Priors, Responses, Vectors
from ..errors import InputError, SettingsError
from ..options import Settings
from .arrays import load_array
from .audio import read_audio
from .report import read_report

_LONGEST_RESPONSE_SECONDS = 20


def load_knowledge(settings: Settings) -> PriorKnowledge:
    array = None if settings.array is None else load_array(settings.array)
    priors = None if settings.steering is None else _load_priors(settings.steering)
    return PriorKnowledge(array, priors)


def _load_priors(given: np.ndarray | tuple[str, ...]) -> Priors:
    if not isinstance(given, tuple):
        return _vectors("steering", np.asarray(given))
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
        with path.open("rb") as file:
            values = np.lib.format.read_array(file)
    except OSError as error:
        raise SettingsError(f"{path}: cannot be read ({error.strerror})") from error
    except ValueError as error:
        raise SettingsError(f"{path}: not an array of numbers; write it with numpy.save") from error
    return _vectors(str(path), values)


def _vectors(name: str, values: np.ndarray) -> Vectors:
    if values.ndim != 3 or not values.size or not np.issubdtype(values.dtype, np.number):
        raise SettingsError(
            f"{name}: the priors have shape {values.shape} and type {values.dtype}; "
            "give complex numbers of shape (bins, mics, sources)"
        )
    if not np.isfinite(values).all() or not values.any(axis=(0, 1)).all():
        raise SettingsError(f"{name}: a prior is all zeros, or holds NaN or infinity; replace it")
    return Vectors(values.astype(np.complex128))


def _read_delays(path: Path) -> Delays:
    report = read_report(path)
    samples = np.array([source["delays_samples"] for source in report["sources"]], np.float64)
    return Delays(samples.T / report["input"]["rate"])


def _read_response(path: Path) -> tuple[np.ndarray, int]:
    samples, rate = read_audio(path)
    if len(samples) > _LONGEST_RESPONSE_SECONDS * rate:
        raise SettingsError(
            f"{path}: too long for an impulse response; give {_LONGEST_RESPONSE_SECONDS} s at most"
        )
    if not np.isfinite(samples).all() or not samples.any():
        raise SettingsError(f"{path}: the impulse response is silent or holds NaN; replace it")
    return samples.T, rate
