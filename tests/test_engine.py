import copy
import pickle

import equations as eq
import numpy as np
import pytest
from scipy.optimize import minimize

from srilrma_cli.dsp.steering import null_beamformers, plane_waves
from srilrma_cli.dsp.stft import Stft
from srilrma_cli.engine.delays import improved_delays
from srilrma_cli.engine.fit import Fit
from srilrma_cli.engine.kernels.lanes import WIDTH
from srilrma_cli.engine.loop import iterate
from srilrma_cli.engine.mixture import Mixture
from srilrma_cli.engine.models import (
    Enveloped,
    FullRank,
    Given,
    LowRank,
    PerBin,
    Spherical,
    random_factors,
)
from srilrma_cli.engine.penalties import (
    DelayPenalty,
    FilterPenalty,
    Schedule,
    SteeringPenalty,
    TargetPenalty,
)
from srilrma_cli.scene.cacgmm import directions, fit_cacgmm


def complex_normal(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def random_problem(mics, rank=3, samples=2000, seed=0):
    """A fit on noise, with its spectrogram and start as plain arrays."""
    rng = np.random.default_rng(seed)
    signal, stft = rng.standard_normal((mics, samples)), Stft(72, 18, "hamming")
    mixture = Mixture(signal, stft)
    x = stft.analyse(signal).transpose(2, 0, 1).astype(complex)
    x /= np.sqrt(np.mean(np.abs(x) ** 2))
    W = np.eye(mics) + 0.2 * complex_normal(rng, stft.bins, mics, mics) / np.sqrt(mics)
    t, v = random_factors(mixture, mics, rank, rng)
    return Fit(mixture, LowRank(mixture, t, v), W), x, W, t, v


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=2e-4)


@pytest.mark.parametrize(
    ("mics", "rank", "samples"),
    [(2, 1, 2000), (2, 10, 500), (3, 17, 2020), (4, 4, 2040), (8, 5, 4000)],
)
def test_ilrma_iterations_match_the_equations(mics, rank, samples):
    fit, x, W, t, v = random_problem(mics, rank, samples)
    for step in iterate(fit, 3):
        if step.iteration:
            W = eq.update_rows(x, W, eq.variance(t, v))
        assert step.likelihood == pytest.approx(eq.likelihood(x, W, eq.variance(t, v)), rel=1e-5)
        t, v = eq.update_factors(x, W, t, v)
        assert_close(fit.demixing, W)
        assert_close(fit.model.bases, t)
        assert_close(fit.model.activations, v)


@pytest.mark.parametrize("mics", [2, 3, 5])
def test_iterations_with_fitted_delays_match_the_equations(mics):
    fit, x, W, t, v = random_problem(mics)
    omega = fit.mixture.stft.omega
    tau = np.random.default_rng(1).uniform(-2, 2, (mics, mics))
    for step in iterate(fit, 6, DelayPenalty(tau, omega, Schedule(0.8))):
        weight = 0.8 * max(0.5 - step.iteration / 6, 0)
        mu, A = eq.bin_weights(len(x), weight), plane_waves(tau, omega)
        if step.iteration:
            W = eq.update_rows(x, W, eq.variance(t, v), mu * A @ eq.adjoint(A), mu * A)
            tau = eq.update_delays(W, tau, omega) if weight else tau
        assert step.penalty == pytest.approx(x.shape[2] * eq.steering_penalty(W, A, mu), rel=1e-4)
        t, v = eq.update_factors(x, W, t, v)
        assert_close(fit.demixing, W)
        assert_close(step.delays, tau)


@pytest.mark.parametrize("kind", [FilterPenalty, TargetPenalty])
def test_the_other_regularisers_match_the_equations(kind):
    fit, x, W, t, v = random_problem(3)
    A, mu = complex_normal(np.random.default_rng(4), len(x), 3, 3), eq.bin_weights(len(x), 0.7)
    penalty, target = kind(A, Schedule(0.7)), A[:, :, :1]
    _, logged = fit.sweep(penalty, 0.7)
    if kind is FilterPenalty:
        W = eq.update_rows(
            x, W, eq.variance(t, v), mu * np.eye(3), mu * eq.adjoint(null_beamformers(A))
        )
        miss = W - null_beamformers(A)
    else:
        P, b = mu * target @ eq.adjoint(target), mu * target * [1, 0, 0]
        W = eq.update_rows(x, W, eq.variance(t, v), P, b)
        miss = W @ target - np.eye(3, 1)
    assert_close(fit.demixing, W)
    assert logged == pytest.approx(x.shape[2] * np.sum(mu * np.abs(miss) ** 2), rel=1e-4)


@pytest.mark.parametrize("shared", [True, False], ids=["auxiva", "auxica"])
def test_laplace_models_match_the_equations(shared):
    start, x, W, _, _ = random_problem(3)
    fit = Fit(start.mixture, Spherical(start.mixture, 3) if shared else PerBin(start.mixture, 3), W)

    def norms(W):
        power = np.abs(W @ x) ** 2
        return np.sqrt(power.sum(axis=0, keepdims=True) if shared else power)

    last = list(iterate(fit, 2))[-1]
    for _ in range(2):
        W = eq.update_rows(x, W, np.broadcast_to(2 * norms(W), x.shape))
    assert_close(fit.demixing, W)
    if shared:
        log_det = 2 * eq.log_abs_det(W).sum()
        assert last.likelihood == pytest.approx(norms(W).sum() - x.shape[2] * log_det, rel=1e-5)


