"""What the judge chooses with no flags, and how far it trusts the result."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile as sf
from meetings import meeting
from results import report
from rooms import around, instrument, line, record, ring, voice
from scenes import RATE, snr
from scipy.signal import fftconvolve, resample_poly

from srilrma_cli import separate
from srilrma_cli.judge import choice, model
from srilrma_cli.judge.evidence import Evidence


def with_hiss(mix, level=2e-4):
    return mix + level * np.random.default_rng(0).standard_normal(mix.shape)


def duet(azimuths, players=(voice, voice), seconds=8, mics=None):
    dry = [play(n, seconds) for n, play in enumerate(players, start=1)]
    mix, images = record(dry, around(azimuths, 1), line(2, 0.1) if mics is None else mics, 0.3)
    return with_hiss(mix), images[:, :, 0]


def test_a_feature_counts_only_within_the_range_that_was_fitted(monkeypatch):
    ranges, first = np.array([[-1, 0], [1, 5], [0, 2]]), np.array([[1, 2], [0, -1], [0, 1]])
    network = model.Network(np.array(["a", "b"]), ranges, first, second=np.array([[10]]))
    monkeypatch.setattr(model, "_network", lambda _: network)
    odds = model.log_odds("question", {"a": np.array([-0.5, 40]), "b": 3, "unused": 9})
    np.testing.assert_allclose(odds, [-3, 10])
    np.testing.assert_allclose(model.log_odds("question", {"a": 0}), [-1])  # b counts as its mean.


@pytest.mark.parametrize("mics", [line(2, 0.06), ring(6, 0.05)], ids=["two", "six"])
@pytest.mark.parametrize("rate", [RATE, 3 * RATE])
def test_a_clean_solo_is_passed_through(mics, rate):
    mix = resample_poly(duet([60], [instrument], 12, mics)[0], rate // RATE, 1)
    result = separate(mix, rate)
    assert (len(result.sources), result.warnings) == (1, [])
    assert snr(mix[:, 0], result.sources[0]) > 60


def test_a_prior_where_nobody_is_gives_silence_and_says_so():
    mix = duet([150], [instrument], mics=line(4, 0.05))[0]
    result = separate(mix, RATE, array="linear:0.05", azimuths=[45], sources=1)
    assert not result.sources.any()
    assert snr(mix[:, 0], result.residual) > 60
    assert result.confidence == [0]
    assert ["nobody was heard at its prior" in text for text in result.warnings] == [True]


def test_a_talker_who_is_never_alone_is_found():
    dry = np.stack([voice(n, 12) for n in (1, 2, 3)])
    dry[0, 7 * RATE :] = dry[1, : 5 * RATE] = dry[2, : 2 * RATE] = dry[2, 10 * RATE :] = 0
    mix, images = record(dry, around([0, 120, 240], 1), ring(3, 0.1), 0.25)
    found = separate(with_hiss(mix), RATE).sources
    assert len(found) == 3
    assert min(snr(image, found).max() for image in images[:, :, 0]) > 10


def test_taps_from_one_place_get_no_file():
    mics = ring(4, 0.04)
    mix, images = meeting([(2, 25, 0.5, 9), (4, 150, 10, 19), (2, 25, 20, 24)], 25, mics)
    taps, rng = np.zeros(len(mix)), np.random.default_rng(0)
    taps[(np.array([3, 3.2, 3.5, 12, 12.3, 19.4]) * RATE).astype(int)] = 0.15
    taps = fftconvolve(taps, rng.standard_normal(300) * np.exp(-np.arange(300) / 60))[: len(mix)]
    result = separate(mix + record([taps], around([270], 1.5), mics, 0.3)[0], RATE)
    assert (len(result.sources), result.warnings) == (2, [])
    assert min(snr(image, result.sources).max() for image in images[:, :, 0]) > 20


def test_a_good_result_is_trusted_and_a_poor_one_is_not():
    good = separate(duet([40, 130])[0], RATE)
    assert good.confidence.min() > 0.75
    assert good.warnings == []
    mix, truth = duet([40, 62, 120, 150], 4 * [voice])
    poor = separate(mix, RATE)
    assert min(snr(image, poor.sources).max() for image in truth) < 4
    assert any("may not be well separated" in text for text in poor.warnings)


def test_a_file_is_not_trusted_if_another_may_hold_the_same_person(monkeypatch):
    def unsure(self, same=Evidence.same.fget):
        odds = same(self)
        odds[:, :-1] = np.where(np.eye(len(odds)), -9, 0)
        return odds

    monkeypatch.setattr(Evidence, "same", property(unsure))
    result = separate(duet([40, 130])[0], RATE, iterations=40)
    assert result.may_be_same_as == [[2], [1]]
    assert result.confidence.max() <= 0.5
    assert "--sources" not in (warning := result.warnings[0]) and "sources=1" in warning


def test_a_file_is_not_trusted_if_a_talker_was_missed(monkeypatch):
    def deaf(evidence, limits, search=choice.search):
        found = search(evidence, limits)
        model = found.evidence.model.edited({1: found.evidence.model.size})
        return replace(found, evidence=replace(evidence, model=model), groups=[[0]])

    monkeypatch.setattr(choice, "search", deaf)
    monkeypatch.setattr(choice, "log_odds", lambda *_: [-9.0])
    result = separate(duet([40, 130])[0], RATE)
    assert len(result.sources) == 1
    assert result.confidence[0] < 0.7


def test_more_sources_than_there_are_is_no_success():
    result = separate(duet([40, 130])[0], RATE, sources=4, iterations=40)
    assert result.confidence.max() < 0.5
    assert any("smaller sources=" in text for text in result.warnings)


def test_a_published_method_that_has_not_converged_is_not_trusted():
    mix = duet([40, 130])[0]
    early, late = (separate(mix, RATE, method="auxiva", iterations=n) for n in (1, 50))
    assert early.confidence.max() < 0.5 < late.confidence.min()
    assert early.warnings


def test_confidence_is_reported_and_inspect_shows_the_proposals(cli):
    sf.write("mix.wav", duet([40, 130])[0], RATE, "FLOAT")
    summary = cli("separate", "mix.wav", "-o", "out", "--iterations", 40).stderr
    for source in report()["sources"]:
        assert 0.5 < source["confidence"] <= 1
        assert f"confidence {source['confidence']:.2f}" in summary
    facts = json.loads(cli("inspect", "mix.wav", "--json").stdout)
    chosen = [place for place in facts["proposals"]["places"] if place["fate"] == "a source"]
    delays = sorted(place["delays_samples"][1] for place in chosen)
    assert delays == pytest.approx([s["delays_samples"][1] for s in report()["sources"]], abs=0.3)
    assert facts["proposals"]["turns_do_better"] < 0.5
    assert "by the blind ensemble" in cli("inspect", "mix.wav").stdout


def test_linear_names_the_talkers_that_it_has_no_filter_for():
    mix = duet([30, 90, 150], 3 * [voice])[0]
    assert len(separate(mix, RATE, iterations=20).sources) == 3
    result = separate(mix, RATE, linear=True, iterations=20)
    assert len(result.sources) == 2
    assert any("1 more talker(s), heard for" in text for text in result.warnings)
