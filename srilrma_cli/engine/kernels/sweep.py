"""One pass over the bins: every step of an iteration while a block is still in the cache."""

from typing import Any, NamedTuple, Self

import numpy as np

from .compiling import kernel, step
from .distributions import GAUSS, heavy_misfit, weight
from .factors import (
    BASIS_STEP,
    add_activation_sums,
    add_basis_sums,
    misfit,
    update_bases,
    variances,
)
from .lanes import WIDTH, abs2, real, sqrt, zero_like
from .packed import Packed, Plain
from .rows import CHUNK, deviation, four_outputs, inner, update_rows, weighted_covariances

# Sums over bins are kept apart for this many fixed groups of bins and added in order, so no
# result depends on how many threads shared the groups.
GROUPS = 8

# What a sweep does besides measuring the cost, in this order.
ROWS, BASES, ACTIVATIONS, LOADINGS = 1, 2, 4, 8

# The kinds of variance. In all but FULL_RANK, source n is row n, and any spare rows have r = 1.
LOW_RANK = 0  # r = Σₖ t v
FULL_RANK = 1  # r = Σₙ g Σₖ t v
GIVEN = 2  # r is read from an array
PER_BIN = 3  # r = 2|y|


class Spatial(NamedTuple):
    mixture: Any  # (block, mic, padded frame)
    demixing: Any  # (block, row, mic)
    log_det: Any  # (block,): log|det W|²
    live: Any  # (block,): 1 in real bins, 0 in padding
    frames: int
    noise: float  # variance of the white noise that the model adds to every microphone


class Spectral(NamedTuple):
    """A source model as the kernel sees it.

    The arrays that its kind does not read default to empty ones, as argument types may not vary.
    """

    kind: int
    sources: int
    bases: Any = Packed((0, 0, 0), np.float32)  # t (block, source, basis)
    activations: Any = Plain(np.empty((0, 0, 0)))  # v (source, basis, padded frame)
    loadings: Any = Plain(np.empty((0, 0)))  # g (source, row)
    given: Any = Packed((0, 0, 0), np.float32)  # r (block, source, frame)
    law: int = GAUSS  # of a LOW_RANK source
    shape: float = 2.0  # its ν or β
    pace: float = 0.5  # the power in the multiplicative updates
    pooled: int = 0  # whether all sources have the same t

    @property
    def rank(self) -> int:
        return self.activations.floats.shape[1]


class Pull(NamedTuple):
    probes: Any  # (block, mic, column)
    goals: Any  # (block, source, column)
    weight: float


class Totals(NamedTuple):
    costs: Any  # (group, 3): misfit, log|det W|², deviation
    activations: Any  # (group, source, tile of frames, padded basis, 2)
    loadings: Any  # (group, source, row, 2)


class Workspace(NamedTuple):
    """One thread's scratch memory."""

    demixing: Any
    separated: Any
    leaks: Any
    power: Any
    variance: Any
    precision: Any
    slopes: Any
    basis_sums: Any
    live_bases: Any
    turned: Any
    covariances: Any
    system: Any
    change: Any
    change_inverse: Any
    response: Any
    vectors: Any

    @classmethod
    def sized(cls, mics: int, sources: int, rank: int, padded_frames: int) -> Self:
        even = mics + mics % 2
        return cls(
            demixing=Packed((mics, mics), np.complex64),
            separated=Packed((mics, CHUNK), np.complex64),
            leaks=Packed((mics,), np.float32),
            power=Packed((mics, padded_frames), np.float32),
            variance=Packed((sources, padded_frames), np.float32),
            precision=Packed((even, padded_frames), np.float32),
            slopes=Packed((2, padded_frames), np.float32),
            basis_sums=Packed((rank + BASIS_STEP, 2), np.float32),
            live_bases=Packed((rank,), np.float32),
            turned=Packed((2, WIDTH), np.float32),
            covariances=Packed((even, mics, mics), np.complex64),
            system=Packed((mics, mics), np.complex128),
            change=Packed((mics, mics), np.complex128),
            change_inverse=Packed((mics, mics), np.complex128),
            response=Packed((mics, mics), np.complex128),
            vectors=Packed((2, mics), np.complex128),
        )


@step
def _round_demixing(W: Any, rounded: Any) -> None:
    for n in range(len(W)):
        for m in range(len(W)):
            rounded[n, m] = W[n, m]


@step
def _measure_power(x: Any, W: Any, noise: float, frames: int, work: Workspace) -> None:
    """|y|², plus what each row lets through of the model's microphone noise."""
    leaks = work.leaks
    for n in range(len(W)):
        leaks[n] = noise * real(inner(W[n], W[n], len(W)))
    for j in range(0, frames, 4):
        for n in range(len(W)):
            y0, y1, y2, y3 = four_outputs(x, work.demixing[n], j)
            power, leak = work.power[n], leaks[n]
            power[j], power[j + 1] = abs2(y0) + leak, abs2(y1) + leak
            power[j + 2], power[j + 3] = abs2(y2) + leak, abs2(y3) + leak


@step
def _model_precision(spectral: Spectral, block: int, frames: int, work: Workspace) -> None:
    """1 / r for each row."""
    kind, sources, given = spectral.kind, spectral.sources, spectral.given[block]
    t, v, g = spectral.bases[block], spectral.activations, spectral.loadings
    variance, precision = work.variance, work.precision
    if kind == FULL_RANK:
        for n in range(sources):
            variances(t[n], v[n], variance[n], kind != FULL_RANK)
    for m in range(len(work.power)):
        if kind == FULL_RANK:
            for j in range(frames):
                r = zero_like(variance[0, 0])
                for n in range(sources):
                    r += g[n, m] * variance[n, j]
                precision[m, j] = 1.0 / r
        elif m >= sources:
            for j in range(frames):
                precision[m, j] = 1.0
        elif kind == GIVEN:
            for j in range(frames):
                precision[m, j] = 1.0 / given[m, j]
        elif kind == LOW_RANK:
            variances(t[m], v[m], precision[m], kind != FULL_RANK)
        elif kind == PER_BIN:
            for j in range(frames):
                precision[m, j] = 0.5 / sqrt(work.power[m, j])


