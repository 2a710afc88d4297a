"""`evaluate` on what another tool wrote."""

import csv
import json
from pathlib import Path

import fast_bss_eval.numpy as bss
import numpy as np
import pytest
import soundfile as sf
from results import sources
from scenes import RATE
from scipy.signal import lfilter

from srilrma_cli.dsp.bss_eval import Correlations

TRUTH = "--references", "true_1.wav", "true_2.wav", "--mixture", "mix.wav"


@pytest.fixture
def ours(cli, mix_file, pair):
    """Our scores. The peer's files are ours, at another scale and in another order."""
    for n, image in enumerate(pair[1], start=1):
        sf.write(f"true_{n}.wav", image, RATE, "FLOAT")
    cli("separate", "mix.wav", "-o", "all/ours", "--method", "auxiva", "--iterations", 10)
    Path("all/peer/mix").mkdir(parents=True)
    for name, source in zip("ba", sources("all/ours/mix"), strict=True):
        sf.write(f"all/peer/mix/est_{name}.wav", 0.3 * source, RATE, "FLOAT")
    return json.loads(cli("evaluate", "all/ours/mix", *TRUTH, "--json").stdout)["mean"]


def rows(cli, *arguments, **more):
    return list(csv.DictReader(cli("evaluate", *arguments, "--csv", **more).stdout.splitlines()))


def test_a_folder_files_or_one_file_of_channels_score_as_ours_do(cli, ours):
    sf.write("both.wav", sources("all/ours/mix").T, RATE, "FLOAT")
    files = sorted(Path("all/peer/mix").iterdir())
    for given in ["all/peer/mix"], files, ["both.wav"]:
        found = json.loads(cli("evaluate", *given, *TRUTH, "--json").stdout)
        assert found["mean"] == pytest.approx(ours, abs=0.01)
    said = cli("evaluate", "all/peer/mix", *TRUTH[:3])
    assert "est_a.wav" in said.stdout and "--mixture" in said.stderr


@pytest.mark.parametrize("given", [("all/ours", "all/peer"), ("all", "--estimates", "est_*")])
def test_both_tools_stand_in_one_table(cli, ours, given):
    means = {
        r["method"]: r["sdr_improvement"] for r in rows(cli, *given, *TRUTH) if r["row"] == "group"
    }
    assert list(means) == ["auxiva", "all/peer"]
    assert [*map(float, means.values())] == pytest.approx(2 * [ours["sdr_improvement"]], abs=0.01)
    assert "mean of all/peer" in cli("evaluate", *given, *TRUTH).stdout


def test_recordings_beside_our_results_and_the_references_are_no_estimates(cli, ours):
    assert {row["result"] for row in rows(cli, ".", *TRUTH)} == {"all/ours/mix", ""}
    for path in Path("all/peer/mix").iterdir():
        path.rename(path.name)
    Path("all").rename(".hidden")
    assert {row["outputs"] for row in rows(cli, ".", *TRUTH)} == {"2", ""}


def test_files_of_two_folders_are_two_sets_and_unscored_audio_is_mentioned(cli, ours):
    given = *Path("all/peer/mix").iterdir(), *Path("all/ours/mix").glob("source*")
    found = [row for row in rows(cli, *given, *TRUTH) if row["row"] == "group"]
    assert [row["method"] for row in found] == ["all/peer/mix", "all/ours/mix"]
    assert "all/peer/mix is not scored" in cli("evaluate", "all", *TRUTH).stderr
    assert "no file" in cli("evaluate", "all/peer", *TRUTH, "--estimates", "x*", code=1).stderr


def test_close_tracks_improve_on_their_own_channels(cli):
    voices = np.random.default_rng(0).standard_normal((2, RATE))
    Path("peer").mkdir()
    sf.write("mix.wav", (voices + 0.1 * voices[::-1]).T, RATE, "FLOAT")
    for n, (own, other) in enumerate([voices, voices[::-1]], start=1):
        sf.write(f"true_{n}.wav", own, RATE, "FLOAT")
        sf.write(f"peer/{n}.wav", own + 0.01 * other, RATE, "FLOAT")
    found = json.loads(cli("evaluate", "peer", *TRUTH, "--json").stdout)["sources"]
    assert [row["sdr_improvement"] for row in found] == pytest.approx([20, 20], abs=0.1)


def test_a_missing_source_gains_nothing_and_turns_are_scored(cli, ours):
    Path("all/peer/mix/est_a.wav").unlink()
    line = "SPEAKER mix 1 {} 2 <NA> <NA> ann <NA> <NA>\n"
    Path("true.rttm").write_text(line.format(0))
    Path("all/peer/mix/any.rttm").write_text(line.format(1))
    said = cli("evaluate", "all/peer/mix", *TRUTH, "--turns", "true.rttm", "--collar", 0, "--json")
    found = json.loads(said.stdout)
    assert [row["sdr_improvement"] for row in found["sources"] if not row["estimate"]] == [0]
    assert found["diarisation"]["der"] == pytest.approx(100)
    assert "1 source(s) for 2" in said.stderr


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [(np.ones(100), 8000, "resample it"), (np.full(100, np.nan), RATE, "holds NaN")],
)
def test_a_file_that_cannot_be_scored_is_named(cli, ours, samples, rate, message):
    sf.write("all/peer/mix/est_c.wav", samples, rate, "FLOAT")
    said = cli("evaluate", "all/peer/mix", *TRUTH, code=1).stderr
    assert "est_c.wav" in said and message in said


