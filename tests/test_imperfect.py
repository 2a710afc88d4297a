"""Recordings as they arrive: the same result as the clean one, or a refusal with the cause."""

import numpy as np
import pytest
from scenes import RATE, line_delays, scene, snr
from scipy.signal import resample_poly

from srilrma_cli import InputError, separate

QUICK = {"window_ms": 128, "iterations": 80}
MIX, IMAGES = scene(line_delays(2))
LEFT, RIGHT = MIX.T
THIRD = scene(line_delays(3, 2))[0][:, 2]
POP = np.eye(1, len(MIX), 5000)[0]
BUZZ = 1e-3 * (np.arange(len(MIX)) % 320 / 320 - 0.5)
HISS = np.random.default_rng(0).standard_normal(len(MIX))


def channels(*signals):
    return np.stack(signals, axis=1)


def late(signal, samples):
    return np.pad(signal, (samples, 0))[: len(signal)]


def as_16_bits(samples):
    return np.round(32768 * samples).astype(np.int16)


@pytest.fixture(scope="module", params=["auto", "tdoa-ilrma"])
def baseline(request):
    options = {"method": request.param, **QUICK}
    result = separate(MIX, RATE, **options)
    assert result.warnings == []
    return options, snr(IMAGES[:, :, 0], result.sources).min()


SAME = {
    "inverted": (channels(LEFT, -RIGHT), "inverted", [1, 2]),
    "unequal gain": (channels(LEFT, 0.01 * RIGHT), "gain of -40 dB", [1, 2]),
    "late": (channels(LEFT, late(RIGHT, 90)), None, [1, 2]),
    "offset": (MIX + np.array([0.3, -0.1]), "DC offset", [1, 2]),
    "dead": (channels(0 * LEFT, LEFT, RIGHT), "channel 1 is silent", [2, 3]),
    "stuck": (channels(LEFT, 0 * LEFT + 0.1, RIGHT), "stuck at 0.1", [1, 3]),
    "faint hiss": (channels(1e-4 * HISS, LEFT, RIGHT), "channel 1 is only hiss", [2, 3]),
    "loud hiss": (channels(LEFT, RIGHT, 0.2 * HISS), "channel 3 is only hiss", [1, 2]),
    "hiss and a pop": (
        channels(1e-4 * HISS + 0.05 * POP, LEFT, RIGHT),
        "channel 1 shares no",
        [2, 3],
    ),
    "two buzzing": (
        channels(BUZZ + 1e-5 * HISS, BUZZ + 1e-5 * HISS[::-1] + late(BUZZ, 9), LEFT, RIGHT),
        "channel ",
        [3, 4],
    ),
    "drift": (MIX + np.outer(np.linspace(0, 1, len(MIX)) ** 2, [0.2, -0.1]), "DC offset", [1, 2]),
    "delayed copy": (channels(LEFT, RIGHT, late(LEFT, 5)), "delayed or filtered copy", [1, 2]),
    "dies": (
        channels(LEFT, RIGHT, THIRD * (np.arange(len(MIX)) < 2 * RATE)),
        "channel 3 drops out at 2.",
        [1, 2],
    ),
    "copy": (channels(LEFT, -0.3 * LEFT, RIGHT), "copy of channel 1", [1, 3]),
    "downmix": (channels((LEFT + RIGHT) / 2, LEFT, RIGHT), "mix of channels 2, 3", [2, 3]),
    "difference": (channels(LEFT, RIGHT, LEFT - RIGHT), "mix of channels 1, 2", [1, 2]),
}


@pytest.mark.parametrize("fault", SAME)
def test_faulty_channels(baseline, fault):
    (options, clean), (samples, notice, used) = baseline, SAME[fault]
    result = separate(samples, RATE, **options)
    assert snr(IMAGES[:, :, 0], result.sources).min() > clean - 1.5
    assert notice in result.warnings[0] if notice else not result.warnings
    assert (result.channels, result.reference_channel) == (used, used[0])
    expected = line_delays(2)[:, 1] + (90 if fault == "late" else 0)
    np.testing.assert_allclose(result.delays[:, used[1] - 1], expected, atol=0.1)


@pytest.mark.parametrize("level", [1e-12, 1e-4, 32768, 1e12])
def test_any_level(baseline, level):
    result = separate(MIX * level, RATE, **baseline[0])
    assert snr(IMAGES[:, :, 0], result.sources / level).min() > baseline[1] - 0.5


@pytest.mark.parametrize("tone", [0, 2e-4])
def test_long_silence_and_room_tone(baseline, tone):
    padded = np.pad(MIX, ((20 * RATE, 9 * RATE), (0, 0)))
    padded += tone * np.random.default_rng(1).standard_normal(padded.shape)
    result = separate(padded, RATE, **baseline[0])
    assert snr(IMAGES[:, :, 0], result.sources[:, 20 * RATE : 26 * RATE]).min() > baseline[1] - 1
    np.testing.assert_allclose(result.sources.sum(axis=0), padded[:, 0], atol=1e-5)


