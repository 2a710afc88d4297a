"""One microphone a person: each track comes back without the others."""

import json
import struct
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile as sf
from meetings import flags, meeting
from results import report, sources
from rooms import CENTRE, around, instrument, line, record, voice
from scenes import RATE, snr
from scipy.signal import butter, resample_poly, sosfilt

from srilrma_cli import InputError, SettingsError, separate
from srilrma_cli.dsp.stft import Stft
from srilrma_cli.separators.steps.bleed import Tracks

SEATS = [20, 150, 260]
SCRIPT = [(1, 20, 0.3, 4), (2, 150, 3.2, 7), (3, 260, 7.3, 8), (1, 20, 7.6, 10)]


@cache
def podcast():
    """Three lapels and one in the room's middle; the mixture, and each talker at their own."""
    mix, images = meeting(SCRIPT, 10.5, [*around(SEATS, 0.9), CENTRE])
    return mix / 4, images[range(3), :, range(3)] / 4


@cache
def cleaned():
    return separate(podcast()[0][:, :3], RATE)


@cache
def duo(rate=RATE, play=instrument):
    dry = [play(seed, 7, rate) for seed in (1, 2)]
    mix, images = record(dry, around(SEATS[:2], 1.3), around(SEATS[:2], 1.05), rate=rate)
    return mix, images[range(2), :, range(2)]


def gains(tracks, own, outputs):
    return snr(own, outputs) - snr(own, tracks.T[: len(own)])


def test_each_talker_is_at_their_own_microphone():
    (mix, own), result = podcast(), cleaned()
    assert (result.reference_channels, result.warnings) == ([1, 2, 3], [])
    assert result.settings.ref_channel == "own"
    assert gains(mix, own, result.sources).min() > 9
    np.testing.assert_allclose(result.sources + result.residual.T, mix.T[:3], atol=1e-6)
    for number, talker in enumerate((1, 2, 3), start=1):
        found = flags([t[1:] for t in result.turns if t.talker == f"source_{number}"], 10.5)
        assert np.mean(found != flags([t[2:] for t in SCRIPT if t[0] == talker], 10.5)) < 0.06
    travel = np.linalg.norm(around(SEATS, 0.9) - around(SEATS[:1], 1.1), axis=1) / 343 * RATE
    np.testing.assert_allclose(result.delays[0], travel - travel[0], atol=4)


def test_a_track_is_untouched_while_its_talker_is_alone():
    alone = slice(RATE, round(2.8 * RATE))
    assert snr(podcast()[0][alone, 0], cleaned().sources[0, alone]) > 100


def test_gains_do_not_matter():
    factors = np.array([1, -0.008, 5])
    result = separate(podcast()[0][:, :3] * factors, RATE)
    assert result.warnings == []
    assert snr(cleaned().sources * factors[:, None], result.sources).min() > 30


def test_a_room_microphone_helps_and_gets_no_file():
    mix, own = podcast()
    result = separate(mix[:, [3, 0, 1, 2]], RATE)
    assert (result.reference_channels, result.channels) == ([2, 3, 4], [1, 2, 3, 4])
    assert snr(own, result.sources).mean() > snr(own, cleaned().sources).mean()
    forced = separate(mix[:, [3, 0, 1, 2]], RATE, sources=4, iterations=20)
    assert forced.reference_channels == [1, 2, 3, 4]
    assert ["channel 1 is not clearly" in warning for warning in forced.warnings] == [True]


def test_one_remark_in_a_long_monologue():
    script = [(1, 20, 0.2, 29), (2, 150, 5, 5.7), (1, 20, 29.2, 44)]
    mix, images = meeting(script, 44.5, around(SEATS[:2], 0.9))
    own, result = images[range(2), :, range(2)], separate(mix, RATE)
    assert gains(mix, own, result.sources).min() > 0
    assert snr(own[1], result.sources[1]) > 8
    assert snr(mix[30 * RATE : 40 * RATE, 0], result.sources[0, 30 * RATE : 40 * RATE]) > 40


def test_a_band():
    mix, own = duo()
    assert gains(mix, own, separate(mix, RATE).sources).min() > 6


@pytest.mark.parametrize("less_db", [15, 35])
def test_faint_bleed_is_not_made_worse(less_db):
    mix, own = duo()
    mix = own.T + (mix - own.T) * 10 ** (-less_db / 20)
    assert gains(mix, own, separate(mix, RATE).sources).min() > -0.01


def test_what_only_one_fit_takes_for_bleed_stays_in_the_track():
    """Both play the same notes, at levels that take turns to lead."""
    swell = 1.1 + np.outer([1, -1], np.sin(np.arange(7 * RATE) / 1500))
    own = np.float32(swell * np.random.default_rng(0).standard_normal(swell.shape))
    tracks = own + np.roll(own[::-1], 50, axis=1) / 20
    cleaned = Tracks(tracks, RATE, Stft(2048, 512)).cleaned([own, own / 2])
    assert gains(tracks.T, own, cleaned).min() > -0.5


