"""The mathematics behind conversations: the full-rank fit, the angular mixture, and spans."""

import equations as eq
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srilrma_cli.dsp import spans
from srilrma_cli.engine.covariance_fit import Component, CovarianceFit
from srilrma_cli.scene.cacgmm import class_covariances, directions, divergences, fit_cacgmm

BINS, FRAMES = 37, 60


def normal(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / 2**0.5


def covariance(rng, mics, diffuse=0.3):
    steering = normal(rng, BINS, mics, 1)
    return steering @ eq.adjoint(steering) + diffuse * np.eye(mics)


@pytest.mark.parametrize("mics", [2, 3, 6])
def test_the_full_rank_fit_matches_the_equations(mics):
    rng = np.random.default_rng(mics)
    x, parts = normal(rng, BINS, mics, FRAMES), []
    for first, last, alpha in (0, FRAMES, 3.0), (5, 40, 0.0), (30, 57, 0.0), (33, 34, 0.0):
        v = rng.uniform(0.2, 2, (BINS, last - first))
        part = {"frames": slice(first, last), "v": v, "v0": v.mean(axis=1, keepdims=True)}
        parts.append(
            part
            | {"R": covariance(rng, mics), "R0": covariance(rng, mics), "alpha": alpha, "nu": 4}
        )
    fit = CovarianceFit(
        x, [Component(p["frames"].start, p["v"], p["R"], p["R0"], 4, p["alpha"]) for p in parts]
    )
    for step, update in zip(fit.iterate(4), "vRvRv", strict=True):
        last = parts
        likelihood, cost, parts, z = eq.full_rank_step(x, parts, update)
        assert (step.likelihood, step.penalty) == pytest.approx((likelihood, cost), rel=1e-4)
    images = fit.images(np.tile(np.eye(mics), (BINS, 1, 1)))
    for n, (p, image) in enumerate(zip(last, images, strict=True)):
        np.testing.assert_allclose(fit.variances[n], p["v"], rtol=2e-3)
        np.testing.assert_allclose(fit.covariances[:, n], p["R"], atol=2e-3)
        wiener = p["v"][:, None] * (p["R"] @ z[:, p["frames"]].swapaxes(1, 2))
        np.testing.assert_allclose(image, wiener, atol=2e-3)


def test_the_full_rank_fit_survives_one_loud_place_over_almost_no_noise():
    rng, mics = np.random.default_rng(1), 6
    place, white = covariance(rng, mics, 0), np.tile(np.eye(mics), (BINS, 1, 1))
    x = place[..., :1] * normal(rng, BINS, 1, FRAMES) * rng.lognormal(0, 2, FRAMES)
    start, power = place + 1e-4 * white, np.mean(np.abs(x) ** 2, axis=1)
    noise = Component(0, np.full((BINS, FRAMES), 1e-6), white, white, 50, 3)
    fit = CovarianceFit(
        x + 1e-4 * normal(rng, *x.shape), [noise, Component(0, power, start, start, 2)]
    )
    costs = [step.likelihood + step.penalty for step in fit.iterate(30)]
    assert np.all(np.diff(costs) < 0)


def test_the_angular_mixture_recovers_covariances_and_shares():
    rng, frames = np.random.default_rng(0), 900
    true = np.stack([covariance(rng, 4, 0.02) for _ in range(3)], axis=1)
    true /= np.einsum("ikmm->ik", true)[..., None, None] / 4
    loudness = rng.lognormal(0, 2, (BINS, 3, 1, frames))  # directions alone must decide
    sounds = (np.linalg.cholesky(true) @ normal(rng, BINS, 3, 4, frames) * loudness).astype("c8")
    for k in range(3):
        found = class_covariances(directions(sounds[:, k]), np.ones((BINS, 1, frames), "f4"))[:, 0]
        assert np.abs(found - true[:, k]).mean() < 0.03

    shares = np.repeat([[1, 0, 0], [0.7, 0.3, 0], [0, 0.5, 0.5]], frames // 3, axis=0).T
    winner = (rng.random((BINS, 1, frames)) > shares.cumsum(axis=0)).sum(axis=1)
    mixed = np.take_along_axis(sounds, winner[:, None, None], axis=1)[:, 0]
    weights = fit_cacgmm(directions(mixed), true).weights
    np.testing.assert_allclose(*(w.reshape(3, 3, -1).mean(2) for w in (weights, shares)), atol=0.04)


SPANS = st.lists(st.tuples(st.integers(0, 80), st.integers(1, 19))).map(
    lambda pairs: spans.joined((start, start + length) for start, length in pairs)
)


def held(some):
    return {time for start, stop in some for time in range(start, stop)}


@given(SPANS, SPANS, st.integers(0, 50), st.integers(1, 50))
def test_spans_behave_as_sets_of_times(some, others, first, amount):
    assert held(spans.without(some, others)) == held(some) - held(others)
    assert set(np.flatnonzero(spans.flags_at(some, np.arange(100), 0, 0))) == held(some)
    outside = held(some) - set(range(first, first + 10))
    near = held(spans.nearest(some, first, first + 10, amount))
    assert near <= outside
    assert len(near) == min(amount, len(outside))
    assert held(spans.sampled(some, amount)) <= held(some)
    assert spans.total(spans.sampled(some, amount)) <= 2 * amount


def test_divergences_match_their_equation_and_ignore_scale():
    rng = np.random.default_rng(0)
    first, second = covariance(rng, 3), covariance(rng, 3)
    ratio = np.linalg.solve(second, first)
    trace = np.einsum("imm->i", ratio).real
    wanted = np.log(trace / 3) - np.linalg.slogdet(ratio)[1] / 3
    found = divergences(np.stack([first, 5 * second], axis=1))
    np.testing.assert_allclose(found[:, 0, 1], wanted, atol=1e-4)
    np.testing.assert_allclose(found[:, [0, 1], [0, 1]], 0, atol=1e-4)
