"""Reads --array: a preset, `linear:SPACING`, a TOML file, or positions given from Python."""

from typing import Any

import numpy as np

from ..dsp.geometry import Array
from ..errors import SettingsError
from ..options import suggestion
from .config import read_toml

MOST_MICROPHONES = 256
_KEYS = ("positions", "channels", "recorded-channels")
# Plane waves describe compact arrays. Anything wider is far more likely a slip of units.
_WIDEST_GAP, _WIDEST_ARRAY = 1.5, 10.0


def load_array(given: Any) -> Array:
    if not isinstance(given, str):
        return Array(_positions("array", given))
    if given.startswith("linear:"):
        try:
            spacing = float(given.removeprefix("linear:"))
        except ValueError:
            spacing = 0
        if not spacing > 0:
            raise SettingsError(f"--array {given}: give the spacing in metres, as in linear:0.05")
        _positions(f"--array {given}", [[0, 0, 0], [spacing, 0, 0]])
        return Array(spacing=spacing)

    table = {key.replace("_", "-"): value for key, value in read_toml(given, "arrays").items()}
    for key in table.keys() - set(_KEYS):
        raise SettingsError(f"{given}: unknown key '{key}'; {suggestion(key, _KEYS)}")
    positions = _positions(given, table.get("positions"))
    channels, recorded = table.get("channels"), table.get("recorded-channels")
    if channels is None and recorded is None:
        return Array(positions)
    if not (
        isinstance(channels, list)
        and all(type(channel) is int and channel >= 1 for channel in channels)
        and len(set(channels)) == len(channels) == len(positions)
    ):
        raise SettingsError(
            f"{given}: 'channels' must name one channel, counted from 1, for each of the "
            f"{len(positions)} positions, as in channels = [2, 3], without quotes"
        )
    if recorded is not None and (type(recorded) is not int or recorded < max(channels)):
        raise SettingsError(
            f"{given}: 'recorded-channels' is {recorded!r}; give a whole number of "
            f"{max(channels)} or more, without quotes"
        )
    return Array(positions, channels=tuple(channels), recorded_channels=recorded)


def _positions(name: str, rows: Any) -> np.ndarray:
    try:
        positions = np.array(rows, np.float64)
        if any(isinstance(value, bool) for value in np.array(rows, object).flat):
            raise TypeError("NumPy would take true for a metre")
    except (TypeError, ValueError, OverflowError):
        positions = np.empty(0)
    shaped = positions.ndim == 2 and len(positions) >= 2 and positions.shape[1] in (2, 3)
    if not shaped or not np.isfinite(positions).all():
        raise SettingsError(
            f"{name}: give positions = [[x, y, z], ...] in metres, for two or more microphones"
        )
    if len(positions) > MOST_MICROPHONES:
        raise SettingsError(
            f"{name}: it has {len(positions)} positions and the limit is {MOST_MICROPHONES}; "
            "list only the microphones in use"
        )
    positions = np.pad(positions, ((0, 0), (0, 3 - positions.shape[1])))
    pairs = np.transpose(np.triu_indices(len(positions), 1))
    with np.errstate(over="ignore"):
        distances = np.linalg.norm(positions[pairs[:, 0]] - positions[pairs[:, 1]], axis=1)
    if distances.min() == 0:
        first, second = pairs[distances.argmin()] + 1
        raise SettingsError(f"{name}: microphones {first} and {second} have the same position")
    if distances.min() > _WIDEST_GAP or distances.max() > _WIDEST_ARRAY:
        raise SettingsError(
            f"{name}: microphones {distances.max():g} m apart look like millimetres or "
            "centimetres; give metres"
        )
    return positions
