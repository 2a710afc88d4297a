"""Noise, many microphones, coincident microphones and a bass, with no count given."""

import numpy as np
import pytest
import soundfile as sf
from results import findings, report, sources
from rooms import CENTRE, around, instrument, line, record, responses, ring, voice
from scenes import RATE, snr
from scipy.signal import butter, fftconvolve, lfilter, sosfilt

from srilrma_cli import separate
from srilrma_cli.scene.noise import measure_floor
from srilrma_cli.scene.tdoa import direct_paths


def is_noisy(signal, rate):
    return measure_floor(signal, rate).is_loud_noise


def diffuse(mics, frames):
    """Coloured noise from all round, through the room's late echo, at unit power."""
    rng, total = np.random.default_rng(5), 0
    for n, place in enumerate(around(np.arange(0, 360, 45), 1.7)):
        sound = lfilter([1], [1, -0.8], rng.standard_normal(frames + RATE))
        total = total + fftconvolve(sound[:, None], responses(place, mics, seed=n)[400:], axes=0)
    return total[RATE : RATE + frames] / total.std()


def talkers(azimuths, mics, seconds=8, snr_db=60, t60=0.3, levels=1):
    dry = np.stack([voice(n + 1, seconds) for n in range(len(azimuths))]) * np.c_[np.ravel(levels)]
    mix, images = record(dry, around(azimuths, 1), mics, t60)
    noise = diffuse(mics, len(mix)) * images[0].std() * 10 ** (-snr_db / 20)
    return mix + noise, images[:, :, 0], noise[:, 0]


@pytest.mark.parametrize(
    ("azimuths", "mics", "least_db"),
    [([60], line(2, 0.08), 9.2), ([60], ring(6, 0.05), 12.2), ([40, 130], line(4, 0.05), 9.1)],
    ids=["one at two", "one at six", "two at four"],
)
def test_noise_is_not_counted_and_goes_to_the_residual(azimuths, mics, least_db):
    mix, truth, noise = talkers(azimuths, mics, snr_db=3)
    result = separate(mix, RATE)
    assert (len(result.sources), findings(result.warnings)) == (len(azimuths), [])
    assert snr(truth, result.sources).mean() > least_db
    assert snr(noise, result.residual) > 5
    costs = [step.likelihood for step in result.stages["noise"]]
    assert np.all(np.diff(costs) < 0)


@pytest.mark.parametrize("options", [{"images": True}, {"linear": True}])
def test_noise_is_taken_out_of_images_and_linear_outputs(options):
    mix, truth, _ = talkers([60], ring(4, 0.05), snr_db=0)
    found = separate(mix, RATE, sources=1, iterations=80, **options).sources[0]
    assert snr(truth[0], found[:, 0] if "images" in options else found) > 6


def test_clean_speech_and_music_are_not_taken_for_noise():
    band = record([instrument(n, 8) for n in (1, 2)], around([40, 130], 1), line(2, 0.1))[0]
    for clean in band, talkers([40, 130], line(2, 0.1), snr_db=30)[0]:
        assert not is_noisy(clean.T, RATE)
    assert is_noisy(talkers([40, 130], line(2, 0.1), snr_db=6)[0].T, RATE)


def test_a_mute_is_not_the_noise_floor():
    mix = talkers([60], line(2, 0.08), snr_db=3)[0].T
    mix[:, 3 * RATE : round(3.6 * RATE)] = 0
    assert is_noisy(mix, RATE)


def test_a_mute_neither_hides_the_noise_nor_adds_a_source():
    assert is_noisy(np.pad(talkers([60], line(2, 0.08), snr_db=3)[0].T, ((0, 0), (8000, 0))), RATE)
    muted = talkers([40, 130], line(2, 0.08), 3, 40)[0]
    muted[12000:24000] = 0
    assert direct_paths(muted.T, RATE, least=0.07).places.size == 2


@pytest.mark.parametrize(("mics", "count"), [(line(2, 0.08), 3), (ring(10, 0.05), 9)])
def test_noise_goes_to_the_residual_with_many_sources(mics, count):
    mix, _, noise = talkers([40, 130], mics, 4, snr_db=0)
    assert snr(noise, separate(mix, RATE, sources=count, iterations=20).residual) > 2


COUNTS = {
    "one at sixteen, echoing": lambda: talkers([70], ring(16, 0.08), 5, 25, t60=0.6),
    "a short clip": lambda: talkers([180, 225], ring(4, 0.032), 3, 15),
    "one 11 dB below": lambda: talkers([45, 130], ring(4, 0.05), 8, 25, levels=[1, 0.28]),
    "a centimetre apart": lambda: talkers([30, 150], line(4, 0.01), 8, 35),
    "scattered": lambda: talkers(
        [20, 200], CENTRE + np.array([[0.5, 0.4, 0], [-0.4, 0.5, 0], [0, -0.6, 0]]), 8, 30
    ),
}


@pytest.mark.parametrize("name", COUNTS)
def test_the_count(name):
    mix, truth, _ = COUNTS[name]()
    assert len(separate(mix, RATE, iterations=10).sources) == len(truth)


def test_two_sources_in_one_direction_are_no_silent_success():
    mix = talkers([20, 340], line(2, 0.1))[0]  # mirror images, to a pair
    assert "one direction" in " ".join(separate(mix, RATE, method="tdoa-ilrma").warnings)


