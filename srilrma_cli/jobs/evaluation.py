"""Scores a result against the true sources."""

from pathlib import Path
from typing import Any

import numpy as np
from fast_bss_eval.numpy import bss_eval_sources, si_sdr

from ..errors import InputError
from ..files.audio import read_audio
from ..files.stored import StoredResult, read_result

METRICS = ("sdr", "sir", "sar", "si_sdr")
_CLAMP_DB = 100  # keeps a perfect or a silent estimate finite, as JSON needs
_CLEAN_DB = 60
_TAPS = 512
_LENGTH_SLACK = 0.05  # references may differ in length by this much, as reverberant tails do


def evaluate(folder: Path, references: list[Path], mixture: Path | None) -> dict[str, Any]:
    result = read_result(folder)
    if len(references) != len(result.sources):
        raise InputError(
            f"{folder}: it has {len(result.sources)} sources, but {len(references)} references "
            "were given; give one a source"
        )
    # Where each source has its own microphone, the references are in the sources' order.
    channels = result.references
    truth = np.stack(
        [_comparable(*pair, result) for pair in zip(references, channels, strict=True)]
    )
    heard = result.recorded
    if mixture is not None:
        heard = {channel: _comparable(mixture, channel, result) for channel in heard}
    try:
        after, matching = _scores(truth, result.sources)
        before, _ = _scores(truth, np.stack([heard[channel] for channel in channels]))
    except np.linalg.LinAlgError:
        raise InputError(
            f"{references[0]}: the references are copies of each other; give each source's own"
        ) from None
    before[2, before[2] > _CLEAN_DB] = np.nan  # a clean mixture has no artefacts to improve on
    if len(truth) == 1:
        after[1] = np.nan  # interference is unknown without the other sources
    columns = dict(zip(METRICS, after, strict=True))
    columns |= {
        f"{name}_improvement": gain for name, gain in zip(METRICS, after - before, strict=True)
    }
    rows = [
        {"reference": str(path), "estimate": result.report["sources"][matching[n]]["file"]}
        | {name: _number(values[n]) for name, values in columns.items()}
        for n, path in enumerate(references)
    ]
    means = {name: _number(values.mean()) for name, values in columns.items()}
    return {"result": str(folder), "sources": rows, "mean": means}


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _scores(truth: np.ndarray, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(metric, reference) in dB, all four under the one matching that BSS Eval finds."""
    # The library floors each signal's norm, so quiet files would score low.
    truth, estimates = (
        s / (np.abs(s).max(axis=1, keepdims=True) + 1e-300) for s in (truth, estimates)
    )
    # It cannot match a file of zeros either, whereas noise scores as badly as a file can.
    silent = ~estimates.any(axis=1)
    estimates[silent] = np.random.default_rng(0).standard_normal(estimates[silent].shape)
    *ratios, matching = bss_eval_sources(truth, estimates, _TAPS, clamp_db=_CLAMP_DB)
    pairs = zip(truth, estimates[matching], strict=True)
    scale_invariant = [si_sdr(a[None], b[None], clamp_db=_CLAMP_DB)[0] for a, b in pairs]
    return np.array([*ratios, scale_invariant]), matching


def _comparable(path: Path, channel: int, result: StoredResult) -> np.ndarray:
    """That channel of the file, at the result's length."""
    samples, rate = read_audio(path)
    frames = result.sources.shape[1]
    if rate != result.report["input"]["rate"]:
        raise InputError(
            f"{path}: it is at {rate} Hz and the result at {result.report['input']['rate']} Hz; "
            "resample it"
        )
    if abs(len(samples) - frames) > _LENGTH_SLACK * frames:
        raise InputError(
            f"{path}: it lasts {len(samples) / rate:.2f} s and the result {frames / rate:.2f} s; "
            "give the references of this recording"
        )
    report, count = result.report, samples.shape[1]
    everything = list(range(1, report["input"]["channels"] + 1))
    layouts = [channel], everything, report["output"]["channels"], report["channels_used"]
    layout = next((numbers for numbers in layouts if len(numbers) == count), None)
    if layout is None:
        raise InputError(
            f"{path}: its {count} channels match neither the input's nor those used; "
            f"give channel {channel}, the reference, as mono"
        )
    signal = samples[:frames, layout.index(channel)]
    if not np.isfinite(signal).all() or not signal.any():
        raise InputError(f"{path}: it is silent or holds NaN, so nothing can be scored against it")
    return np.pad(signal, (0, frames - len(signal)))
