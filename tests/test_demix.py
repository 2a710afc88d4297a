"""The published methods on a spectrogram, against the plain equations."""

import re

import equations as eq
import numpy as np
import pytest
from scenes import RATE, line_delays, scene, snr
from scipy.signal import istft, stft

from srilrma_cli import InputError, SettingsError, demix, separate
from srilrma_cli.dsp.steering import plane_waves
from srilrma_cli.dsp.stft import Stft

MIX, IMAGES = scene(line_delays(2))
X = stft(MIX.T, nperseg=1024, noverlap=768)[2]
PRIORS = {"delays": line_delays(2)}
METHODS = [{"method": m} for m in ("ilrma", "tdoa-ilrma")]
METHODS += [{"regularizer": r, **PRIORS} for r in ("steering", "filter", "target")]


def noise_problem(mics=3, bins=21, frames=70, rank=7):
    rng = np.random.default_rng(0)
    x, W = (
        rng.standard_normal((*s, 2)) @ [1, 1j] for s in ((bins, mics, frames), (bins, mics, mics))
    )
    t, v = rng.random((bins, mics, rank)), rng.random((mics, rank, frames))
    return 30 * x, np.eye(mics) + 0.1 * W, 900 * t, v


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=2e-3, atol=2e-4 * np.abs(expected).max())


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("law", ["gauss", "t:1", "t:200", "ggd:0.5", "ggd:1.7"])
def test_source_models_match_the_equations(law, shared):
    x, W, t, v = noise_problem()
    start, z = {"bases": t, "activations": v}, None
    if shared:
        t, v, z = t[:, 0], v[0], v[:, :, 0] / v[:, :, 0].sum(axis=0)
        start = {"bases": t, "activations": v, "partition": z}
    states = []
    demix(
        x.swapaxes(0, 1),
        distribution=law,
        iterations=3,
        demixing=W,
        callback=states.append,
        **start,
    )
    scaling = x.size * np.log(np.mean(np.abs(x) ** 2))
    for state in states:
        t, v, z, r = eq.update_source_model(np.abs(W @ x) ** 2, t, v, z, law)
        W = eq.update_rows(x, W, 1 / eq.weights(np.abs(W @ x) ** 2, r, law))
        assert_close(state.demixing, W)
        assert_close(state.bases, t)
        assert_close(state.activations, v)
        if shared:
            assert_close(state.partition, z)
        assert state.costs[-1] + scaling == pytest.approx(eq.cost(x, W, r, law), rel=1e-5)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("law", ["gauss", "t:1", "t:1000", "ggd:0.5", "ggd:1.5"])
@pytest.mark.parametrize("options", METHODS, ids=lambda o: o.get("method", o.get("regularizer")))
def test_costs_never_rise(options, law, shared):
    result = demix(
        X[:, ::4], distribution=law, shared_bases=shared, iterations=40, bases=3, **options
    )
    assert len(result.costs) == 41
    for steps in result.stages.values():
        costs = np.array([step.likelihood + step.penalty for step in steps])
        assert np.diff(costs).max() < 1e-6 * np.abs(costs).max()
        assert costs[-1] < costs[0]


@pytest.mark.parametrize("options", [*METHODS[1:3], {"method": "auxiva"}])
def test_it_separates_and_its_filters_give_its_spectrograms(options):
    given, seen = X.copy(), []
    result = demix(given, iterations=40, ref_channel=2, callback=seen.append, **options)
    np.testing.assert_array_equal(given, X)
    given[:] = 0
    np.testing.assert_allclose(np.einsum("inm,mij->nij", result.filters, X), result.spectrograms)
    np.testing.assert_allclose(result.spectrograms.sum(axis=0), X[1], atol=1e-12)
    assert [state.iteration for state in seen] == list(range(1, 41))
    assert not np.allclose(seen[0].filters, result.filters)
    order = np.argsort(-result.delays[:, 0])
    np.testing.assert_allclose(result.delays[order, 0], -line_delays(2)[:, 1], atol=0.1)
    signals = istft(result.spectrograms[order], nperseg=1024, noverlap=768)[1][:, : len(MIX)]
    assert snr(IMAGES[..., 1], signals).min() > 12


@pytest.mark.parametrize("options", [{}, {"distribution": "t:5", "shared_bases": True}])
def test_a_result_is_a_start_that_goes_on_where_it_stopped(options):
    half, whole = (demix(X, iterations=count, **options) for count in (3, 6))
    start = {
        name: getattr(half, name) for name in ("demixing", "bases", "activations", "partition")
    }
    assert_close(demix(X, iterations=3, **start, **options).filters, whole.filters)


@pytest.mark.parametrize("method", ["ilrma", "tdoa-ilrma", "auxiva"])
def test_it_is_the_commands_engine(method):
    options = {"method": method, "iterations": 30}
    whole = separate(MIX, RATE, **options)
    bare = demix(Stft(4096, 1024, "hamming").analyse(MIX.T).swapaxes(1, 2), **options)
    assert bare.costs[-1] == pytest.approx(whole.stages[method][-1].likelihood, rel=1e-5)