def test_gated_tracks_keep_their_silence():
    mix, own = podcast()
    gated = mix[:, :3].copy()
    gated[: 3 * RATE, 1] = gated[round(7.4 * RATE) :, 1] = 0
    result = separate(gated, RATE)
    assert result.warnings == []
    assert not result.sources[1, gated[:, 1] == 0].any()
    assert np.all(gains(gated, own * (gated.T != 0), result.sources) > [9, -0.01, 9])


def test_a_remote_guest_is_left_alone():
    mix, own = podcast()
    remote = voice(9, 10.5) * (np.arange(len(mix)) % (3 * RATE) < RATE)
    result = separate(np.column_stack([mix[:, :3], remote]), RATE)
    assert snr(remote, result.sources[3]) > 100
    assert gains(mix, own, result.sources[:3]).min() > 9
    assert ["channel 4 shares no sound" in warning for warning in result.warnings] == [True]


def test_two_rooms_in_one_file_keep_the_costs_of_every_fit():
    talk = podcast()[0][: 7 * RATE, :2]
    result = separate(np.hstack([talk, duo()[0][: 7 * RATE]]), RATE)
    assert list(result.stages) == ["own-1", "own-2", "own-1.2", "own-2.2"]
    assert result.stages["own-1"] != result.stages["own-1.2"]


def test_the_band_above_8_khz():
    def bright(seed, seconds, rate):
        speech, time = voice(seed, seconds, rate), np.arange(seconds * rate) / rate
        return speech * (1 + np.cos(2 * np.pi * 14000 * time)) * (abs(time - 3 * seed + 1) < 2)

    mix, own = duo(48000, bright)
    treble = butter(8, 9000, "high", fs=48000, output="sos")
    signals = (sosfilt(treble, s) for s in (mix.T, own, separate(mix, 48000).sources))
    assert gains(next(signals).T, *signals).min() > 4


@pytest.mark.parametrize(
    "options", [{"linear": True}, {"images": True}, {"method": "ilrma", "ref_channel": "own"}]
)
def test_other_flags_keep_the_order(options):
    mix, own = duo()
    result = separate(mix[:, ::-1], RATE, **options)
    outputs = result.sources[range(2), :, range(2)] if "images" in options else result.sources
    assert gains(mix, own, outputs[::-1]).min() > 2


def test_given_turns_name_and_order_the_tracks(tmp_path):
    names = {1: "zoe", 2: "ann", 3: "max"}
    lines = [f"SPEAKER x 1 {a} {b - a} <NA> <NA> {names[n]} <NA> <NA>\n" for n, _, a, b in SCRIPT]
    (tmp_path / "turns.rttm").write_text("".join(lines))
    result = separate(podcast()[0][:, :3], RATE, turns=tmp_path / "turns.rttm")
    assert (result.labels, result.reference_channels) == (["ann", "max", "zoe"], [2, 3, 1])
    np.testing.assert_array_equal(result.sources, cleaned().sources[[1, 2, 0]])
    np.testing.assert_array_equal(result.residual, cleaned().residual)


def test_a_number_gives_one_microphones_sound():
    mix, _ = duo()
    result = separate(mix, RATE, ref_channel=1, iterations=20)
    np.testing.assert_allclose(result.sources.sum(axis=0) + result.residual, mix[:, 0], atol=1e-6)


def spoilt_array(how):
    mix = meeting(SCRIPT[:2], 7.5, line(2, 0.6 if how == "spaced" else 0.08))[0]
    if how == "gaps":
        mix[RATE : 2 * RATE, 0] = mix[5 * RATE : 6 * RATE, 1] = 0
    if how == "gain step":
        mix[4 * RATE :, 1] *= 0.03
    if how == "knocks":
        for start in 2 * RATE, 5 * RATE:
            mix[start : start + 3000, 1] += np.random.default_rng(start).normal(0, 1, 3000)
    return mix


@pytest.mark.parametrize("how", ["spaced", "gaps", "gain step", "knocks"])
def test_an_array_is_not_taken_for_close_microphones(how):
    assert separate(spoilt_array(how), RATE, iterations=8).settings.ref_channel != "own"


def test_what_own_cannot_do_is_refused():
    with pytest.raises(InputError, match="no two of its microphones"):
        separate(spoilt_array(None), RATE, ref_channel="own")
    with pytest.raises(InputError, match="3 of its 4 have a source of their own, not 2"):
        separate(podcast()[0], RATE, ref_channel="own", sources=2)
    with pytest.raises(SettingsError, match="give a number, or own"):
        separate(podcast()[0], RATE, ref_channel="mine")


def write_bwf(path, samples, rate, seconds, name):
    sf.write(path, samples, rate, "PCM_24")
    bext = struct.pack("<338xQ256x", round(seconds * rate))
    ixml = f"<BWFXML><TRACK_LIST><TRACK><NAME>{name}</NAME></TRACK></TRACK_LIST></BWFXML>".encode()
    content = Path(path).read_bytes()
    content += bytes(len(content) % 2)
    for chunk, body in (b"bext", bext), (b"iXML", ixml + bytes(len(ixml) % 2)):
        content += struct.pack("<4sI", chunk, len(body)) + body
    Path(path).write_bytes(content[:4] + struct.pack("<I", len(content) - 8) + content[8:])


