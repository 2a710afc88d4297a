"""Damage that costs only its own moment or channel, and healthy sound that raises no alarm."""

import json

import numpy as np
import pytest
import soundfile as sf
from results import findings, report, sources
from rooms import around, instrument, line, record, voice
from scenes import RATE, heard, line_delays, scene, snr, talker
from scipy.signal import butter, istft, sosfilt, stft

from srilrma_cli import InputError, separate

QUICK = {"window_ms": 128, "iterations": 60, "sources": 2}
RNG = np.random.default_rng(0)
MIX, IMAGES = record([voice(1, 8), voice(2, 8)], around([130, 50], 1), line(4, 0.05), t60=0.25)
MIX += 1e-4 * RNG.standard_normal(MIX.shape)
NOISE = RNG.standard_normal(MIX.shape)
TIME = np.arange(len(MIX)) / RATE


def scored(samples, channels=(1, 2, 3, 4), span=slice(None), images=IMAGES, **options):
    """The result, and its mean SNR at its own reference. `channels` place the microphones."""
    result = separate(samples, RATE, **QUICK | options)
    truth = images[:, span, channels.index(result.reference_channel)]
    return result, max(snr(order, result.sources[:, span]).mean() for order in (truth, truth[::-1]))


@pytest.fixture(scope="module")
def clean_db():
    result, decibels = scored(MIX)
    assert result.warnings == []
    return decibels


