import numpy as np
import pytest
from scenes import RATE, example, line_delays, scene, snr

from srilrma_cli import separate
from srilrma_cli.dsp.steering import plane_waves
from srilrma_cli.dsp.stft import Stft
from srilrma_cli.separators.tdoa_ilrma import starting_delays

OMEGA = Stft(1024, 256).omega
QUICK = {"window_ms": 64, "iterations": 60}


def variants(mics):
    priors = plane_waves(line_delays(mics).T, OMEGA)
    return [
        {"method": "ilrma"},
        {"method": "sr-ilrma", "steering": priors},
        {"method": "sr-ilrma", "steering": priors, "schedule": "constant", "weight": 2},
        {"method": "auxiva"},
        {"method": "auto", "sources": mics},
        {"method": "fastmnmf", "sources": mics + 1},
        {"regularizer": "filter", "steering": priors, "schedule": "constant"},
        {"regularizer": "target", "steering": priors[:, :, :1], "schedule": "constant"},
        {"method": "tdoa-ilrma"},
        {"method": "tdoa-ilrma", "schedule": "constant", "weight": 1},
        {"method": "tdoa-ilrma", "init_tdoa": "random"},
    ]


@pytest.mark.parametrize("mics", [2, 3, 4])
def test_no_cost_rises_and_sources_add_up(mics):
    mix, _ = scene(line_delays(mics), seconds=4)
    for options in variants(mics):
        result = separate(mix, RATE, **QUICK, **options)
        for steps in result.stages.values():
            costs = np.array([step.likelihood + step.penalty for step in steps])
            assert np.all(np.diff(costs) <= 1e-7 * np.abs(costs[1:])), options
            assert costs[-1] < costs[0]
        np.testing.assert_allclose(result.sources.sum(axis=0), mix[:, 0], atol=1e-5)


@pytest.mark.parametrize("mics", [2, 3])
def test_fractional_delays_are_recovered_with_their_sign(mics):
    mix, images = scene(line_delays(mics), seconds=8)
    result = separate(mix, RATE, method="tdoa-ilrma", window_ms=128)
    np.testing.assert_allclose(result.delays, line_delays(mics), atol=0.05)
    assert snr(images[:, :, 0], result.sources).min() > 12


def test_outputs_follow_the_priors(pair):
    mix, images = pair
    priors = plane_waves(line_delays(2)[::-1].T, OMEGA)
    result = separate(mix, RATE, method="sr-ilrma", steering=priors, **QUICK)
    assert snr(images[::-1, :, 0], result.sources).min() > 15


def test_sources_within_a_sample_of_each_other_get_distinct_starting_delays():
    true = np.array([[0, 0], [-0.2, 0.3]])
    np.testing.assert_allclose(starting_delays(plane_waves(true, OMEGA)), true, atol=0.01)


def test_negative_peaks_wrap():
    true = np.array([[0, 0], [-3, 2]])
    np.testing.assert_array_equal(starting_delays(plane_waves(true, OMEGA)), true)


@pytest.mark.parametrize(("method", "least_db"), [("auto", 15), ("tdoa-ilrma", 12)])
def test_the_example_separates(method, least_db):
    mix, references = example()
    assert snr(references, separate(mix, RATE, method=method).sources).min() > least_db


@pytest.mark.parametrize("gain", [1, 0.05])  # the second is evened out for the fit
def test_each_sources_level_at_each_channel_is_recovered(pair, gain):
    levels = np.array([[1, 0.5 * gain], [1, 1.4 * gain]])
    result = separate((pair[1] * levels[:, None]).sum(axis=0), RATE, sources=2, **QUICK)
    np.testing.assert_allclose(result.channel_levels_db, 20 * np.log10(levels), atol=0.3)
