"""The spatial half of an iteration, for one block of bins: covariances and the row update.

Both work on the separated signals y = W x rather than on x. Close microphones make the
covariance of x too ill-conditioned for float32; that of y is nearly diagonal. With S the change
to W, the problem for a row of S has the same form as for a row of W, with D → W D Wᴴ and b → W b.
"""

from typing import Any

from .compiling import inline, step
from .lanes import Lanes, abs2, conj, log, maximum, multiply_add, real, sqrt, zero_like

CHUNK = 32  # frames whose separated signals stay in the first-level cache
DIAGONAL_LIFT = 1e-6  # outweighs float32 rounding, so covariances stay positive definite
_PHASE_NUDGE = 1e-100  # gives ∠0 = 0 without a branch; its square is still a normal float64


@inline
def four_outputs(x: Any, w: Any, at: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Σₘ w[m] x[m, j] for four frames."""
    y0, y1, y2, y3 = w[0] * x[0, at], w[0] * x[0, at + 1], w[0] * x[0, at + 2], w[0] * x[0, at + 3]
    for m in range(1, len(x)):
        y0, y1 = multiply_add(w[m], x[m, at], y0), multiply_add(w[m], x[m, at + 1], y1)
        y2, y3 = multiply_add(w[m], x[m, at + 2], y2), multiply_add(w[m], x[m, at + 3], y3)
    return y0, y1, y2, y3


@step
def demix(x: Any, W: Any, start: int, count: int, y: Any) -> None:
    """y[n, j] = Σₘ W[n, m] x[m, start + j], for `count` frames rounded up to four."""
    for n in range(len(W)):
        for j in range(0, count, 4):
            y[n, j], y[n, j + 1], y[n, j + 2], y[n, j + 3] = four_outputs(x, W[n], start + j)


@step
def weighted_covariances(x: Any, frames: int, work: Any) -> None:
    """The lower triangle of Σⱼ y yᴴ / r for each row's variance r."""
    C, y, precision = work.covariances, work.separated, work.precision
    rows = len(x)
    for n in range(len(C)):
        for a in range(rows):
            for b in range(a + 1):
                C[n, a, b] = 0.0
    for start in range(0, frames, CHUNK):
        count = min(CHUNK, frames - start)
        demix(x, work.demixing, start, count, y)
        for n in range(0, rows, 2):  # two rows share each product; an odd count has a spare
            for a in range(rows):
                power0, power1 = real(C[n, a, a]), real(C[n + 1, a, a])
                for j in range(count):
                    power = abs2(y[a, j])
                    power0 += power * precision[n, start + j]
                    power1 += power * precision[n + 1, start + j]
                C[n, a, a], C[n + 1, a, a] = power0, power1
                for b in range(a):
                    sum0, sum1 = C[n, a, b], C[n + 1, a, b]
                    for j in range(count):
                        product = y[a, j] * conj(y[b, j])
                        sum0 += product * precision[n, start + j]
                        sum1 += product * precision[n + 1, start + j]
                    C[n, a, b], C[n + 1, a, b] = sum0, sum1


@step
def multiply(A: Any, B: Any, product: Any) -> None:
    for row in range(len(A)):
        for column in range(len(B[0])):
            total = zero_like(A[0, 0])
            for k in range(len(B)):
                total += A[row, k] * B[k, column]
            product[row, column] = total


@step
def inner(a: Any, b: Any, length: int) -> Lanes:
    """Σₖ a[k] b[k]* over the first `length` items."""
    total = zero_like(a[0])
    for k in range(length):
        total += a[k] * conj(b[k])
    return total


@step
def factorise(D: Any, least: float) -> None:
    """Replace the lower triangle of D by its Cholesky factor, with the diagonal inverted.

    No pivot falls below `least` of its diagonal entry, which is all that rounding leaves of it.
    """
    for a in range(len(D)):
        for b in range(a):
            D[a, b] = (D[a, b] - inner(D[a], D[b], b)) * real(D[b, b])
        diagonal = real(D[a, a])
        pivot = maximum(diagonal - real(inner(D[a], D[a], a)), least * diagonal)
        D[a, a] = 1.0 / sqrt(pivot)


@step
def solve_lower(L: Any, v: Any) -> None:
    for a in range(len(v)):
        for b in range(a):
            v[a] -= L[a, b] * v[b]
        v[a] *= real(L[a, a])


@step
def solve_upper(L: Any, v: Any) -> None:
    for a in range(len(v) - 1, -1, -1):
        for b in range(a + 1, len(v)):
            v[a] -= conj(L[b, a]) * v[b]
        v[a] *= real(L[a, a])


@step
def update_rows(
    W: Any, probes: Any, goals: Any, weight: float, noise: float, frames: int, work: Any
) -> Lanes:
    """Minimise wᴴDw − 2 Re(wᴴb) − log|det W|² over each row in turn, eqs. (14)–(20) corrected.

    The penalty is weight · ‖W probes − goals‖² over the rows that `goals` has, so
    P = weight · probes probesᴴ and b = weight · probes goals[n]ᴴ. Returns the rise in log|det W|².
    """
    rows, columns = len(W), len(probes[0])
    D, S, S_inverse, Z = work.system, work.change, work.change_inverse, work.response
    u, u_hat = work.vectors[0], work.vectors[1]
    if weight > 0:
        multiply(W, probes, Z)
    for a in range(rows):
        for b in range(rows):
            S_inverse[a, b] = 1.0 if a == b else 0.0
    growth = zero_like(real(W[0, 0])) + 1.0

    for n in range(rows):
        pulled = weight > 0 and n < len(goals)
        total_precision = zero_like(work.precision[0, 0])
        for j in range(frames):
            total_precision += work.precision[n, j]
        for a in range(rows):
            for b in range(a + 1):
                entry = work.covariances[n, a, b] + noise * total_precision * inner(
                    W[a], W[b], rows
                )
                D[a, b] = entry * (1.0 / frames)
                if pulled:
                    D[a, b] += weight * inner(Z[a], Z[b], columns)
            D[a, a] *= 1.0 + DIAGONAL_LIFT
            u[a], u_hat[a] = S_inverse[a, n], 0.0
            if pulled:
                u_hat[a] = weight * inner(Z[a], goals[n], columns)

        # With D = L Lᴴ, h and ĥ are plain inner products half-way through the solves.
        factorise(D, DIAGONAL_LIFT)
        solve_lower(D, u)
        solve_lower(D, u_hat)
        h = real(inner(u, u, rows))
        h_hat = inner(u_hat, u, rows) + _PHASE_NUDGE
        size = sqrt(abs2(h_hat))
        chi = h_hat * (2.0 / (size * (size + sqrt(size * size + 4.0 * h))))
        for a in range(rows):
            u[a] = chi * u[a] + u_hat[a]
        solve_upper(D, u)
        for a in range(rows):
            S[n, a] = conj(u[a])

        # A rank-one update keeps S⁻¹ current, and its pivot is the factor by which det S grows.
        z = u_hat
        for b in range(rows):
            z[b] = 0.0
            for a in range(rows):
                z[b] += S[n, a] * S_inverse[a, b]
        growth *= abs2(z[n])
        reciprocal = conj(z[n]) / abs2(z[n])
        for a in range(rows):
            column = S_inverse[a, n] * reciprocal
            for b in range(rows):
                S_inverse[a, b] -= column * z[b]
            S_inverse[a, n] = column

    multiply(S, W, D)
    for a in range(rows):
        for b in range(rows):
            W[a, b] = D[a, b]
    return log(growth)


@step
def deviation(W: Any, probes: Any, goals: Any, work: Any) -> Lanes:
    """‖W probes − goals‖²: regularisers (8), (9) and (10) before their weight."""
    multiply(W, probes, work.response)
    total = zero_like(real(W[0, 0]))
    for n in range(len(goals)):
        for column in range(len(probes[0])):
            total += abs2(work.response[n, column] - goals[n, column])
    return total
