"""People who take turns: each is found, keeps one file, and is silent in the others' turns."""

import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from meetings import flags, meeting
from pyannote.database.util import load_rttm
from results import report, sources
from rooms import around, instrument, line, record, ring, voice
from scenes import RATE, snr
from scipy.signal import resample_poly

from srilrma_cli import InputError, SettingsError, separate
from srilrma_cli.judge import choice

# Ann (2), Bob (4) and Cy (3) are in order of delay. Bob cuts in, and makes one short remark.
ANN, BOB, CY = (2, 25), (4, 90), (3, 150)
SCRIPT = [
    (*ANN, 0.5, 5),
    (*BOB, 6, 10),
    (*CY, 9, 14),
    (*ANN, 15, 21),
    (*BOB, 17, 17.8),
    (*CY, 22, 26),
    (*BOB, 25, 29),
    (*ANN, 33, 38),
]
PAIR, SECONDS = line(2, 0.1), 39
MIX, IMAGES = meeting(SCRIPT, SECONDS, PAIR)
TRUTH = IMAGES[:, :, 0]


def during(start, end):
    return slice(round(start * RATE), round(end * RATE))


def true_turns(talker):
    return [(start, end) for who, _, start, end in SCRIPT if who == talker[0]]


def best_snr(images, found):
    """For each talker, in the output that holds them best."""
    return np.array([snr(image[:, 0], found).max() for image in images])


@pytest.fixture(scope="module")
def result():
    return separate(MIX, RATE)


def test_three_talkers_at_two_microphones(result):
    assert result.sources_estimated
    assert result.warnings == []
    assert snr(TRUTH, result.sources).mean() > 19.5
    remark = during(17, 18)
    assert snr(TRUTH[1, remark], result.sources[1, remark]) > 9
    assert np.std(result.residual) < 0.05 * np.std(MIX)


def test_the_turns_are_found_with_their_overlaps(result):
    for number, talker in enumerate((ANN, BOB, CY)):
        found = [turn[1:] for turn in result.turns if turn.talker == f"source_{number + 1}"]
        np.testing.assert_allclose(found, true_turns(talker), atol=0.5)
        assert result.speaking_s[number] == pytest.approx(sum(b - a for a, b in found))