def xy_take(players, seed, seconds=6):
    """Cardioids at one point, facing 135° and 45°. Echo reaches both from all sides."""
    images = []
    for number, (play, azimuth) in enumerate(players):
        room = responses(around([azimuth], 1)[0], [CENTRE, CENTRE + 0.3], 0.25, seed=azimuth)
        direct, echo = room[:, :1].copy(), 0.5 * room
        direct[60:], echo[:80] = 0, 0
        pattern = (1 + np.cos(np.radians(azimuth - np.array([135, 45])))) / 2
        dry = play(10 * seed + number, seconds)
        images.append(fftconvolve(dry[:, None], direct * pattern + echo, axes=0)[: len(dry)])
    return np.sum(images, axis=0), np.stack(images)[:, :, 0]


def test_an_xy_pair_separates_instruments_by_level_from_left_to_right():
    mix, truth = xy_take([(instrument, 140), (instrument, 40)], 1)
    result = separate(mix, RATE)
    assert snr(truth, result.sources).min() > 8
    assert findings(result.warnings) == []


def test_opposite_lobes_of_a_figure_of_eight_are_two_directions():
    """A mid-side pair, with talkers at mirrored angles: only the side's sign differs."""
    dry = np.stack([voice(1, 6), voice(2, 6)])
    mix = dry.T @ [[1, 0.7], [1, -0.7]] + 1e-3 * diffuse(line(2, 0.3), dry.shape[1])
    result = separate(mix, RATE, sources=2)
    assert max(snr(dry, found).min() for found in (result.sources, result.sources[::-1])) > 15
    assert not [text for text in result.warnings if "one direction" in text]


def test_a_player_who_is_never_alone_does_not_take_turns():
    """The tune comes in late, and is from then on the louder in all but the lowest bins."""
    low = sosfilt(butter(4, 1200, fs=RATE, output="sos"), instrument(2, 36))
    tune = instrument(12, 36) + 0.02 * np.random.default_rng(1).standard_normal(36 * RATE)
    tune[: 16 * RATE] = 0
    mix, images = record([tune, 0.05 * low / low.std()], around([40, 130], 1.2), line(2, 0.06), 0.3)
    mix += 1e-4 * np.random.default_rng(0).standard_normal(mix.shape)
    result = separate(mix, RATE, sources=2, iterations=40)
    assert snr(images[:, :, 0], result.sources).min() > 4.5


def test_one_deaf_lobe_does_not_hide_a_second_ambisonic_talker():
    gains = np.array([[1, 0.2, 0.1, 0.9], [1, 0.9, 0.1, 0.2]])
    mix = np.c_[voice(1, 6), voice(2, 6)] @ gains + 3e-3 * diffuse(ring(4, 0.3), 6 * RATE)
    assert len(separate(mix, RATE, iterations=10).sources) == 2


def test_silence_before_a_duet_is_no_pause_in_it():
    mix, truth = xy_take([(instrument, 140), (instrument, 40)], 1)
    found = separate(np.pad(mix, ((RATE // 2, 0), (0, 0))), RATE).sources[:, RATE // 2 :]
    assert snr(truth, found).min() > 8


def test_a_report_keeps_the_order_over_takes_at_an_xy_pair(cli):
    for take in range(4):
        mix, truth = xy_take([(voice, 40), (voice, 140)], take)
        sf.write(f"{take}.wav", mix, RATE, "FLOAT")
        if not take:  # its channels swapped, so that the priors' order is not the default one
            cli("separate", "0.wav", "-o", "first", "--iterations", 40, "--ref-channel", 2)
            assert report("first/0")["sources"][0]["channel_levels_db"][0] < -3
        cli(
            "separate",
            f"{take}.wav",
            "-o",
            "out",
            "--iterations",
            40,
            "--steering",
            "first/0",
            "--sources",
            2,
        )
        assert snr(truth, sources(f"out/{take}")).min() > 6


def test_a_bass_is_not_given_the_other_sources_delays():
    bass = sosfilt(butter(8, 450, fs=RATE, output="sos"), instrument(7, 8))
    dry = [instrument(2, 8) + 0.2 * voice(3, 8), 0.05 * bass / bass.std()]
    mix, images = record(dry, around([30, 140], 1.2), line(2, 0.06), 0.25)
    mix += 1e-4 * np.random.default_rng(0).standard_normal(mix.shape)
    result = separate(mix, RATE, sources=2)
    assert snr(images[:, :, 0], result.sources).min() > 8


@pytest.mark.parametrize(("seed", "t60"), [(1, 0.4), (3, 0.7)])
def test_the_echo_of_held_notes_is_no_second_source(seed, t60):
    mix = record([instrument(seed, 10)], around([40 + 10 * seed], 2), line(2, 0.06), t60)[0]
    assert len(separate(mix, RATE, iterations=4).sources) == 1


def test_a_bass_that_shares_one_octave_with_a_voice_is_not_its_echo():
    low, high = (butter(2, 300, kind, fs=RATE, output="sos") for kind in ("low", "high"))
    dry = [sosfilt(low, instrument(2, 10)), sosfilt(high, voice(1, 10))]
    mix, images = record([d / d.std() for d in dry], around([30, 140], 1.5), line(2, 0.06))
    assert [len(separate(each, RATE, iterations=4).sources) for each in (images[1], mix)] == [1, 2]