@pytest.mark.parametrize("text", ['{"format_version": 1, "model": "x"}', "[1]", "\udcff"])
def test_another_tools_report_and_costs_are_ignored(cli, ours, text):
    Path("all/peer/mix/report.json").write_text(text, errors="surrogateescape")
    Path("all/peer/mix/cost.csv").write_text("iteration,cost\n0,1\n")
    Path("all/peer/report.json").write_text("{}")
    for given in "all/peer/mix", "all/peer":
        assert float(rows(cli, given, *TRUTH)[-1]["sdr"]) == pytest.approx(ours["sdr"], abs=0.01)
    Path("all/ours/mix/report.json").write_text(text, errors="surrogateescape")
    assert "not a report" in cli("evaluate", "all/ours/mix", *TRUTH, code=1).stderr


@pytest.mark.parametrize("truth", [TRUTH, TRUTH[:3]])
def test_estimates_are_scored_over_the_references_length(cli, truth):
    true, noise = np.random.default_rng(0).normal(0, 0.1, (2, 2, 5 * RATE))
    sf.write("mix.wav", true.sum(axis=0), RATE, "FLOAT")
    for n, signal in enumerate(true, start=1):
        sf.write(f"true_{n}.wav", signal, RATE, "FLOAT")
    found = true + 0.01 * noise
    sf.write("long.wav", np.hstack([found, noise[:, : RATE // 2]]).T, RATE, "FLOAT")
    sf.write("short.wav", found[:, : -RATE // 2].T, RATE, "FLOAT")
    sf.write("other.wav", np.tile(found, 2).T, RATE, "FLOAT")
    long, short = (cli("evaluate", f"{name}.wav", *truth, "--json") for name in ("long", "short"))
    assert json.loads(long.stdout)["mean"]["si_sdr"] == pytest.approx(40, abs=0.1)
    assert json.loads(short.stdout)["mean"]["si_sdr"] == pytest.approx(10 * np.log10(9), abs=0.2)
    assert "0.50 s early" in short.stderr and "early" not in long.stderr
    assert "lasts" in cli("evaluate", "other.wav", *truth, code=1).stderr


def put(path, *turns):
    """Each turn is a recording's name and a start. It lasts 2 s, and is a talker's only one."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    lines = [f"SPEAKER {name} 1 {at} 2 <NA> <NA> at{at} <NA> <NA>\n" for name, at in turns]
    Path(path).write_text("".join(lines))


def errors(cli, *given, turns="true.rttm"):
    found = rows(cli, *given, "--turns", turns, "--collar", 0)
    return {row["result"]: float(row["der"]) for row in found if row["result"]}


@pytest.mark.parametrize("name", ["{}", "{}.wav", "/data/{}.flac"])
@pytest.mark.parametrize("audio", [False, True])
def test_only_this_recordings_turns_are_scored(cli, name, audio):
    put("true.rttm", ("mix", 0), ("other", 3))
    put("peer/mix/all.rttm", (name.format("other"), 3), (name.format("mix"), 0))
    if audio:
        sf.write("peer/mix/est.wav", np.ones(9), RATE)
    assert errors(cli, "peer/mix") == errors(cli, "peer") == {"peer/mix": 0}


def test_turns_of_a_corpus_are_scored_a_recording_at_a_time(cli):
    put("true.rttm", ("a", 0), ("b", 3))
    put("one/all.rttm", ("a", 0), ("b", 3), ("b", 6), ("unlabelled", 1))
    put("each/a.rttm", ("waveform", 1))
    put("each/b.rttm")
    assert errors(cli, "one") == errors(cli, "one/all.rttm") == {"one/a": 0, "one/b": 100}
    assert errors(cli, "each") == {"each/a": 100, "each/b": 100}
    assert errors(cli, "each/a.rttm") == {"each": 100}
    assert set(errors(cli, ".")) == {"one/a", "one/b", "each/a", "each/b"}
    assert [row["outputs"] for row in rows(cli, "one", "--turns", "true.rttm")[:2]] == ["1", "2"]
    put("truth/a.rttm", ("a", 1))
    put("truth/b.rttm", ("b", 3))
    assert errors(cli, "each", turns="truth/{name}.rttm") == {"each/a": 0, "each/b": 100}


def test_a_corpus_file_serves_the_audio_folders_beside_it(cli, ours):
    put("true.rttm", ("mix", 0))
    put("all/peer/all.rttm", ("other", 3), ("mix", 0))
    row = rows(cli, "all/peer", *TRUTH, "--turns", "true.rttm")[0]
    assert (row["result"], row["der"], row["outputs"]) == ("all/peer/mix", "0.0", "2")


def test_turns_that_may_be_anothers_are_refused(cli):
    put("true.rttm", ("mix", 0))
    put("peer/mix/all.rttm", ("x", 0), ("y", 3))
    said = cli("evaluate", "peer/mix", "--turns", "true.rttm", code=1).stderr
    assert "'x' in all.rttm or 'y'" in said


@pytest.mark.parametrize("piece", [300, 7680, 10**6])
def test_scores_summed_piece_by_piece_are_those_of_fast_bss_eval(piece):
    rng = np.random.default_rng(0)
    truth = lfilter([1], [1, -0.9], rng.standard_normal((3, 20000)))
    found = lfilter([0.5, 0, 0.3], [1], truth + 0.2 * np.roll(truth, (1, 40), (0, 1)))
    found += 0.1 * rng.standard_normal(found.shape)
    sums = Correlations(3, 3)
    for start in range(0, 20000, piece):
        sums.add(truth[:, start : start + piece], found[:, start : start + piece])
    expected = *bss.bss_eval_sources(truth, found)[:3], bss.si_sdr(truth, found)
    np.testing.assert_allclose(np.diagonal(sums.scores(), 0, 1, 2), expected, atol=1e-6)
