"""The direct paths that best explain a recording's onsets, found by greedy pursuit.

Each 64 ms patch proposes a place, by GCC-PHAT (Knapp and Carter 1976) and by its levels. Noise and
echo come from everywhere, so once the spectra are whitened against them they support no place.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..dsp.recording import stretches
from ..dsp.steering import adjoint, correlation_peaks, spread_mics
from ..dsp.stft import Stft
from ..dsp.threads import share
from .cacgmm import cosines, directions
from .onsets import HOP_MS, WINDOW_MS, onset_weights
from .places import Places

PATCH_MS = 64
_FRAMES = PATCH_MS // HOP_MS
_MICS, _PROPOSALS = 4, 160  # more of either only cost time
_MOST_PATHS = 12
_BAND, _BATCH = 8, 8  # bins, and patches, whose products fit in the cache
_KEPT_WEIGHT = 0.995  # the patches that hold the rest of the onsets are not worth their time
_LOADING = 0.1  # added to the echo's covariance, or whitening would magnify errors of gain
_SHARPNESS = 4  # a patch that two sources share then supports no place between them
_AS_GOOD = 0.95  # delays fit some of the noise, so gains alone need not do quite as well
_SWAY = 0.045  # radians: a head that moves by 5 cm at a metre stays one place
_APERTURES = np.geomspace(0.2, 100, 120)  # samples
_RESOLUTION = 0.5  # samples: how finely even the smallest array can measure


@dataclass(frozen=True)
class DirectPaths:
    """Each path explains the most of what the earlier ones leave."""

    places: Places
    weights: np.ndarray  # (patch,): how much onset each holds
    match: np.ndarray  # (path, patch): from 0 for echo to 1 for that path alone
    apertures: np.ndarray  # (mic - 1,): the longest delay behind the first microphone
    coincident: bool  # whether gains alone explain the paths, as at an XY or Ambisonic microphone
    measured: np.ndarray  # the patches that have onsets, for which the next two hold statistics
    phases: np.ndarray
    products: np.ndarray

    def places_in(self, trust: np.ndarray) -> Places:
        """The path in each set of patches. `trust` (set, patch) says how much each belongs."""
        counts = (trust[:, self.measured] + 1e-9).astype(np.float32)
        fitted = _places(*(np.tensordot(counts, each, 1) for each in (self.phases, self.products)))
        return fitted.take(np.arange(len(trust)) + len(trust) * self.coincident)

    @property
    def support(self) -> np.ndarray:
        return self.weights * self.match**_SHARPNESS

    @property
    def owned(self) -> np.ndarray:
        """(path, patch): the support, where no other path has more."""
        support = self.support
        return support * (support == support.max(axis=0))

    @property
    def added(self) -> np.ndarray:
        """(path, patch): the support that no earlier path has."""
        return np.diff(np.maximum.accumulate(self.support), axis=0, prepend=0)

    @property
    def shares(self) -> np.ndarray:
        """What each path adds, beside the first."""
        totals = self.added.sum(axis=1)
        return totals / (totals[0] + 1e-20)


def direct_paths(signal: np.ndarray, rate: float, least: float = 1, fewest: int = 1) -> DirectPaths:
    """Those whose share is over `least`, and in any case the first `fewest`."""
    stft, mics = Stft.from_ms(rate, WINDOW_MS, HOP_MS), spread_mics(len(signal), _MICS)
    patches = max((stft.frames(signal.shape[1]) - 2) // _FRAMES, 1)
    signal = np.pad(signal, ((0, 0), (0, _FRAMES * stft.hop)))
    spectra = stft.analyse(signal)[:, 2 : 2 + patches * _FRAMES]
    power = np.mean([np.abs(spectra[mic]) ** 2 for mic in mics], axis=0) + np.float32(1e-20)
    weights, dying = onset_weights(power)
    echo = _echo_covariance(spectra, power, dying)

    totals = weights.reshape(patches, -1).sum(axis=1)
    ranked = np.argsort(-totals, kind="stable")
    kept = ranked[: 1 + np.searchsorted(np.cumsum(totals[ranked]), _KEPT_WEIGHT * totals.sum())]
    spectra = spectra.reshape(len(signal), patches, _FRAMES, -1).swapaxes(0, 1)[kept].swapaxes(0, 1)
    weights = weights.reshape(patches, _FRAMES, -1)[kept]
    phases, products = _patch_statistics(spectra, weights)

    proposing = np.arange(0, len(kept), -(-len(kept) // _PROPOSALS))
    proposed = _places(phases[proposing], products[proposing])
    match = _match(
        spectra[mics] if len(mics) < len(signal) else spectra,
        weights,
        echo[:, mics][..., mics],
        proposed.at(mics),
        stft,
    )
    as_spaced, as_coincident = np.split(totals[kept] * match**_SHARPNESS, 2)
    coincident = bool(as_coincident.max(axis=0).sum() > _AS_GOOD * as_spaced.max(axis=0).sum())
    coincident &= bool(
        np.percentile(np.abs(proposed.delays[:, : len(proposing)]), 40) < _RESOLUTION
    )
    family = slice(len(proposing), None) if coincident else slice(len(proposing))
    proposed, match = proposed.take(family), match[family]
    apertures = _RESOLUTION + (not coincident) * _apertures(echo, stft.omega, proposed.delays)
    near = proposed.angles(proposed, apertures) < _SWAY
    match = np.stack([match[own].max(axis=0) for own in near])
    match = match[pursue(totals[kept] * match**_SHARPNESS, least, fewest, max(fewest, _MOST_PATHS))]

    everywhere = np.zeros((len(match), patches), np.float32)
    everywhere[:, kept] = match
    paths = DirectPaths(proposed, totals, everywhere, apertures, coincident, kept, phases, products)
    # A path's own patches together place it far better than the one that proposed it.
    trust = (everywhere == everywhere.max(axis=0)) * everywhere**_SHARPNESS
    return replace(paths, places=paths.places_in(trust))


def _patch_statistics(spectra: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each patch: its phases against the first microphone (mic, bin), and the real part of
    its covariance (mic, mic). Every point counts by its weight, whatever its power."""
    mics, patches, _, bins = spectra.shape
    phases = np.empty((patches, mics, bins), np.complex64)
    products = np.empty((patches, mics, mics), np.float32)

    def measure(first: int, last: int) -> None:
        for start in range(first * _BATCH, last * _BATCH, _BATCH):
            at = slice(start, start + _BATCH)
            points, counts = spectra[:, at].swapaxes(0, 1), weights[at, None]
            sizes = np.abs(points) + np.float32(1e-15)
            phasors = points * np.reciprocal(sizes)
            phases[at] = np.sum(phasors * (phasors[:, :1].conj() * counts), axis=2)
            units = points * np.sqrt(counts / np.sum(sizes**2, axis=1, keepdims=True))
            parts = np.ascontiguousarray(units).view(np.float32).reshape(len(units), mics, -1)
            products[at] = parts @ parts.swapaxes(1, 2)

    share(measure, -(-patches // _BATCH))
    return phases, products


def _places(phases: np.ndarray, products: np.ndarray) -> Places:
    """Two for each patch: first as spaced microphones would hear it, then as coincident ones."""
    delays = correlation_peaks(phases)[0].T
    delays[0] = 0
    levels = np.sqrt(np.einsum("pmm->mp", products)) + 1e-15
    signed = np.linalg.eigh(products)[1][..., -1].T
    signed *= np.where(signed[0] < 0, -1, 1)
    return Places(np.hstack([delays, 0 * delays]), np.hstack([levels, signed]).astype(float))


def _echo_covariance(spectra: np.ndarray, power: np.ndarray, dying: np.ndarray) -> np.ndarray:
    """(bin, mic, mic) of sound that is dying away, with a mean diagonal of 1."""
    scale = np.sqrt(dying[::4] / power[::4])
    points = np.ascontiguousarray((spectra[:, ::4] * scale).transpose(2, 0, 1))
    covariance = (points @ adjoint(points)).astype(complex)
    return covariance / (np.einsum("imm->i", covariance).real / len(spectra) + 1e-20)[:, None, None]


def _match(
    spectra: np.ndarray, weights: np.ndarray, echo: np.ndarray, places: Places, stft: Stft
) -> np.ndarray:
    """(place, patch): the mean squared cosine between whitened onsets and a place, less chance."""
    mics, patches, frames, bins = spectra.shape
    white = np.linalg.inv(np.linalg.cholesky(echo + _LOADING * np.eye(mics))).astype(np.complex64)
    points = np.empty((bins, mics**2, patches), np.float32)
    bands = list(stretches(0, bins, _BAND))

    def measure(start: int, stop: int) -> None:
        for first, last in bands[start:stop]:
            band = np.ascontiguousarray(spectra[..., first:last].transpose(3, 0, 2, 1))
            each = directions(white[first:last] @ band.reshape(last - first, mics, -1))
            each *= weights[..., first:last].T.reshape(last - first, 1, -1)
            points[first:last] = each.reshape(last - first, -1, frames, patches).sum(axis=2)

    share(measure, len(bands))
    waves = cosines(white @ places.steering(stft.omega)).swapaxes(0, 1).reshape(places.size, -1)
    totals = weights.sum(axis=(1, 2))
    return np.clip(
        (mics * (waves @ points.reshape(-1, patches)) - totals) / (mics - 1) / (totals + 1), 0, 1
    )


def pursue(support: np.ndarray, least: float, fewest: int, most: int) -> list[int]:
    """The rows of `support` that together cover its columns best, the most needed first.

    Beyond the `fewest`, each must add the share `least` of what the first one covers.
    """
    chosen: list[int] = []
    explained = np.zeros(support.shape[1], np.float32)
    first = support.sum(axis=1).max()
    while len(chosen) < most:
        gains = np.maximum(support - explained, 0).sum(axis=1)
        if len(chosen) >= fewest and gains.max() <= least * first:
            break
        chosen.append(int(gains.argmax()))
        explained = np.maximum(explained, support[chosen[-1]])
    # An early choice may lie between two sources. Once both are chosen it adds little, so the
    # order comes from dropping the path that would be missed least, again and again.
    order: list[int] = []
    while len(chosen) > 1:
        second, best = np.sort(support[chosen], axis=0)[-2:]
        losses = (support[chosen] == best) @ (best - second)
        order.insert(0, chosen.pop(int(losses.argmin())))
    return chosen + order


def _apertures(echo: np.ndarray, omega: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """Echo comes from all sides, so its coherence is sinc(ω · aperture), to some scale.

    The `delays` heard bound that fit, which noise and far-flung microphones can mislead.
    """
    tilt = np.sqrt(omega[2:])
    shapes = np.sinc(_APERTURES[:, None] * omega[2:] / np.pi) / tilt
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    fitted = _APERTURES[np.argmax(echo[2:, 0, 1:].real.T / tilt @ shapes.T, axis=1)]
    return np.maximum(fitted, np.percentile(np.abs(delays[1:]), 60, axis=1))
