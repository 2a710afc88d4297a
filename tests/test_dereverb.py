"""--dereverb: the kernel, the recording that it makes, and what the user gets."""

import errno
import tempfile
from functools import cache

import equations
import numpy as np
import pytest
from rooms import around, line, responses, voice
from scenes import RATE, snr
from scipy.signal import fftconvolve, resample_poly

from srilrma_cli import InputError, separate
from srilrma_cli.dsp.recording import InMemory
from srilrma_cli.engine import echo
from srilrma_cli.files.priors import load_knowledge
from srilrma_cli.pipeline.run import analyse
from srilrma_cli.prepare import dereverberated
from srilrma_cli.prepare.selection import select_channels
from srilrma_cli.resolving import resolve

EARLY = round(0.055 * RATE)  # 50 ms after the direct sound
QUICK = {"method": "auxiva", "iterations": 10, "dereverb": True}


@cache
def hall(talkers=1, mics=3, spacing=0.06):
    """The mixture (frames, mics), and each talker's early sound at the first microphone."""
    mix, early = 0, []
    for n, place in enumerate(around([50, 125][:talkers], 1.8)):
        dry, room = voice(n, 8), responses(place, line(mics, spacing), t60=0.7, seed=n)
        mix = mix + fftconvolve(dry[:, None], room, axes=0)[: len(dry)]
        early.append(fftconvolve(dry, room[:EARLY, 0])[: len(dry)])
    return mix, np.stack(early)


def treated(samples, rate=RATE):
    """The recording that the fits read."""
    settings = resolve(QUICK)
    selection = select_channels(samples.shape[1], rate, settings, load_knowledge(settings))
    return analyse(InMemory(samples, rate), selection, settings).recording.patched


def cleaned(samples, rate=RATE):
    return treated(samples, rate).read(0, len(samples)).T


@pytest.mark.parametrize(
    ("mics", "taps", "frames", "apart"),
    [(1, 1, 37, 1), (2, 7, 301, 1), (3, 4, 256, 0.03), (16, 2, 258, 1)],
)
def test_the_kernel_follows_the_equations(mics, taps, frames, apart):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((19, mics, frames, 2)) @ [1, 1j]
    x = (x[:, :1] + apart * x) * rng.uniform(0.01, 1, (19, 1, frames))
    counted = rng.random(frames) > 0.1
    expected = equations.late_echo(x, counted, taps, echo.DELAY, echo.ITERATIONS, echo.FLOOR)
    np.testing.assert_allclose(echo.predicted(x, counted, taps), expected, atol=0.01)


def test_silence_copies_tones_and_scraps_stay_bounded():
    talk, tone = 20 * voice(0, 2), np.sin(0.3 * np.arange(2 * RATE))
    for signal in [0 * talk] * 2, [talk] * 16, [talk, 0 * talk], [tone] * 2, [talk[:100]] * 16:
        signal = np.array(signal, np.float32)
        assert np.abs(echo.late_echo(signal, RATE)).max() <= 2 * np.abs(signal).max()


@pytest.mark.parametrize("spacing", [0.06, 0.005])
def test_one_talker_keeps_the_early_sound_and_the_residual_gets_the_echo(spacing):
    mix, (early,) = hall(spacing=spacing)
    result = separate(mix, RATE, dereverb=True, sources=1, iterations=20)
    assert snr(early, result.sources[0]) > snr(early, mix[:, 0]) + 8
    assert snr(mix[:, 0] - early, result.residual) > 8
    np.testing.assert_allclose(result.sources[0] + result.residual, mix[:, 0], atol=1e-6)


def test_a_named_method_separates_better_and_alike_on_any_threads():
    mix, early = hall(talkers=2)
    options = {"method": "auxiva", "sources": 2, "iterations": 20}
    plain = separate(mix, RATE, **options).sources
    one, three = (separate(mix, RATE, dereverb=True, threads=n, **options).sources for n in (1, 3))
    assert one.tobytes() == three.tobytes()
    before, after = (max(snr(early, s).mean(), snr(early, s[::-1]).mean()) for s in (plain, one))
    assert after > before + 3


def test_stretches_join_without_a_seam(monkeypatch):
    mix, (early,) = hall()
    monkeypatch.setattr(dereverberated, "_STRETCH_SECONDS", 3)
    assert snr(early, cleaned(mix)[:, 0]) > snr(early, mix[:, 0]) + 3

    def delayed(signal, rate):
        return 0.5 * np.pad(signal, [(0, 0), (rate // 2, 0)])[:, : signal.shape[1]]

    # With the same filter in every stretch, the joins must not show at all.
    monkeypatch.setattr("srilrma_cli.pipeline.run.late_echo", delayed)
    np.testing.assert_allclose(cleaned(mix), mix - delayed(mix.T, RATE).T, atol=1e-6)

    # With another in each, one must give way to the next gradually.
    levels = iter([0.0, 1.0, -1.0])
    monkeypatch.setattr("srilrma_cli.pipeline.run.late_echo", lambda x, _: 0 * x + next(levels))
    taken = (mix - cleaned(mix))[:, 0]
    assert 0 < np.abs(np.diff(taken)).max() < 1e-3 * np.ptp(taken)


def test_reads_agree_wherever_they_start_and_silence_stays_silent():
    mix = hall()[0].copy()
    mix[3 * RATE : 5 * RATE] = mix[6 * RATE : round(6.5 * RATE)] = mix[-2 * RATE // 3 :] = 0
    recording = treated(mix)
    whole = recording.read(0, len(mix))
    assert not whole.T[mix == 0].any()
    for start, stop in (70_001, len(mix)), (5, 60_000):
        np.testing.assert_array_equal(recording.read(start, stop), whole[:, start:stop])


def test_offsets_gains_lags_and_a_dead_channel_do_no_harm():
    mix, lag = hall()[0], round(0.01 * RATE)
    late = np.pad(mix[:, 2], (lag, 0))[:-lag]
    faulty = np.column_stack([mix[:, 0] + 0.2, 0 * late, -0.02 * mix[:, 1], late])
    taken, expected = faulty - cleaned(faulty), mix - cleaned(mix)
    assert not taken[:, 1].any()
    restored = np.stack([taken[:-lag, 0], taken[:-lag, 2] / -0.02, taken[lag:, 3]])
    assert snr(expected[:-lag].T, restored).min() > 20


def test_another_rate_loses_its_echo_too():
    mix, (early,) = hall()
    back = resample_poly(cleaned(resample_poly(mix, 441, 160), 44100)[:, 0], 160, 441)
    assert snr(early, back) > snr(early, mix[:, 0]) + 8


def test_channels_that_share_no_sound_are_treated_one_at_a_time():
    mix, (early,) = hall()
    both = np.column_stack([mix[:, 0], voice(5, 8)])
    result = separate(both, RATE, dereverb=True)
    assert any("share no sound" in warning for warning in result.warnings)
    assert snr(early, result.sources[0]) > snr(early, mix[:, 0]) + 1


def test_a_full_temporary_folder_is_explained(monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(InputError, match="TMPDIR"):
        separate(hall()[0], RATE, **QUICK)