@pytest.mark.parametrize(("mics", "sources"), [(2, 3), (3, 2)])
def test_fastmnmf_matches_the_equations(mics, sources):
    start, x, W, _, _ = random_problem(mics)
    rng = np.random.default_rng(5)
    t, v = random_factors(start.mixture, sources, 4, rng)
    g = rng.uniform(0.1, 1, (sources, mics))
    fit = Fit(start.mixture, FullRank(start.mixture, t, v, g), W)
    for step in iterate(fit, 2):
        r = np.einsum("nm,inj->imj", g, eq.variance(t, v))
        W = eq.update_rows(x, W, r) if step.iteration else W
        assert step.likelihood == pytest.approx(eq.likelihood(x, W, r), rel=1e-5)
        t, v, g = eq.update_full_rank(x, W, t, v, g)
    assert_close(fit.demixing, W)
    assert_close(fit.model.bases, t)
    assert_close(fit.model.activations, v)
    assert_close(fit.model.loadings, g)


def test_given_variances_and_spare_rows_match_the_equations():
    start, x, W, _, _ = random_problem(4)
    r = np.ones(x.shape)
    r[:, :2] = np.random.default_rng(6).uniform(0.1, 3, r[:, :2].shape)
    fit = Fit(start.mixture, Given(start.mixture, r[:, :2].transpose(1, 2, 0)), W)
    list(iterate(fit, 1))
    assert_close(fit.demixing, eq.update_rows(x, W, r))


MODELS = {
    "low-rank": LowRank,
    "full-rank": lambda mixture, t, v: FullRank(mixture, t, v, np.eye(3) + 0.1),
    "enveloped": lambda mixture, t, v: Enveloped(mixture, v[:, 0]),
    "spherical": lambda mixture, t, v: Spherical(mixture, 3),
    "per-bin": lambda mixture, t, v: PerBin(mixture, 3),
    "given": lambda mixture, t, v: Given(mixture, eq.variance(t, v).transpose(1, 2, 0)),
}


def unpickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, unpickled])
@pytest.mark.parametrize("model", MODELS)
def test_a_copy_iterates_like_the_original_and_apart_from_it(model, duplicate):
    start, _, W, t, v = random_problem(3)
    fit = Fit(start.mixture, MODELS[model](start.mixture, t, v), W)
    tau = np.random.default_rng(1).uniform(-2, 2, (3, 3))
    penalty = DelayPenalty(tau, fit.mixture.stft.omega, Schedule(0.5, decays=False))

    def outcome(fit, penalty):
        return [tuple(step) for step in iterate(fit, 3, penalty)], fit.images(np.eye(3))

    outcome(fit, penalty)
    first, second = duplicate((fit, penalty)), duplicate((fit, penalty))
    before = fit.demixing
    copied = outcome(*first)
    np.testing.assert_array_equal(fit.demixing, before)
    np.testing.assert_equal(outcome(fit, penalty), copied)
    fit.mixture.packed.floats[:] = 0  # a copy that still read the original would now differ
    np.testing.assert_equal(outcome(*second), copied)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, unpickled])
def test_copies_stay_aligned_for_vector_loads(duplicate):
    mixture = random_problem(2)[0].mixture
    copies = [duplicate(mixture) for _ in range(8)]
    assert all(each.packed.floats.ctypes.data % (4 * WIDTH) == 0 for each in copies)


def test_the_flags_that_determinants_raise_on_arm_are_no_warnings(monkeypatch):
    slogdet = np.linalg.slogdet

    def flagging(matrices):
        np.divide([1.0, 0.0], 0.0)
        return slogdet(matrices)

    expected = random_problem(2)[0].sweep()
    usual = np.tile(np.eye(2, dtype=complex), (5, 2, 1, 1))
    points = directions(complex_normal(np.random.default_rng(0), 5, 2, 9))
    monkeypatch.setattr(np.linalg, "slogdet", flagging)
    assert random_problem(2)[0].sweep() == expected
    np.testing.assert_allclose(fit_cacgmm(points, usual).weights, 0.5, rtol=1e-5)


@pytest.mark.parametrize("weight", [0.0, 0.05, 3.0])
def test_row_update_reaches_the_minimum_of_a_general_optimiser(weight):
    fit, x, _, t, v = random_problem(3)
    A = complex_normal(np.random.default_rng(2), len(x), 3, 3)
    penalty = SteeringPenalty(A, Schedule(weight))
    fit.sweep(penalty, weight)
    D = eq.covariance(x, eq.variance(t, v)[:, 2])
    for i in (1, 16, 30):
        W = fit.demixing[i]

        def cost(parts, i=i, W=W):
            row = parts[:3] + 1j * parts[3:]
            log_det = 2 * eq.log_abs_det(np.vstack([W[:2], row]))
            miss = np.sum(np.abs(row @ A[i] - [0, 0, 1]) ** 2)
            return (row @ D[i] @ row.conj()).real + weight * miss - log_det

        starts = np.random.default_rng(i).standard_normal((4, 6))
        best = min(minimize(cost, start).fun for start in starts)
        assert cost(np.r_[W[2].real, W[2].imag]) == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("mics", [2, 4])
def test_delay_update_finds_fractional_delays(mics):
    rng, omega = np.random.default_rng(3), Stft(256, 64).omega
    true = np.outer(np.arange(mics), np.linspace(-1.3, 1.6, mics))
    W = np.linalg.pinv(plane_waves(true, omega), rcond=0.2)
    delays = true + rng.uniform(-0.2, 0.2, true.shape)
    usable = np.linalg.cond(plane_waves(true, omega)) < 5
    for _ in range(100):
        delays = improved_delays(W, delays, omega * usable)
    np.testing.assert_allclose(delays, true, atol=1e-3)