def test_a_file_is_silent_between_its_turns_and_keeps_word_endings(result):
    for source, talker in zip(result.sources, (ANN, BOB, CY), strict=True):
        near = flags([(start - 0.5, end + 0.8) for start, end in true_turns(talker)], SECONDS)
        assert not source[~np.repeat(near, RATE // 100)].any()
        edges = np.flatnonzero(np.diff(source == 0))
        assert np.abs(source[np.add.outer(edges, np.arange(-20, 20))]).max() < 1e-4
    for ending in during(4.7, 5.15), during(37.7, 38.15):
        assert snr(TRUTH[0, ending], result.sources[0, ending]) > 18


def test_no_cost_rises(result):
    assert {"turns", "turns@2"} <= result.stages.keys()
    for steps in result.stages.values():
        costs = np.array([step.likelihood + step.penalty for step in steps])
        assert np.all(np.diff(costs) < 0)


def test_eight_talkers_round_a_table():
    script = [(n % 8, 10 + 45 * (n % 8), 3 * n + 0.3, 3 * n + 2.8) for n in range(16)]
    mix, images = meeting(script, 49, ring(4, 0.04))
    found = separate(mix, RATE, iterations=60).sources
    assert len(found) == 8
    assert best_snr(images, found).min() > 20


@pytest.mark.parametrize("mics", [PAIR, ring(6, 0.05)], ids=["two", "six"])
def test_one_swaying_talker_gives_one_file(mics):
    mix, images = meeting([(*BOB, 4 * n, 4 * n + 3) for n in range(5)], 20, mics)
    alone = separate(mix, RATE, iterations=60)
    assert (len(alone.sources), alone.warnings) == (1, [])
    assert snr(images[0, :, 0], alone.sources[0]) > 25


def test_a_rare_talker_is_found_in_flat_memory(cli):
    turns = [(*ANN, 0.5, 9), (*BOB, 10, 19)]
    usual, rare = (meeting(script, 20, PAIR) for script in (turns, [turns[0], (*CY, 12, 15)]))
    peaks = []
    # The first run loads the kernels. The second is long enough for the peak to level off.
    for before in (1, 11, 22):
        sf.write("mix.wav", np.vstack([*before * [usual[0]], rare[0], *before * [usual[0]]]), RATE)
        tracemalloc.start()
        cli("separate", "mix.wav", "-o", len(peaks), "--iterations", 20, "--window-ms", 128)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.25 * peaks[1]
    whole = np.pad(rare[1][1, :, 0], 22 * 20 * RATE)
    assert snr(whole, sources("2/mix")[2]) > 15


MOVE = [(*ANN, 0.5, 4), (*BOB, 5, 9), (*ANN, 10, 14), (*BOB, 15, 19)]
MOVE += [(*ANN, 20, 24), (4, 150, 25, 29), (*ANN, 30, 33), (4, 150, 34, 38)]


def test_a_prior_takes_no_talker_from_elsewhere():
    script = [(*ANN, 0.5, 5), (*BOB, 6, 10), (*ANN, 11, 15), (*BOB, 16, 20)]
    found = separate(meeting(script, 21, PAIR)[0], RATE, array="linear:0.1", azimuths=[155])
    assert [seconds > 5 for seconds in found.speaking_s] == [False, True, True]


def test_a_mover_keeps_the_file_of_their_prior():
    mix, images = meeting(MOVE, 39, PAIR)
    moved = separate(mix, RATE, sources=2, array="linear:0.1", azimuths=[90, 25], iterations=60)
    assert snr(images[::-1, :, 0], moved.sources).min() > 20


@pytest.mark.parametrize(("seconds", "count"), [(2.8, None), (1.3, 2)])
def test_a_lecture_with_one_question(seconds, count):
    script = [(*ANN, 0, 20), (*CY, 20.1, 20.1 + seconds), (*ANN, 20.2 + seconds, 40)]
    mix, images = meeting(script, 40, ring(4, 0.04))
    found = separate(mix, RATE, sources=count, iterations=60)
    assert best_snr(images, found.sources).min() > 12
    assert min(found.speaking_s) == pytest.approx(seconds, abs=0.5)


def test_a_result_with_silent_files_is_scored_and_serves_as_priors(cli):
    sf.write("mix.wav", MIX, RATE, "FLOAT")
    quick = "--iterations", 20
    assert (
        "source_5.wav  silent"
        in cli("separate", "mix.wav", "-o", "out", "--sources", 5, *quick).stderr
    )
    for n, reference in enumerate([*TRUTH, voice(8, SECONDS), voice(9, SECONDS)]):
        sf.write(f"{n}.wav", reference, RATE, "FLOAT")
    scores = cli("evaluate", "out/mix", "--json", "--references", *(f"{n}.wav" for n in range(5)))
    assert [row["sdr"] > 8 for row in json.loads(scores.stdout)["sources"]] == 3 * [True] + 2 * [
        False
    ]
    cli("separate", "mix.wav", "-o", "next", "--steering", "out/mix", *quick)
    assert snr(TRUTH, sources("next/mix")).min() > 8


def test_too_small_a_count_sends_a_talker_to_the_residual_and_says_so():
    few = separate(MIX, RATE, sources=2, iterations=60)
    assert best_snr(IMAGES, np.vstack([few.sources, few.residual])).min() > 8
    assert "1 more talker(s)" in few.warnings[0]


def test_too_large_a_count_gives_a_silent_file_and_says_so():
    many = separate(MIX, RATE, sources=4, iterations=60)
    assert snr(TRUTH, many.sources[:3]).min() > 8
    assert not many.sources[3].any()
    assert "source 4 is silent" in many.warnings[0]


def test_priors_give_the_order_and_pick_talkers_out():
    options = {"array": "linear:0.1", "iterations": 60}
    ordered = separate(MIX, RATE, azimuths=[145, 30], **options)
    assert snr(TRUTH[[2, 0, 1]], ordered.sources).min() > 8
    assert [found[0] for found in ordered.azimuths] == pytest.approx([150, 25, 90], abs=6)
    picked = separate(MIX, RATE, azimuths=[85], sources=1, **options)
    assert snr(TRUTH[1], picked.sources[0]) > 8
    assert picked.warnings == []


def test_images_and_linear_outputs(result):
    images = separate(MIX, RATE, images=True, iterations=60).sources
    assert snr(IMAGES.swapaxes(1, 2), images.swapaxes(1, 2)).min() > 8
    linear = separate(MIX, RATE, linear=True).sources
    assert 5 < snr(TRUTH, linear).mean() < snr(TRUTH, result.sources).mean()


def test_the_top_band_follows_the_turns():
    upsampled = resample_poly(IMAGES, 3, 1, axis=1)
    wide = upsampled * (1 + 0.3 * np.cos(np.pi * np.arange(upsampled.shape[1])))[:, None]
    found = separate(wide.sum(axis=0), 3 * RATE, iterations=60).sources
    tops = (np.diff(s, 6) for s in (wide[:, :, 0], found))
    assert snr(*tops).min() > 6


def test_one_short_remark_is_never_lost_in_silence():
    mix, images = meeting([*MOVE[:4], (*CY, 20, 20.9), (*ANN, 22, 26)], 27, ring(4, 0.04))
    unsure = separate(mix, RATE, iterations=60)
    assert len(unsure.sources) == 3 or any(
        words in text for text in unsure.warnings for words in ("try sources=3", "to no talker")
    )
    assert best_snr(images, separate(mix, RATE, sources=3, iterations=60).sources).min() > 15


def test_speech_that_is_taken_for_a_knock_still_goes_to_a_talker_and_has_a_turn(monkeypatch):
    def without_the_rarest(*given, search=choice.search):
        found = search(*given)
        rarest = min(found.groups, key=lambda group: found.evidence.features["bins"][group[0]])
        return replace(found, groups=[group for group in found.groups if group != rarest])

    mix, images = meeting([*MOVE[:4], (*CY, 20, 23), (*ANN, 24, 28)], 29, ring(4, 0.04))
    monkeypatch.setattr(choice, "search", without_the_rarest)
    found = separate(mix, RATE, iterations=60)
    assert len(found.sources) == 2
    assert snr(images[2, during(20, 23), 0], found.sources[:, during(20, 23)].sum(axis=0)) > 10
    assert flags([turn[1:] for turn in found.turns], 29)[2020:2280].all()


def test_two_voices_from_one_direction_are_reported():
    script = [((3, 7, 2)[n % 3], 25 if n % 3 < 2 else 120, 3 * n, 3 * n + 2.2) for n in range(12)]
    found = separate(meeting(script, 36, PAIR)[0], RATE, iterations=20)
    assert [text[:33] for text in found.warnings] == ["source 1 seems to hold two voices"]


def test_a_band_behind_a_singer_is_not_taken_for_one_talker():
    bass = resample_poly(instrument(1, 3), 4, 1)
    mix, images = record([voice(2, 12), bass], around([40, 140], 1), PAIR, t60=0.25)
    found = separate(mix, RATE, iterations=60)
    assert len(found.sources) == 2
    assert best_snr(images, found.sources).min() > 6
    assert min(found.speaking_s) > 10


def test_the_result_folder_has_turns_that_pyannote_loads(cli, result):
    sf.write('weekly "sync" 2.wav', MIX, RATE, "FLOAT")
    summary = cli("separate", 'weekly "sync" 2.wav', "-o", "out", "--plot").stderr
    folder = 'out/weekly "sync" 2'
    ((name, loaded),) = load_rttm(Path(folder, "turns.rttm")).items()
    assert name == "weekly__sync__2"
    for number, source in enumerate(report(folder)["sources"], start=1):
        seconds = loaded.label_duration(f"source_{number}")
        assert source["speaking_s"] == pytest.approx(seconds, abs=0.01)
        assert seconds == pytest.approx(result.speaking_s[number - 1], abs=0.01)
        assert f"source_{number}.wav  heard for 0:{round(seconds):02}" in summary
    cli("plot", folder, "-o", "turns.svg")
    assert "Turns" in Path("turns.svg").read_text()


def rttm(names, recording="mix"):
    return "".join(
        f"SPEAKER {recording} 1 {start} {end - start:.2f} <NA> <NA> {names[who]} <NA> <NA>\n"
        for who, _, start, end in SCRIPT
    )


NAMES = {2: "spk10", 4: "$spk$", 3: "spk9"}


def test_given_turns_decide_the_outputs(cli):
    sf.write("mix.wav", MIX, RATE, "FLOAT")
    text = ";; from a diariser\n" + rttm(NAMES).replace(" ", "\t") + "\n" + rttm(NAMES, "other")
    Path("t.rttm").write_text(text, encoding="utf-8-sig", newline="\r\n")
    command = "separate", "mix.wav", "-o", "out", "--turns", "t.rttm", "--iterations", 60
    assert "source_3.wav  spk10, heard for 0:16" in cli(*command, "--plot").stderr
    assert [source["label"] for source in report()["sources"]] == ["$spk$", "spk9", "spk10"]
    assert snr(TRUTH[[1, 2, 0]], sources()).min() > 8
    assert "skipped" in cli(*command).stderr
    Path("t.rttm").write_text(rttm(NAMES).replace("33 5.00", "33 4.00"))
    assert "--overwrite" in cli(*command, code=1).stderr


def test_a_results_turns_can_be_given_back(result):
    again = separate(MIX, RATE, turns=result.turns, iterations=60)
    assert again.turns == result.turns
    assert snr(TRUTH, again.sources).min() > 8
    with pytest.raises(SettingsError, match="talker, start, end"):
        separate(MIX, RATE, turns=[("a", 2, 1)])
    with pytest.raises(InputError, match="names 3 talkers"):
        separate(MIX, RATE, turns=result.turns, sources=2)


@pytest.mark.parametrize(
    ("text", "message", "code"),
    [
        ("", "no turns", 2),
        (rttm(NAMES).replace("0.5", "0,5"), "line 1 is not a turn", 2),
        (rttm(NAMES).replace("spk9", "Dr No"), "line 3 is not a turn", 2),
        (rttm(NAMES, "my mix"), "line 1 is not a turn", 2),
        (rttm(NAMES).replace("0.5", "nan"), "line 1 is not a turn", 2),
        (rttm(NAMES, "a") + rttm(NAMES, "b"), "put 'mix' in the second field", 2),
        ("".join(rttm({2: n, 3: n, 4: n}) for n in range(17)), "limit is 16", 2),
        (rttm(NAMES), "go on to 38.0 s", 1),
    ],
    ids=range(8),
)
def test_turns_that_cannot_be_right(cli, mix_file, text, message, code):
    Path("t.rttm").write_text(text)
    assert message in cli("separate", mix_file, "-o", "out", "--turns", "t.rttm", code=code).stderr
    assert not Path("out/mix").exists()
