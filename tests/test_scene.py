"""The detectors recover places and times that are known."""

import numpy as np
import pytest
from rooms import around, line, record, ring, voice
from scenes import RATE, line_delays, scene

from srilrma_cli.scene.identity import has_two_voices
from srilrma_cli.scene.model import SceneModel
from srilrma_cli.scene.signatures import clusters, piece_signatures
from srilrma_cli.scene.spectra import FrontEnd
from srilrma_cli.scene.tdoa import direct_paths, pursue


def test_direct_paths_give_the_delays_of_more_talkers_than_microphones():
    azimuths = [30, 85, 140]
    mix = record([voice(n, 8) for n in (1, 2, 3)], around(azimuths, 1), line(2, 0.1), 0.3)[0]
    mix += 0.15 * mix.std() * np.random.default_rng(0).standard_normal(mix.shape)
    paths = direct_paths(mix.T, RATE, least=0.07)
    true = -0.1 * np.cos(np.radians(azimuths)) / 343 * RATE
    np.testing.assert_allclose(np.sort(paths.places.delays[1]), true, atol=0.15)
    assert not paths.coincident
    assert paths.apertures == pytest.approx(0.1 / 343 * RATE + 0.5, rel=0.25)


def test_delays_of_four_sources_from_two_microphones():
    delays = direct_paths(scene(line_delays(2, 4))[0].T, RATE, fewest=4).places.delays
    np.testing.assert_allclose(np.sort(delays[1]), line_delays(2, 4)[:, 1], atol=0.15)


def test_an_ambisonic_microphone_places_talkers_by_signed_gains():
    """The two are opposite each other, so their levels alone are the same."""
    gains = np.array([[1, 0.6, 0, 0.8], [1, -0.6, 0, -0.8]])
    mix = np.c_[voice(1, 6), voice(2, 6)] @ gains
    mix += 2e-3 * np.random.default_rng(0).standard_normal(mix.shape)
    paths = direct_paths(mix.T, RATE, least=0.07)
    found = (paths.places.gains / paths.places.gains[0]).T
    assert paths.coincident
    np.testing.assert_allclose(found[np.argsort(-found[:, 1])], gains, atol=0.15)


def test_a_place_between_two_sources_is_ranked_after_both():
    between, first, second = [0.6, 0.6, 0.1], [1, 0, 0], [0, 0.9, 0]
    assert pursue(np.array([between, first, second]), 0.01, fewest=1, most=3) == [1, 2, 0]


def one_after_the_other(seats):
    first, second = voice(1, 8), voice(2, 8)
    first[4 * RATE :] = second[: 4 * RATE] = 0
    mix = record([first, second], seats, ring(4, 0.04), 0.3)[0]
    return (mix + 1e-3 * np.random.default_rng(0).standard_normal(mix.shape)).T


def test_the_model_gives_each_talker_their_own_frames_once_its_spare_classes_are_dropped():
    mix = one_after_the_other(around([40, 160], 1))
    model = SceneModel.proposed(mix, RATE, direct_paths(mix, RATE, fewest=2), 2)
    model = model.edited(dict.fromkeys(range(2, model.size), model.size))
    halves = np.array([model.weights[:2, :60].mean(axis=1), model.weights[:2, 68:].mean(axis=1)])
    assert np.sort(halves.ravel()) == pytest.approx([0, 0, 0.7, 0.7], abs=0.2)
    assert halves[0].argmax() != halves[1].argmax()


def test_signatures_tell_apart_two_talkers_in_one_direction():
    spectra = FrontEnd.measured(one_after_the_other(around([40, 40], [0.7, 1.6])), RATE)[1]
    found = clusters(piece_signatures(spectra, 4), most=2)
    early = found[:, :15].sum(axis=1) / found.sum(axis=1)
    assert np.sort(early) == pytest.approx([0, 1], abs=0.05)


@pytest.mark.parametrize(("pieces", "odd", "two"), [(32, 3, False), (32, 12, True), (6, 3, True)])
def test_a_few_excited_remarks_in_a_long_recording_are_not_a_second_voice(pieces, odd, two):
    rows = np.random.default_rng(0).normal(0, 0.05, (pieces, 20))
    rows[-odd:] += 0.6
    assert has_two_voices(rows[np.argsort(rows[:, 0])]) == two