def test_from_separate_recorders_back_into_an_editor(cli):
    (mix, own), late = podcast(), RATE // 4
    write_bwf("take_1.wav", mix[late:, 0], RATE, 3600, "Zoë &amp; co")
    write_bwf("take_2.wav", resample_poly(mix[:, 1], 1, 2), RATE // 2, 17, "<broken")
    sf.write("take_3.flac", np.column_stack(2 * [mix[:-late, 2]]) / 4, RATE)
    run = cli("separate", "take_1.wav", "take_2.wav", "take_3.flac", "--merge", "-o", "out")
    tracks = ["Zoë & co", "take_2.wav", "take_3.flac, channel 1"]
    assert [source["track"] for source in report("out/take")["sources"]] == tracks
    assert all(text in run.stderr for text in [*tracks, "its own microphone"])
    assert "warning" not in run.stderr
    outputs = sources("out/take")
    start = report("out/take")["clocks"][1]["offset_s"]
    assert abs(start + 0.25) < 0.002
    for name in "source_1", "source_3", "residual":
        with av.open(f"out/take/{name}.wav") as file:
            origin = 3600 * RATE - int(file.metadata["time_reference"])
    assert abs(origin - late) < 32
    first = outputs[0, origin : origin + len(mix) - late]
    assert snr(own[0, late:], first) > snr(own[0, late:], mix[late:, 0]) + 8
    residual = sf.read("out/take/residual.wav")[0][origin : origin + len(first), 0]
    np.testing.assert_allclose(first + residual, mix[late:, 0], atol=1e-6)


def test_a_guest_who_joins_after_another_has_spoken(cli):
    script = [(1, 20, 0.2, 4), (2, 150, 4.2, 8), (1, 20, 9.2, 13), (3, 260, 13.2, 18)]
    mix, images = meeting(script, 18.5, around(SEATS, 0.9))
    write_bwf("t1.wav", mix[: 12 * RATE, 0] / 4, RATE, 0, "")
    sf.write("t2.wav", mix[:, 1] / 4, RATE, "FLOAT")
    write_bwf("t3.wav", mix[12 * RATE :, 2] / 4, RATE, 3612, "")
    cli("separate", "t1.wav", "t2.wav", "t3.wav", "--merge", "-o", "out")
    assert report("out/t")["clocks"][2]["offset_s"] == pytest.approx(12, abs=0.01)
    assert [source["track"] for source in report("out/t")["sources"]] == [
        "t1.wav",
        "t2.wav",
        "t3.wav",
    ]
    second = 4 * sources("out/t")[1, : len(mix)]
    assert snr(images[1, :, 1], second) > snr(images[1, :, 1], mix[:, 1]) + 8
    with av.open("out/t/source_1.wav") as file:
        assert int(file.metadata["time_reference"]) / RATE == pytest.approx(3600, abs=0.01)


@pytest.mark.parametrize("pans", [[[0.7, 0.5, 0.2], [0.2, 0.5, 0.7]], [[0.5, 0, 0], [0, 0.5, 0.5]]])
def test_a_recorders_mix_tracks_are_left_out(pans):
    tracks = podcast()[0][:, :3]
    result = separate(np.column_stack([tracks @ np.transpose(pans), tracks]), RATE)
    assert result.reference_channels == [3, 4, 5]
    np.testing.assert_allclose(result.sources, cleaned().sources, atol=1e-5)


def test_a_hissing_track_is_still_somebodys():
    mix = podcast()[0][:, :3].copy()
    mix[:, 1] += 0.7 * mix[:, 1].std() * np.random.default_rng(0).standard_normal(len(mix))
    assert separate(mix, RATE, iterations=20).reference_channels == [1, 2, 3]


def test_evaluate_and_plot_go_by_each_track(cli):
    mix, own = duo()
    sf.write("mix.wav", mix, RATE, "FLOAT")
    for number, image in enumerate(own, start=1):
        sf.write(f"own_{number}.wav", image, RATE, "FLOAT")
    cli("separate", "mix.wav", "-o", "out", "--plot")
    run = cli("evaluate", "out/mix", "--references", "own_2.wav", "own_1.wav", "--json")
    rows = json.loads(run.stdout)["sources"]
    assert [row["estimate"] for row in rows] == ["source_2.wav", "source_1.wav"]
    found = [row["si_sdr_improvement"] for row in rows[::-1]]
    np.testing.assert_allclose(found, gains(mix, own, sources()), atol=1)
    # With a reference too few, it is still scored on its own track.
    run = cli("evaluate", "out", "--references", "own_2.wav", "--json")
    alone = json.loads(run.stdout.splitlines()[0])
    assert alone["estimate"] == "source_2.wav"
    assert alone["si_sdr_improvement"] == pytest.approx(found[1])
