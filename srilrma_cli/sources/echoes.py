"""Spots outputs that are not sources of their own."""

import numpy as np

from ..dsp.spans import Span
from ..dsp.steering import distances
from ..dsp.stft import Stft
from .ranking import SAME_PLACE
from .source import Source, directness, inverted_mics, relative_levels, same_levels, transfers

# Correlation of magnitude spectrograms. Independent sources stay below 0.25 even when they leak.
FOLLOWS, _FOLLOWS_IF_QUIET = 0.4, 0.25
# Directness beside the owner's. Sources in one room differ by a quarter or so.
_DIFFUSE, _BLURRED = 0.5, 0.7
_QUIET = 10 ** (-10 / 10)  # beside its owner: a spare row gathers little more echo than this
_FAINT = 10 ** (-14 / 10)  # beside the loudest: what leaks from it is then as loud


def describe_sources(
    signal: np.ndarray,
    separated: np.ndarray,
    delays: np.ndarray,
    active: list[tuple[Span, ...]],
    stft: Stft,
) -> list[Source]:
    """The sources `separated` from `signal` (mic, sample), which sound at those times."""
    power = np.square(separated, dtype=np.float64).mean(axis=1)
    likeness, apart = envelope_likeness(separated, stft), distances(delays, delays)
    transfer = transfers(signal, separated, stft)
    levels, direct = relative_levels(transfer), directness(transfer, delays)
    even, inverted = same_levels(levels), inverted_mics(transfer)

    def echoes(n: int, other: int) -> bool:
        """Bands play in rhythm, so following another source proves nothing without its place."""
        quiet, follows = power[n] < _QUIET * power[other], likeness[n, other]
        same_place = (
            apart[n, other] < 2 * SAME_PLACE and even[n, other] and inverted[n] == inverted[other]
        )
        if same_place:
            return bool(quiet or follows > FOLLOWS)
        if direct[n] < _DIFFUSE * direct[other]:
            return bool(follows > (_FOLLOWS_IF_QUIET if quiet else FOLLOWS))
        return bool(quiet and follows > FOLLOWS and direct[n] < _BLURRED * direct[other])

    found: dict[int, Source] = {}
    for n in np.argsort(-power, kind="stable").tolist():
        owners = [k for k, source in found.items() if source.echo_of is None and echoes(n, k)]
        owner = max(owners, key=likeness[n].__getitem__, default=None)
        faint = bool(power[n] < _FAINT * power.max())
        found[n] = Source(
            delays[:, n], levels[:, n], active[n], echo_of=owner, faint=faint, inverted=inverted[n]
        )
    return [found[n] for n in range(len(separated))]


def envelope_likeness(sources: np.ndarray, stft: Stft) -> np.ndarray:
    """Correlation over time, averaged over the bins where both sources vary most."""
    size = np.abs(stft.analyse(sources))
    size -= size.mean(axis=1, keepdims=True)
    products = np.einsum("aji,bji->abi", size, size).astype(np.float64)
    spread = np.sqrt(np.einsum("aai->ai", products)) + 1e-30
    weight = np.sqrt(spread[:, None] * spread)
    return np.sum(products / weight, axis=2) / weight.sum(axis=2)
