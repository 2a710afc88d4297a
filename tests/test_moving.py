"""People who move keep their files, and sounds that are nobody's stay out of them."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from meetings import meeting, walking
from results import report
from rooms import around, instrument, line, record, ring, voice
from scenes import RATE, snr
from scipy.signal import butter, sosfilt

from srilrma_cli import separate
from srilrma_cli.jobs import plotting
from srilrma_cli.judge.evidence import Evidence

RING, PAIR, QUICK = ring(4, 0.04), line(2, 0.1), {"iterations": 60}
ANN, BOB = 2, 4
BEFORE = [(ANN, 25, 0.5, 4), (BOB, 90, 5, 9), (ANN, 25, 10, 14), (BOB, 90, 15, 19)]
AFTER = [(ANN, 20, 24), (BOB, 25, 29), (ANN, 30, 33), (BOB, 34, 38)]


def reseated(seats, mics, talkers=(ANN, BOB)):
    later = [(talkers[n % 2], seats[n % 2], *turn[1:]) for n, turn in enumerate(AFTER)]
    mix, images = meeting(BEFORE + later, 39, mics)
    return mix, images[:, :, 0]


def best_snr(truth, found):
    return np.array([snr(image, found).max() for image in truth])


@pytest.fixture(scope="module")
def stroll():
    """Bob walks from 100° to 170° and back as he talks, and Ann answers from her seat."""
    bob = walking(voice(BOB, 24), [100, 100, 170, 170, 100, 100, 170], RING)
    bob[9 * RATE : 14 * RATE] = 0
    mix, [ann] = meeting([(ANN, 300, 8, 15), (ANN, 300, 20, 23)], 24, RING)
    return mix + bob, np.stack([ann[:, 0], bob[:, 0]])


def test_a_walker_has_one_file_and_stays_apart_from_whoever_cuts_in(stroll):
    mix, truth = stroll
    found = separate(mix, RATE, **QUICK).sources
    assert len(found) == 2
    assert best_snr(truth, found).min() > 9
    together = slice(20 * RATE, 23 * RATE)
    assert best_snr(truth[:, together], found[:, together]).min() > 12


def test_the_report_and_the_plot_follow_a_walker(cli, stroll):
    sf.write("mix.wav", stroll[0], RATE, "FLOAT")
    Path("ring.toml").write_text(f"positions = {(RING - RING.mean(axis=0)).tolist()}")
    summary = cli("separate", "mix.wav", "-o", "out", "--array", "ring.toml", "--iterations", 20)
    ann, bob = sorted((source["places"] for source in report()["sources"]), key=len)
    assert [(round(p["azimuth_deg"], -1), p["start_s"], p["end_s"]) for p in ann] == [(300, 0, 24)]
    assert all(a["end_s"] <= b["start_s"] for a, b in pairwise(bob))
    for second, azimuth in (2, 100), (6, 135), (8.5, 170), (18, 100), (23.5, 161):
        [place] = [p for p in bob if p["start_s"] <= second < p["end_s"]]
        assert place["azimuth_deg"] == pytest.approx(azimuth, abs=12)
    assert summary.stderr.count(", moves,") == 1
    cli("plot", "out/mix", "-o", "places.svg")
    assert "azimuth, degrees" in Path("places.svg").read_text()


@pytest.mark.parametrize("mics", [PAIR, RING], ids=["two", "four"])
@pytest.mark.parametrize("seats", [(25, 150), (50, 115)], ids=["new seat", "device turned"])
def test_everyone_keeps_their_file_in_a_new_place(seats, mics):
    mix, truth = reseated(seats, mics)
    result = separate(mix, RATE, **QUICK)
    assert len(result.sources) == 2
    assert best_snr(truth, result.sources).min() > 20
    first, second = result.places[snr(truth[1], result.sources).argmax()]
    assert (first.end, second.start) == pytest.approx((19, 25), abs=1)


def test_channels_that_rotate_part_way_leave_everyone_their_file():
    mix, images = meeting(BEFORE + [(w, 25 if w == ANN else 90, *t) for w, *t in AFTER], 39, RING)
    for signal in mix, *images:
        signal[round(19.6 * RATE) :] = np.roll(signal[round(19.6 * RATE) :], 2, axis=1)
    found = separate(mix, RATE, **QUICK).sources
    assert len(found) == 2
    assert best_snr(images[:, :, 0], found).min() > 15


def test_a_newcomer_does_not_land_in_the_file_of_someone_who_left():
    mix, truth = reseated((25, 150), PAIR, talkers=(ANN, 3))
    result = separate(mix, RATE, **QUICK)
    assert len(result.sources) == 3
    assert best_snr(truth, result.sources).min() > 20
    assert result.may_be_same_as == [[], [], []]


def test_an_unsure_move_gets_a_new_file_and_is_reported(cli, monkeypatch):
    same = Evidence.same.fget
    monkeypatch.setattr(Evidence, "same", property(lambda self: np.minimum(same(self), 0)))
    sf.write("mix.wav", reseated((25, 150), PAIR)[0], RATE, "FLOAT")
    summary = cli("separate", "mix.wav", "-o", "out", "--iterations", 20).stderr
    assert [source["may_be_same_as"] for source in report()["sources"]] == [[], [3], [2]]
    assert "sources 2 and 3 may be one person" in summary
    cli("separate", "mix.wav", "-o", "told", "--iterations", 20, "--sources", 2)
    assert [len(source["places"]) for source in report("told/mix")["sources"]] == [1, 2]


def bursts(starts, seconds, length, band):
    """Noise that sets in at once and dies away, as a cough or a stack of plates does."""
    sound, rng = np.zeros(length), np.random.default_rng(1)
    for start in starts:
        noise = rng.standard_normal(round(seconds * RATE))
        sound[round(start * RATE) :][: len(noise)] = noise * np.linspace(1, 0.3, len(noise))
    return 0.08 * sosfilt(butter(1, band, "bandpass", fs=RATE, output="sos"), sound)


def test_distant_clatter_goes_to_the_residual_and_a_cough_stays():
    mix, images = meeting(BEFORE, 20, RING)
    cough = record([bursts([4.1, 14.1], 0.3, len(mix), (200, 3000))], around([25], 1.1), RING, 0.3)
    # From the next room: only its echo arrives, so it has no direct path to be found by.
    plates = [bursts([2, 16.5], 1, len(mix), (500, 7000))]
    clatter = record(plates, [[5.7, 0.3, 0.2]], RING, 0.6)[0]
    result = separate(mix + cough[0] + clatter, RATE, **QUICK)
    assert len(result.sources) == 2
    assert snr(clatter[:, 0], result.residual) > 6
    coughing = slice(round(4.1 * RATE), round(4.4 * RATE))
    assert snr((images[0] + cough[0])[coughing, 0], result.sources[:, coughing]).max() > 15


def test_a_turn_goes_on_under_a_stray_sound_that_hides_it():
    mix = meeting(BEFORE, 20, RING)[0]
    tap = record([bursts([2, 11], 1, len(mix), (500, 7000))], [[5.7, 0.3, 0.2]], RING, 0.6)[0]
    result = separate(mix + tap, RATE, **QUICK)
    assert len(result.sources) == 2
    assert any(turn.start < 10.5 and turn.end > 13.5 for turn in result.turns)


def test_drums_are_a_source_and_not_clatter():
    drums = bursts(np.arange(0, 11.7, 0.25), 0.08, 12 * RATE, (100, 7000))
    mix, images = record([drums, instrument(1, 12)], around([40, 140], 1), PAIR, 0.25)
    found = separate(mix + 1e-4 * np.random.default_rng(0).standard_normal(mix.shape), RATE).sources
    assert len(found) == 2
    assert best_snr(images[:, :, 0], found).min() > 10


def test_the_plot_shows_the_whole_of_a_long_recording(cli, pair):
    mix = np.tile(pair[0], (15, 1))
    mix[: 75 * RATE] *= 0.01
    sf.write("mix.wav", mix, RATE, "FLOAT")
    cli("separate", "mix.wav", "-o", "out", "--method", "auxiva", "--iterations", 2)
    loudness = plotting._levels_db(Path("out/mix"), report())[0].max(axis=1)
    assert len(loudness) <= 1200
    assert np.argmax(loudness > -20) / len(loudness) == pytest.approx(75 / 90, abs=0.01)