def test_the_three_forms_of_priors_and_any_scale():
    waves = plane_waves(np.array([[0, 1.6 * 2**0.5]]).T * [-1, 1] / 2, np.linspace(0, np.pi, 513))
    by_vectors = demix(X * 1e-25, steering=waves, iterations=5)
    by_delays = demix(X, delays=[[0, -0.8 * 2**0.5], [0, 0.8 * 2**0.5]], iterations=5)
    geometry = {"array": "linear:0.0343", "azimuths": [45, 135], "rate": RATE}
    assert_close(by_vectors.filters, by_delays.filters)
    assert_close(demix(X, iterations=5, **geometry).delays, by_delays.delays)


@pytest.mark.parametrize(
    ("cause", "options"),
    [
        (r"give \(bin=513, mic=2, mic=2\)", {"demixing": np.ones((512, 2, 2))}),
        ("singular", {"demixing": np.ones((513, 2, 2))}),
        (
            "source=2, basis=3",
            {"bases": np.ones((513, 2, 4)), "activations": np.ones((2, 3, 376))},
        ),
        ("source=1", {"sources": 1, "bases": np.ones((513, 2, 4))}),
        ("at most 2 sources", {"bases": np.ones((513, 3, 4))}),
        ("negative", {"activations": -np.ones((2, 3, 376))}),
        ("basis=5", {"bases": 5, "activations": np.ones((2, 3, 376))}),
        ("no source", {"partition": [[1, 0], [1, 0]]}),
        ("NaN", {"delays": [[0, np.nan], [0, 1]]}),
        ("bin=513, mic=2, source", {"steering": np.ones((513, 3, 2))}),
        ("no use for bases", {"method": "auxiva", "bases": np.ones((513, 2, 4))}),
        ("needs priors", {"method": "sr-ilrma"}),
        ("demix runs", {"method": "auto"}),
        ("give gauss, t:1 to", {"distribution": "ggd:3"}),
        ("bare spectrogram", {"dereverb": True}),
        ("give 1 to 2", {"ref_channel": 3}),
    ],
)
def test_a_wrong_start_never_reaches_a_kernel(cause, options):
    with pytest.raises(SettingsError, match=cause):
        demix(X, **options)


@pytest.mark.parametrize("wrong", [X[0], X.T, X[:1], np.abs(X), 0 * X, X * np.nan, "mix.wav"])
def test_a_wrong_spectrogram(wrong):
    with pytest.raises(InputError, match="the spectrogram"):
        demix(wrong)


SMALL = X[:, ::16, :60] / np.abs(X[:, ::16, :60]).max()
STARTS = {
    "demixing": np.tile(np.eye(2), (33, 1, 1)),
    "bases": np.ones((33, 2, 3)),
    "activations": np.ones((2, 3, 60)),
    "partition": np.ones((2, 3)),
    "steering": plane_waves(np.array([[0, 0], [1, -1]]), np.linspace(0, np.pi, 33)),
    "delays": np.array([[0, 1.0], [0, -1]]),
}


@pytest.mark.parametrize(
    ("peak", "kind"), [(1e200, "c16"), (1e308, "c16"), (1e-200, "c16"), (3e38, "c8")]
)
def test_a_spectrogram_out_of_range(peak, kind):
    with pytest.raises(InputError, match=re.escape(f"peak is {peak:.0e}; scale it")):
        demix((peak * SMALL).astype(kind))


@pytest.mark.parametrize("peak", [2e-30, 5e29])
def test_the_ends_of_the_range_only_scale_the_result(peak):
    usual, scaled = (demix((s * SMALL).astype("c8"), iterations=3) for s in (1, peak))
    assert_close(scaled.spectrograms / peak, usual.spectrograms)
    assert_close(scaled.bases / peak**2, usual.bases)


@pytest.mark.parametrize("scale", [1e38, 1e200, 1e308])
@pytest.mark.parametrize("name", STARTS)
def test_a_huge_start(name, scale):
    with pytest.raises(InputError, match=f"{name} holds .*; scale it down"):
        demix(SMALL, **{name: scale * STARTS[name]})


def test_no_callback_sees_a_fit_that_overflowed():
    seen = []
    with pytest.raises(InputError, match="diverged"):
        demix(SMALL, callback=seen.append, demixing=1e-200 * STARTS["demixing"])
    assert not seen


@pytest.mark.parametrize("regularizer", ["steering", "filter"])
def test_long_steering_vectors_that_coincide_in_a_bin(regularizer):
    result = demix(SMALL, steering=1e12 * STARTS["steering"], regularizer=regularizer, iterations=4)
    assert_close(result.spectrograms.sum(axis=0), SMALL[0])


@pytest.mark.parametrize("kind", [np.float16, np.longdouble, int])
def test_a_start_of_any_precision(kind):
    result = demix(SMALL, demixing=STARTS["demixing"].astype(kind), iterations=2)
    np.testing.assert_array_equal(result.filters, demix(SMALL, iterations=2).filters)