@pytest.mark.parametrize(("damaged", "length"), [([2, 3], 256), ([0], 256), ([1], 3200)])
def test_bursts_are_filled_in_from_the_other_channels(clean_db, damaged, length):
    samples = MIX.copy()
    for start in np.random.default_rng(1).integers(0, len(MIX) - length, 3200 // length):
        samples[start : start + length, damaged] = NOISE[:length, damaged]
    result, decibels = scored(samples)
    assert decibels > clean_db - 3
    assert result.channels == [1, 2, 3, 4]
    assert f"channel {', '.join(str(c + 1) for c in damaged)} has bursts" in result.warnings[0]
    np.testing.assert_allclose(result.residual, (samples - MIX)[:, 0], atol=0.2)


def test_clicks_in_every_channel_cost_only_their_moments():
    samples, intact = MIX.copy(), np.ones(len(MIX), bool)
    for start in range(5000, len(MIX), 10000):
        samples[start : start + 200] = NOISE[start : start + 200]
        intact[start - 1000 : start + 1200] = False
    assert scored(samples, span=intact)[1] > 17


def test_a_drum_beside_one_microphone_is_a_source():
    drum = np.zeros(len(MIX))
    for start in range(9000, len(MIX) - 2000, 25000):
        drum[start : start + 2000] = NOISE[:2000, 0] * np.exp(-np.arange(2000) / 300)
    mics = line(2, 1.4)
    mix, _ = record([voice(1, 8), drum], [around([90], 1)[0], mics[1] + 0.1], mics, t60=0.25)
    assert not any("bursts" in text for text in separate(mix, RATE, **QUICK).warnings)


@pytest.mark.parametrize("tone", [1e-4, 1e-3])
def test_a_short_remark_in_long_room_tone_is_no_bang(tone):
    remark = (TIME > 3) & (TIME < 5)
    result, decibels = scored(MIX * remark[:, None] + tone * NOISE, span=remark)
    assert decibels > 10
    assert [text[:4] for text in result.warnings] == ["only"]


def test_a_briefly_muted_channel_does_not_make_the_others_sound_a_burst():
    samples = MIX[:, :2].copy()
    muted = (TIME > 3) & (TIME < 3.5)
    samples[muted, 1] = 1e-4 * NOISE[muted, 1]
    assert not any("bursts" in text for text in separate(samples, RATE, **QUICK).warnings)


@pytest.mark.parametrize("level", [3, 0.3, 1e-4])
def test_a_reference_that_turns_to_noise_is_replaced(level):
    samples = MIX.copy()
    samples[TIME > 4, 0] = level * MIX.std() * NOISE[TIME > 4, 0]
    result, decibels = scored(samples)
    assert result.channels == [2, 3, 4]
    assert "channel 1 turns to noise" in result.warnings[0]
    assert decibels == pytest.approx(scored(MIX[:, 1:], images=IMAGES[..., 1:])[1], abs=0.01)


def test_when_one_of_two_turns_to_noise_the_other_keeps_the_sound():
    samples = MIX[:, [0, 3]]
    samples[TIME > 6, 0] = 0.2 * NOISE[TIME > 6, 0]
    result, decibels = scored(samples, (1, 0, 0, 2), slice(4 * RATE))
    assert decibels > 11
    np.testing.assert_allclose(result.sources[:, TIME > 6].sum(0), MIX[TIME > 6, 3], atol=1e-5)


@pytest.mark.parametrize("late", [200, 480])
def test_an_arrays_processed_output_is_left_out(clean_db, late):
    spectra = stft((MIX + 3e-3 * NOISE).mean(axis=1), nperseg=256)[2]
    power = np.abs(spectra) ** 2
    denoised = istft(spectra * (power / (power + 10 * np.median(power, axis=1)[:, None])))[1]
    levelled = denoised[: len(MIX)] * 10 ** (0.3 * np.sin(2 * TIME))
    result, decibels = scored(np.c_[np.roll(levelled, late), MIX], (2, 3, 4, 5))
    assert "channel 1 is late and its level wanders" in result.warnings[0]
    assert decibels == pytest.approx(clean_db, abs=0.01)


def test_loud_crackle_that_two_channels_share_does_not_outvote_the_microphones():
    crackle = NOISE[:, 0] * np.repeat(RNG.random(len(MIX) // 80) ** 4, 80)
    broken = crackle, 0.02 * np.roll(crackle, 3) + 1e-3 * NOISE[:, 1]
    assert separate(np.c_[*broken, MIX[:, :2]], RATE, **QUICK).channels == [3, 4]


def test_a_microphone_beside_a_fan_is_kept_but_is_not_the_reference():
    samples = MIX.copy()
    samples[:, 0] += 0.5 * MIX.std() * NOISE[:, 0]
    result = separate(samples, RATE, **QUICK)
    assert (result.channels, result.reference_channel) == ([1, 2, 3, 4], 2)
    assert result.warnings == ["the reference is channel 2, as 1 has loud steady noise of its own"]


@pytest.mark.parametrize("at", [0, 4.8])
def test_a_bang_costs_only_its_moment(at):
    mix, images = record(
        [instrument(n, 8) for n in (3, 4)], around([130, 50], 1), line(2, 0.1), 0.2
    )
    bang = 30 * np.abs(mix).max() * NOISE[:, :2] / 4 * np.exp(-8 * TIME)[:, None]
    rest = (at - 0.3 > TIME) | (at + 1.2 < TIME)
    result, decibels = scored(
        mix + np.roll(bang, round(at * RATE), axis=0), span=rest, images=images
    )
    assert decibels > scored(mix, span=rest, images=images)[1] - 2.5
    assert f"a bang at {at:.1f} s" in result.warnings[0]
    assert np.abs(result.sources).max() < 2 * np.abs(mix).max()


def test_quiet_music_before_long_applause_is_not_room_tone(cli):
    organ = np.sin(2 * np.pi * np.cumsum(np.repeat(RNG.choice([300, 700, 1500], 32), 4000)) / RATE)
    music = heard(0.01 * organ + 0.005 * NOISE[:, 2], [0, 1])
    sf.write("mix.wav", np.r_[music, 0.25 * NOISE[:, :2]], RATE, "FLOAT")
    assert json.loads(cli("inspect", "mix.wav", "--json").stdout)["plan"]["fitted_seconds"] == 16


@pytest.mark.parametrize("floor", [0, 1e-5])
def test_talkers_with_no_bleed_each_keep_their_own_channel(cli, floor):
    tracks = np.c_[voice(1, 8), 0.1 * voice(2, 8) * (TIME > 3)]
    sf.write("mix.wav", tracks + floor * NOISE[:, :2], RATE, "FLOAT")
    cli("separate", "mix.wav", "-o", "out", "--plot")
    assert snr(tracks.T, sources()).min() > 50
    assert [source["reference_channel"] for source in report()["sources"]] == [1, 2]
    assert report()["residual"] is None
    assert ["share no sound" in warning for warning in report()["warnings"]] == [True]
    with pytest.raises(InputError, match="share no sound"):
        separate(tracks, RATE, sources=3)


@pytest.mark.parametrize("places", [([0, -2], [0, 2]), ([0, 0.5], [0, 1.5])])
def test_sources_in_one_rhythm_are_not_merged(places):
    rng = np.random.default_rng(2)

    def envelope(lowest):
        steps = np.repeat(lowest + rng.random(140) ** 2, RATE // 4)
        return np.convolve(steps, np.hanning(400) / 200, "same")

    beat = envelope(0)
    dry = [0.05 * beat * envelope(0.3) * rng.standard_normal(len(beat)) for _ in places]
    images = np.stack([heard(sound, at, echo=0) for sound, at in zip(dry, places, strict=True)])
    result = separate(images.sum(axis=0), RATE, **QUICK)
    assert snr(images[:, :, 0], result.sources).min() > 12
    assert findings(result.warnings) == []


def organ_and_talker():
    tone = sum(np.sin(2 * np.pi * 55 * k * TIME) / k for k in (1, 3, 5, 7))
    return np.round(3000 * (heard(tone, [0, 1]) + 0.2 * heard(talker(1, 8), [0, -1]))) / 32768


def limited_voice():
    sung = np.tanh(30 * voice(3, 8)) * 0.1 + 0.3 * np.sin(2 * np.pi * 220 * TIME) * (TIME % 2 < 1)
    return heard(sung - sung.mean(), [0, 1]) + 0.1 * heard(talker(1, 8), [0, -1])


def rumble():
    slow = sosfilt(butter(2, 5, fs=RATE, output="sos"), NOISE[:, :2], axis=0)
    return MIX[:, :2] + 0.03 * slow / slow.std()


def ambisonic():
    patterns = np.array([[1, -0.8, 0.2, 0.6], [1, 0.5, -0.3, -0.8]])
    direct = np.c_[talker(1, 8), 0.7 * talker(2, 8)] @ patterns
    return direct + 0.2 * np.stack([heard(direct[:, 0], [0], n, 1)[:, 0] for n in range(4)], axis=1)


HEALTHY = {
    "organ": organ_and_talker,
    "limited voice": limited_voice,
    "rumble": rumble,
    "far apart": lambda: scene([[0, 200], [0, -150]])[0],
    "ambisonic": ambisonic,
    "one nearer": lambda: scene(line_delays(2))[0] * [1, 0.25],
}


@pytest.mark.parametrize("name", HEALTHY)
def test_no_false_alarm(cli, name):
    sf.write("mix.wav", HEALTHY[name](), RATE, "FLOAT")
    facts = json.loads(cli("inspect", "mix.wav", "--json", "--method", "ilrma").stdout)
    assert facts["warnings"] == []


def test_a_lag_that_the_array_rules_out_is_reported():
    late = np.c_[MIX[:, 0], np.roll(MIX[:, 1], 90)]
    assert "a lag of +5." in separate(late, RATE, array="linear:0.05", **QUICK).warnings[0]
