"""Whether a channel only repeats others at every moment, so that leaving it out loses nothing.

Sums or probes can propose a copy or a mix, but a brief remark hardly shows in them.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..dsp.recording import Recording, stretches
from ..dsp.spans import Span, joined, overlapping, runs, widened

_PROBES, _PROBE_SECONDS = 48, 0.05
_HOP_SECONDS, _HOPS_A_READ = 0.064, 64  # A moment lasts two hops.
_BAND_EDGES_HZ = 100, 400, 800, 1300, 2000, 3000, 4500, 7000
_VOICE_BANDS, _SYLLABLE_HOPS = 5, 4
# These shares of a band's power may be unexplained for a moment, and for as long as a syllable.
# AAC and Opus at 48 to 64 kbit/s briefly leave up to 0.35.
_IF_EXACT, _IF_CODED = (0.05, 1e-3), (0.5, 0.2)
_IN_TREBLE = 1.5  # Above the voice bands, AAC puts noise in place of sound, even in dual mono.
_CODED = 1e-4  # Lossy coding leaves more than this share of a band in a quarter of the moments.
_UNCLIPPED = 0.5  # Below this share of its peak, a channel is neither clipped nor limited.
_OVER_HISS = 10  # Steady noise never has this many times the power of its 10th percentile.
_MASKED = 1e-3  # A codec may drop a band that has this share of its moment's power.
_INAUDIBLE = 1e-5  # This share of the channel's mean power is too faint to be a voice.


def read_probes(recording: Recording, channels: list[int]) -> np.ndarray:
    """(channel, probe, sample): short stretches from all over the recording."""
    length = min(round(_PROBE_SECONDS * recording.rate), recording.frames)
    starts = np.unique(np.linspace(0, recording.frames - length, _PROBES).astype(int)).tolist()
    probes = np.stack([recording.read(at, at + length)[channels] for at in starts], axis=1)
    return np.nan_to_num(probes, posinf=0, neginf=0)  # The checks will refuse those.


def own_moments(
    recording: Recording, channel: int, parts: list[int], taps: np.ndarray, peaks: np.ndarray
) -> tuple[Span, ...]:
    """When `channel` holds more than the sum of `parts`, each through its own filter.

    `taps` (part, tap) are those filters, centred; one tap is a plain weight. `peaks` are the
    largest samples of the channel and then of each part.
    """
    hop = max(round(_HOP_SECONDS * recording.rate), 8)
    margin, found = taps.shape[1] // 2, []
    # A mix's faders may move. A difference gets no such freedom, as it could then cancel a voice.
    faders = len(parts) == 1 or taps.min() > -0.01
    for start, stop in stretches(0, recording.frames, _HOPS_A_READ * hop):
        first, last = max(start - margin, 0), min(stop + hop + margin, recording.frames)
        samples = recording.read(first, last)[[channel, *parts]]
        samples = np.nan_to_num(samples, posinf=0, neginf=0)  # The checks will refuse those.
        offsets = samples.mean(axis=1, keepdims=True)
        heard = _filtered(samples[1:] - offsets[1:], taps)
        # Only the parts say where clipping may be, so the channel's own sound cannot hide itself.
        sizes = np.abs(np.vstack([heard.sum(axis=0), samples[1:] - offsets[1:]]))
        quiet = np.all(sizes <= _UNCLIPPED * peaks[:, None], axis=0)
        waves = np.vstack([samples[0] - offsets[0], heard]) * quiet / (peaks[0] or 1)
        waves = waves[:, start - first : stop - first + hop]
        found.append(_band_powers(waves, hop, recording.rate, faders))
    own, level, left = np.concatenate(found, axis=2)
    sounding = own.sum(axis=0) > 1e-12 * own.max(initial=0)
    if not sounding.any():
        return ((0, recording.frames),)  # Nothing could be compared.
    level = widened(level + _MASKED * level.sum(axis=0), 1, 1)  # Codecs smear sound in time.
    left -= _OVER_HISS * np.percentile(left[:, sounding], 10, axis=1, keepdims=True)
    left -= _INAUDIBLE * own.sum(axis=0).mean()
    share = left / (level + 1e-300)
    coded = np.percentile(share[:, sounding], 75, axis=1).max() > _CODED
    brief, lasting = _IF_CODED if coded else _IF_EXACT
    voice, treble = share[:_VOICE_BANDS].max(axis=0), share[_VOICE_BANDS:].max(axis=0, initial=0)
    # A codec that runs out of bits spoils a single moment.
    more = [(a, b) for a, b in runs((voice > brief) | (treble > _IN_TREBLE)) if b - a > coded]
    more += [(a, b) for a, b in runs(voice > lasting) if b - a >= _SYLLABLE_HOPS]
    return overlapping([(a * hop, (b + 1) * hop) for a, b in joined(more)], 0, recording.frames)


def _filtered(signals: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """SciPy has this too, but importing it would take longer than a short recording's fit."""
    if taps.shape[1] == 1:
        return signals * taps
    size, middle = 1 << (signals.shape[1] + taps.shape[1]).bit_length(), (taps.shape[1] - 1) // 2
    whole = np.fft.irfft(np.fft.rfft(signals, size) * np.fft.rfft(taps, size))
    return whole[:, middle : middle + signals.shape[1]]


def _band_powers(waves: np.ndarray, hop: int, rate: int, faders: bool) -> np.ndarray:
    """(3, band, moment): the power of the first wave, of the others, and of what they leave."""
    short = max(2 * hop - waves.shape[1], -waves.shape[1] % hop)
    moments = sliding_window_view(np.pad(waves, ((0, 0), (0, short))), 2 * hop, axis=1)[:, ::hop]
    edges = np.unique(np.minimum(np.multiply(_BAND_EDGES_HZ, 2 * hop) // rate, hop))
    spectra = np.fft.rfft(moments * np.hanning(2 * hop))[..., edges[0] : edges[-1]].swapaxes(0, 1)
    own, parts = spectra[:, :1], spectra[:, 1:]
    gains = np.ones((len(own), parts.shape[1], 1))
    if faders:
        products = (parts @ spectra.conj().swapaxes(1, 2)).real
        gains = np.linalg.pinv(products[..., 1:], 1e-9, hermitian=True) @ products[..., :1]
    left = own - gains.swapaxes(1, 2) @ parts
    powers = [np.sum(np.abs(each) ** 2, axis=1).T for each in (own, parts, left)]
    return np.add.reduceat(powers, edges[:-1] - edges[0], axis=1)
