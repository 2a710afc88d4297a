"""Matches the array, the priors and --channels to the channels of one recording."""

from dataclasses import dataclass

import numpy as np

from ..dsp.geometry import Array, arrival_times
from ..dsp.priors import Delays, PriorKnowledge
from ..dsp.stft import Stft
from ..dsp.turns import Turn, talker_names
from ..errors import InputError
from ..options import MAX_CHANNELS, MAX_RATE, MIN_RATE, Settings


@dataclass(frozen=True)
class Selection:
    """Channels count from 0 here. The arrays have a row for each of `channels`."""

    channels: list[int]
    positions: np.ndarray | None  # (mic, xyz)
    steering: np.ndarray | None  # (bin, mic, source), for the chosen window at the file's rate
    has_levels: bool = False  # whether the steering vectors hold levels as well as delays
    has_signs: bool = False  # and polarity
    unknown: tuple[int, ...] = ()  # channels left out because the priors know nothing of them
    turns: tuple[Turn, ...] = ()


def select_channels(
    channels: int, rate: int, settings: Settings, knowledge: PriorKnowledge
) -> Selection:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"its rate is {rate} Hz; resample it to {MIN_RATE} to {MAX_RATE} Hz")
    asked = [channel - 1 for channel in settings.channels or ()]
    if asked and max(asked) >= channels:
        raise InputError(f"--channels names channel {max(asked) + 1}, but it has only {channels}")
    if channels == 1:
        raise InputError(
            "it is mono: separation needs two or more microphones, and it has one channel; "
            "if each microphone has its own file, give them all with --merge"
        )
    mapped = _mapped_channels(knowledge.array, channels) if knowledge.array else None
    selected = asked or mapped or list(range(channels))
    if len(selected) > MAX_CHANNELS:
        raise InputError(
            f"it has {len(selected)} channels and the limit is {MAX_CHANNELS}; "
            "choose some with --channels"
        )

    _check_reference(settings, selected)

    positions = None
    if knowledge.array:
        positions = knowledge.array.positions_for(channels)
        if mapped:
            for channel in set(selected) - set(mapped):
                raise InputError(f"channel {channel + 1} is not a microphone of this --array")
            positions = positions[[mapped.index(channel) for channel in selected]]
        else:
            positions = positions[_rows("--array has", len(positions), channels, selected)]

    priors = knowledge.priors
    if positions is not None and isinstance(settings.azimuths, tuple):
        directions = settings.azimuths, settings.elevations
        priors = Delays(arrival_times(positions, *directions, settings.speed))
    if priors is None:
        _check_talkers(settings, knowledge.turns)
        return Selection(selected, positions, None, turns=knowledge.turns)
    steering = priors.steering(Stft.from_ms(rate, *settings.analysis), rate)
    if priors is knowledge.priors:
        what = f"the priors, of shape {steering.shape} (bins, mics, sources), have"
        steering = steering[:, _rows(what, steering.shape[1], channels, selected)]

    known = np.flatnonzero(~np.isnan(steering[0, :, 0]))  # a report knows only channels it used
    if len(known) < 2:
        raise InputError("the priors cover fewer than two of these channels; change --channels")
    _check_reference(settings, [selected[row] for row in known])
    _check_distinct(steering[:, known], from_azimuths=priors is not knowledge.priors)
    positions = None if positions is None else positions[known]
    kept = [selected[row] for row in known]
    unknown = tuple(channel for channel in selected if channel not in kept)
    measured = not isinstance(priors, Delays)
    has_levels = not isinstance(priors, Delays) or priors.levels is not None
    return Selection(kept, positions, steering[:, known], has_levels, measured, unknown)


def _check_talkers(settings: Settings, turns: tuple[Turn, ...]) -> None:
    if turns and settings.sources not in (None, talkers := len(talker_names(turns))):
        raise InputError(f"--turns names {talkers} talkers; drop --sources {settings.sources}")


def _check_reference(settings: Settings, selected: list[int]) -> None:
    if settings.numbered_reference and settings.numbered_reference - 1 not in selected:
        usable = ", ".join(str(channel + 1) for channel in selected)
        raise InputError(
            f"--ref-channel {settings.ref_channel} is not in use; choose from {usable}"
        )


def _mapped_channels(array: Array, channels: int) -> list[int] | None:
    """The device's microphone channels, unless the file holds only those already."""
    if array.channels is None:
        return None
    expected = array.recorded_channels
    if channels == expected or (expected is None and channels >= max(array.channels)):
        return [channel - 1 for channel in array.channels]
    if channels == len(array.channels):
        return None
    raise InputError(
        f"it has {channels} channels, but this --array records {expected or max(array.channels)} "
        f"({len(array.channels)} of them microphones); check the array"
    )


def _rows(what: str, rows: int, channels: int, selected: list[int]) -> list[int]:
    """Rows describe the whole file or, failing that, just the selected channels."""
    if rows == channels:
        return selected
    if rows == len(selected):
        return list(range(rows))
    raise InputError(
        f"{what} {rows} microphones, but it has {channels} channels; "
        "give one for each channel, or say which channels they are with --channels"
    )


def _check_distinct(steering: np.ndarray, from_azimuths: bool) -> None:
    overlap = np.abs(np.einsum("ima,imb->iab", steering.conj(), steering))
    norms = np.linalg.norm(steering, axis=1)
    alike = overlap.sum(axis=0) > (1 - 1e-9) * np.einsum("ia,ib->ab", norms, norms)
    for first, second in np.argwhere(np.triu(alike, 1)) + 1:
        why = " (a line array cannot tell front from back)" if from_azimuths else ""
        raise InputError(
            f"priors {first} and {second} are the same direction to these microphones{why}; "
            "give each source its own"
        )
