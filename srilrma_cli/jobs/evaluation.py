"""Scores estimates against the true sources."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..dsp.bss_eval import METRICS, Correlations
from ..errors import InputError
from ..files.audio import AudioFile, open_whole
from ..files.estimates import Estimates
from ..prepare.sync.resampling import Clock, resampled

_CLEAN_DB = 60
_WHOLE = 0.25  # a channel holds a reference as it is, if at a gain this near to 1
# Lengths may differ by this share or these seconds, as with reverberant tails and padded blocks.
_LENGTH_SLACK, _SLACK_SECONDS = 0.05, 2
_NOTED_SECONDS = 0.1  # more than a last frame that a tool drops

Signal = Callable[[int, int], np.ndarray]  # from a start and a stop, at the estimates' rate


def evaluate(
    folder: Path, result: Estimates, references: list[Path], mixture: Path | None, any_count: bool
) -> dict[str, Any]:
    """With `any_count`, a source that has no output gains 0 dB, and spare outputs are ignored."""
    if len(references) != len(result.names) and not any_count:
        raise InputError(
            f"{folder}: it has {len(result.names)} sources, but {len(references)} references "
            "were given; give one a source, or --csv to score it as it is"
        )
    sums = _correlations(folder, result, references, mixture)
    try:
        table = sums.scores()
    except np.linalg.LinAlgError:
        raise InputError(
            f"{references[0]}: the references are copies of each other; give each source's own"
        ) from None
    outputs, tracks = np.split(table, [len(result.names)], axis=2)
    own = tracks[0].argmax(axis=1)  # each reference is compared with its own track
    if not result.layouts:
        errors = np.abs(sums.gains()[:, len(result.names) :] - 1)
        own = np.where(errors[:, 0] < _WHOLE, 0, errors.argmin(axis=1))
    before = tracks[:, np.arange(len(references)), own]
    before[2, before[2] > _CLEAN_DB] = np.nan  # a clean mixture has no artefacts to improve on
    # BSS Eval matches by SIR, which a lone reference does not have.
    found, matching = linear_sum_assignment(outputs[int(len(references) > 1)], maximize=True)
    after = before.copy()
    after[:, found] = outputs[:, found, matching]
    if len(references) == 1:
        after[1] = np.nan  # interference is unknown without the other sources
    columns = dict(zip(METRICS, after, strict=True))
    columns |= {
        f"{name}_improvement": gain for name, gain in zip(METRICS, after - before, strict=True)
    }
    files = {n: result.names[k] for n, k in zip(found, matching, strict=True)}
    rows = [
        {"reference": str(path), "estimate": files.get(n)}
        | {name: _number(values[n]) for name, values in columns.items()}
        for n, path in enumerate(references)
    ]
    means = {name: _number(values.mean()) for name, values in columns.items()}
    return {"sources": rows, "mean": means}


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _correlations(
    folder: Path, result: Estimates, references: list[Path], mixture: Path | None
) -> Correlations:
    """Of the references with the estimates, and then with each channel that those came from."""
    with ExitStack() as cleanup:
        files, channels = [open_whole(path, cleanup) for path in references], result.channels
        # Where each source has its own microphone, the references are in the sources' order.
        if len(files) != len(channels):
            channels = [_own_channel(file, result) for file in files]
        truth = [_signal(*pair, result) for pair in zip(files, channels, strict=True)]
        # The mixture is the input, so it is read alike.
        given = mixture and open_whole(mixture, cleanup, result.raw)
        tracks = list(dict.fromkeys(result.channels))
        if given and not result.layouts:  # another tool's sources may be at any of its channels
            tracks = list(range(1, given.channels + 1))
        baselines = [_signal(given, channel, result) for channel in tracks] if given else []
        sums, stop = Correlations(len(truth), len(result.names) + len(tracks)), 0
        frames = (
            result.frames
            if result.layouts
            else _true_frames(folder, result, [given] if given else files)
        )
        for sources, recorded in result.pieces(frames):
            span = stop, (stop := stop + sources.shape[1])
            true = np.stack([read(*span) for read in truth])
            # Another tool's outputs may have any scale, so their sum is not the mixture.
            heard = (
                [read(*span) for read in baselines] or [*recorded.values()] or [true.sum(axis=0)]
            )
            with np.errstate(all="ignore"):  # what is no number is refused below
                sums.add(true, np.vstack([sources, *heard]))
    of_truth, of_sources, of_tracks = np.split(sums.energies, [len(truth), -len(tracks)])
    for name, energy in zip(result.names, of_sources, strict=True):
        if not np.isfinite(energy):
            raise InputError(f"{folder}: {name} holds NaN; separate it again")
    for path, energy in zip(
        [*references, mixture or folder], [*of_truth, of_tracks[0]], strict=True
    ):
        if not 0 < energy < np.inf:
            raise InputError(
                f"{path}: it is silent or holds NaN, so nothing can be scored against it"
            )
    return sums


def _true_frames(folder: Path, result: Estimates, files: list[AudioFile]) -> int:
    """A tool is scored over the whole recording, and neither more nor less, whatever it wrote."""
    frames = max(file.frames for file in files)
    if (lacking := (frames - result.frames) / result.rate) > _NOTED_SECONDS:
        logging.getLogger(__name__).warning(
            "warning: %s: its estimates end %.2f s early, and silence is scored in their place",
            *(folder, lacking),
        )
    return frames


def _own_channel(file: AudioFile, result: Estimates) -> int:
    """The track that this reference is the largest part of."""
    signals = {channel: _signal(file, channel, result) for channel in result.channels}
    if len(signals) == 1:
        return result.channels[0]
    energies, stop = np.zeros((len(signals), 2)), 0
    for sources, recorded in result.pieces(result.frames):
        span = stop, (stop := stop + sources.shape[1])
        energies += np.square([(read(*span), recorded[c]) for c, read in signals.items()]).sum(
            axis=2
        )
    return list(signals)[int(np.argmax(energies[:, 0] / (energies[:, 1] + 1e-300)))]


def _signal(file: AudioFile, channel: int, result: Estimates) -> Signal:
    """That channel of the file, with silence beyond its end."""
    if file.rate not in (result.rate, result.input_rate):
        raise InputError(
            f"{file.name}: it is at {file.rate} Hz and the result at {result.rate} Hz; resample it"
        )
    seconds, due = file.frames / file.rate, result.frames / result.rate
    if abs(seconds - due) > max(_LENGTH_SLACK * due, min(_SLACK_SECONDS, seconds, due)):
        raise InputError(
            f"{file.name}: it lasts {seconds:.2f} s and the result {due:.2f} s; give the "
            "references of this recording"
        )
    layouts = [channel], *(result.layouts or [list(range(1, file.channels + 1))])
    layout = next((numbers for numbers in layouts if len(numbers) == file.channels), None)
    if layout is None:
        raise InputError(
            f"{file.name}: its {file.channels} channels match neither the input's nor those used; "
            f"give channel {channel}, the reference, as mono"
        )
    rows = [layout.index(channel)]
    return lambda start, stop: resampled(file, rows, Clock(), result.rate, start, stop)[0]
