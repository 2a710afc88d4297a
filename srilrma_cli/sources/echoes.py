"""Spots outputs that are not sources of their own."""

import numpy as np

from ..dsp.steering import distances
from ..dsp.stft import Stft
from .ranking import SAME_PLACE
from .source import Source, Span, measure_levels

# Correlation of magnitude spectrograms. Distinct sources stay below 0.25 even when they leak.
_FOLLOWS, _FOLLOWS_IF_QUIET = 0.4, 0.25
_QUIET = 10 ** (-10 / 10)  # beside its owner: a spare row gathers little more echo than this
_FAINT = 10 ** (-14 / 10)  # beside the loudest: what leaks from it is then as loud


def describe_sources(
    signal: np.ndarray,
    separated: np.ndarray,
    delays: np.ndarray,
    spans: tuple[Span, ...],
    stft: Stft,
) -> list[Source]:
    """The sources `separated` from `signal` (mic, sample), which covers `spans`."""
    power = np.square(separated, dtype=np.float64).mean(axis=1)
    likeness, apart = _likeness(separated, stft), distances(delays, delays)
    levels = measure_levels(signal, separated, stft)
    found: dict[int, Source] = {}
    for n in np.argsort(-power, kind="stable").tolist():
        owners = [
            other
            for other, source in found.items()
            if source.echo_of is None
            and (
                likeness[n, other] > _FOLLOWS
                or (
                    power[n] < _QUIET * power[other]
                    and (likeness[n, other] > _FOLLOWS_IF_QUIET or apart[n, other] < SAME_PLACE)
                )
            )
        ]
        owner = max(owners, key=likeness[n].__getitem__, default=None)
        faint = bool(power[n] < _FAINT * power.max())
        found[n] = Source(delays[:, n], levels[:, n], spans, echo_of=owner, faint=faint)
    return [found[n] for n in range(len(separated))]


def _likeness(sources: np.ndarray, stft: Stft) -> np.ndarray:
    """Correlation over time, averaged over the bins where both sources vary most."""
    size = np.abs(stft.analyse(sources))
    size -= size.mean(axis=1, keepdims=True)
    products = np.einsum("aji,bji->abi", size, size).astype(np.float64)
    spread = np.sqrt(np.einsum("aai->ai", products)) + 1e-30
    weight = np.sqrt(spread[:, None] * spread)
    return np.sum(products / weight, axis=2) / weight.sum(axis=2)