@pytest.mark.parametrize("rate", [22050, 44100, 96000])
def test_an_empty_top_band(baseline, rate):
    samples = as_16_bits(resample_poly(MIX, rate, RATE))
    result = separate(samples, rate, **baseline[0])
    truth = 32768 * resample_poly(IMAGES[:, :, 0], rate, RATE, axis=1)
    assert snr(truth, result.sources).min() > baseline[1] - 1.5
    np.testing.assert_allclose(result.delays, line_delays(2) * rate / RATE, atol=0.2)


@pytest.mark.parametrize(
    ("rate", "count", "least_db"), [(8000, 2, 14), (48000, 2, 14), (48000, 3, 2.5)]
)
def test_the_top_of_a_full_band_is_separated_too(rate, count, least_db):
    mix, images = scene(line_delays(2, count) * rate / RATE, rate=rate)
    result = separate(mix, rate, sources=count, **QUICK)
    top = (
        np.fft.rfft(s)[:, len(mix) // 4 :].copy()
        for s in (images[:, :, 0], result.sources.astype(float))
    )
    assert snr(*(spectrum.view(float) for spectrum in top)).min() > least_db
    # The fit of more sources than microphones has a class for noise, which takes a trace.
    assert snr(mix[:, 0], result.sources.sum(axis=0)) > (80 if count == 2 else 40)


@pytest.mark.parametrize(
    "samples", [channels(0 * LEFT, LEFT, RIGHT), channels(0 * LEFT, LEFT, -late(RIGHT, 60))]
)
def test_priors_refer_to_the_file_as_given(samples):
    result = separate(
        samples, RATE, method="sr-ilrma", array="linear:0.06", azimuths=[139, 53], **QUICK
    )
    assert snr(IMAGES[::-1, :, 0], result.sources).min() > 15
    assert [found[0] for found in result.azimuths] == pytest.approx([139, 53], abs=4)


def test_chosen_channels_and_reference():
    result = separate(
        channels(LEFT, HISS * np.nan, RIGHT), RATE, channels="1,3", ref_channel=3, **QUICK
    )
    assert snr(IMAGES[::-1, :, 1], result.sources).min() > 15
    np.testing.assert_allclose(result.delays, [[-2.1, np.nan, 0], [1.7, np.nan, 0]], atol=0.1)


def test_an_offset_between_stretches_of_digital_silence(baseline):
    result = separate(np.pad(MIX + 0.2, ((3 * RATE, 3 * RATE), (0, 0))), RATE, **baseline[0])
    assert snr(IMAGES[:, :, 0], result.sources[:, 3 * RATE : -3 * RATE]).min() > baseline[1] - 1


def test_a_dropout_in_one_of_two_channels_spoils_only_its_own_time():
    samples = MIX.copy()
    samples[4 * RATE : 5 * RATE, 1] = 0
    result = separate(samples, RATE, **QUICK)
    assert "channel 2 drops out at 4.0 s" in result.warnings[0]
    intact, gap = slice(round(3.8 * RATE)), slice(round(4.2 * RATE), round(4.8 * RATE))
    assert snr(IMAGES[:, intact, 0], result.sources[:, intact]).min() > 18
    np.testing.assert_allclose(result.sources[:, gap].sum(axis=0), LEFT[gap], atol=1e-5)


def test_clipping_is_reported():
    resampled = resample_poly(np.clip(resample_poly(MIX, 4, 1), -0.08, 0.08), 3, 4)
    assert "clipping" in separate(resampled, 3 * RATE, **QUICK).warnings[0]
    assert "clipping" in separate(np.clip(MIX, -0.2, 0.2), RATE, **QUICK).warnings[0]


def with_value(value):
    samples = MIX.copy()
    samples[RATE, 1] = value
    return samples


REFUSED = {
    "one channel": LEFT,
    "copies of one signal": channels(LEFT, LEFT),
    "channel 2 is a copy": as_16_bits(0.01 * channels(LEFT, 0.4 * LEFT)),
    "channel 2 is silent": channels(LEFT, 0 * LEFT),
    "channel 2 is only hiss": channels(LEFT, HISS),
    "silent throughout": 0 * MIX + 0.25,
    "too short": MIX[:1000],
    r"too short \(0.000": MIX[:0],
    "too short: it has 0.2": MIX[:4000],
    "channel 2 holds NaN at 1.000 s": with_value(np.nan),
    "channel 2 holds infinity at 1.000 s": with_value(-np.inf),
    "limit is 16": np.zeros((100, 17)),
    "frames, channels": MIX.T,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals(cause):
    with pytest.raises(InputError, match=cause):
        separate(REFUSED[cause], RATE)