@step
def _slopes(spectral: Spectral, n: int, frames: int, work: Workspace) -> tuple[Any, Any]:
    """|y|² / r² and 1 / r, summed over the rows that source n loads."""
    power, precision, ups, downs = work.power, work.precision, work.slopes[0], work.slopes[1]
    if spectral.law != GAUSS:
        for j in range(frames):
            slope = weight(spectral.law, spectral.shape, power[n, j], precision[n, j])
            ups[j] = power[n, j] * slope * precision[n, j]
        return ups, precision[n]
    if spectral.kind != FULL_RANK:
        for j in range(frames):
            ups[j] = power[n, j] * precision[n, j] * precision[n, j]
        return ups, precision[n]
    for j in range(frames):
        up = down = zero_like(power[0, 0])
        for m in range(len(power)):
            share = spectral.loadings[n, m] * precision[m, j]
            up += power[m, j] * precision[m, j] * share
            down += share
        ups[j], downs[j] = up, down
    return ups, downs


@step
def _reweigh(spectral: Spectral, frames: int, work: Workspace) -> None:
    """Replace 1 / r by the weights of a heavy-tailed source's covariances."""
    power, precision = work.power, work.precision
    for n in range(spectral.sources):
        for j in range(frames):
            precision[n, j] = weight(spectral.law, spectral.shape, power[n, j], precision[n, j])


@step
def _update_bases(spectral: Spectral, block: int, frames: int, work: Workspace) -> None:
    t, sums = spectral.bases[block], work.basis_sums
    for n in range(spectral.sources):
        if n == 0 or not spectral.pooled:
            for k in range(len(sums)):
                sums[k, 0] = sums[k, 1] = 0.0
        ups, downs = _slopes(spectral, n, frames, work)
        add_basis_sums(spectral.activations[n], ups, downs, frames, sums)
        if not spectral.pooled:
            update_bases(t[n], sums, spectral.pace)
    for n in range(spectral.sources if spectral.pooled else 0):
        update_bases(t[n], sums, spectral.pace)


@step
def _clear(sums: Any) -> None:
    for n in range(len(sums)):
        for tile in range(len(sums[0])):
            for k in range(len(sums[0, 0])):
                sums[n, tile, k, 0] = sums[n, tile, k, 1] = 0.0


@step
def _add_loading_sums(live: Any, frames: int, work: Workspace, sums: Any) -> None:
    for n in range(len(sums)):
        for m in range(len(work.power)):
            up = down = zero_like(live)
            for j in range(frames):
                share = work.variance[n, j] * work.precision[m, j]
                up += work.power[m, j] * work.precision[m, j] * share
                down += share
            sums[n, m, 0] += live * up
            sums[n, m, 1] += live * down


@kernel
def sweep(
    first: int,
    last: int,
    steps: int,
    spatial: Spatial,
    spectral: Spectral,
    pull: Pull,
    totals: Totals,
    work: Workspace,
) -> None:
    """Run `steps` on groups first to last − 1, summing into `totals`. The cost follows ROWS."""
    blocks, frames, noise = len(spatial.mixture), spatial.frames, spatial.noise
    sources, heavy = spectral.sources, spectral.law != GAUSS
    for group in range(first, last):
        costs = totals.costs[group]
        if steps & ACTIVATIONS:
            _clear(totals.activations[group])
        for block in range(group * blocks // GROUPS, (group + 1) * blocks // GROUPS):
            x, W, t = spatial.mixture[block], spatial.demixing[block], spectral.bases[block]
            probes, goals, live = pull.probes[block], pull.goals[block], spatial.live[block]

            _round_demixing(W, work.demixing)
            if (
                steps & ROWS and heavy
            ) or spectral.kind == PER_BIN:  # their weights follow the outputs
                _measure_power(x, W, noise, frames, work)
            _model_precision(spectral, block, frames, work)
            if steps & ROWS:
                if heavy:
                    _reweigh(spectral, frames, work)
                weighted_covariances(x, frames, work)
                rise = update_rows(W, probes, goals, pull.weight, noise, frames, work)
                spatial.log_det[block] += rise
                _round_demixing(W, work.demixing)
                if heavy:
                    _model_precision(spectral, block, frames, work)

            _measure_power(x, W, noise, frames, work)
            for m in range(len(W)):
                power, precision = work.power[m], work.precision[m]
                if heavy and m < sources:
                    costs[0] += live * heavy_misfit(
                        spectral.law, spectral.shape, power, precision, frames
                    )
                else:
                    costs[0] += live * misfit(power, precision, frames)
            costs[1] += live * spatial.log_det[block]
            if pull.weight > 0:
                costs[2] += live * deviation(W, probes, goals, work)

            if steps & BASES:
                _update_bases(spectral, block, frames, work)
                _model_precision(spectral, block, frames, work)
            if steps & ACTIVATIONS:
                for n in range(sources):
                    ups, downs = _slopes(spectral, n, frames, work)
                    for k in range(len(work.live_bases)):
                        work.live_bases[k] = live * t[n, k]
                    sums = totals.activations[group, n]
                    add_activation_sums(work.live_bases, ups, downs, work.turned, sums)
            if steps & LOADINGS:
                _add_loading_sums(live, frames, work, totals.loadings[group])
