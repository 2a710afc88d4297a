"""The papers' equations in plain float64 NumPy: what the compiled kernels must agree with.

x is (bin, mic, frame), W (bin, source, mic), t (bin, source, basis), v (source, basis, frame).
"""

import numpy as np


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def log_abs_det(a):
    """By singular values, as `slogdet` warns for no reason on ARM."""
    return np.log(np.linalg.svd(a, compute_uv=False)).sum(axis=-1)


def variance(t, v):
    return np.einsum("ink,nkj->inj", t, v)


def likelihood(x, W, r):
    """Eq. (7)."""
    log_det = 2 * log_abs_det(W).sum()
    return np.sum(np.abs(W @ x) ** 2 / r + np.log(r)) - x.shape[2] * log_det


def update_factors(x, W, t, v):
    """Eqs. (12) and (13)."""
    power = np.abs(W @ x) ** 2
    r = variance(t, v)
    t = t * np.sqrt(
        np.einsum("inj,nkj->ink", power / r**2, v) / np.einsum("inj,nkj->ink", 1 / r, v)
    )
    r = variance(t, v)
    v = v * np.sqrt(
        np.einsum("inj,ink->nkj", power / r**2, t) / np.einsum("inj,ink->nkj", 1 / r, t)
    )
    return t, v


def weights(power, r, law):
    """What stands for 1 / r when Student's t or a generalised Gaussian is majorised."""
    name, _, shape = law.partition(":")
    if name == "t":
        return (float(shape) + 2) / (float(shape) * r + 2 * power)
    beta = float(shape or 2)
    return beta / 2 * (power / r) ** (beta / 2) / power


def cost(x, W, r, law):
    (name, _, shape), ratio = law.partition(":"), np.abs(W @ x) ** 2 / r
    shape = float(shape or 2)
    misfit = (1 + shape / 2) * np.log1p(2 * ratio / shape) if name == "t" else ratio ** (shape / 2)
    return np.sum(misfit + np.log(r)) - 2 * x.shape[2] * log_abs_det(W).sum()


def update_source_model(power, t, v, z, law):
    """t, v, z and r after one round. With a partition z, t is (bin, basis) and v (basis, frame)."""
    pace = 2 / (float(law[4:]) + 2) if law.startswith("ggd") else 0.5

    def model():
        return variance(t, v) if z is None else np.einsum("nk,ik,kj->inj", z, t, v)

    def factor(formula, *others):
        r = model()
        up, down = (np.einsum(formula, a / r, *others) for a in (power * weights(power, r, law), 1))
        return (up / down) ** pace

    if z is None:
        t = t * factor("inj,nkj->ink", v)
        v = v * factor("inj,ink->nkj", t)
    else:
        z = z * factor("inj,ik,kj->nk", t, v)
        z, v = z / z.sum(axis=0), v * z.sum(axis=0)[:, None]
        t = t * factor("inj,nk,kj->ik", z, v)
        v = v * factor("inj,nk,ik->kj", z, t)
    return t, v, z, model()


def update_full_rank(x, W, t, v, g):
    """FastMNMF2's updates of t, v and the loadings g (source, row), in that order."""
    power = np.abs(W @ x) ** 2

    def factor(formula, *others):
        r = np.einsum("nm,inj->imj", g, variance(t, v))
        return np.sqrt(
            np.einsum(formula, power / r**2, *others) / np.einsum(formula, 1 / r, *others)
        )

    t = t * factor("imj,nm,nkj->ink", g, v)
    v = v * factor("imj,nm,ink->nkj", g, t)
    return t, v, g * factor("imj,inj->nm", variance(t, v))


def covariance(x, r):
    return (x / r[:, None]) @ adjoint(x) / x.shape[2]


def update_rows(x, W, r, P=None, b=None):
    """Eqs. (14)-(20), corrected. P is (bin, mic, mic) and b (bin, mic, source)."""
    W = W.astype(complex)
    for n in range(W.shape[1]):
        D = covariance(x, r[:, n]) + (0 if P is None else P)
        pull = np.zeros((*W.shape[:2], 1)) if b is None else b[:, :, n : n + 1]
        u = np.linalg.inv(W @ D)[:, :, n : n + 1]
        h, h_hat = (adjoint(u) @ D @ u).real, adjoint(u) @ pull
        phase = np.where(h_hat == 0, 1, np.exp(1j * np.angle(h_hat)))
        chi = 2 * phase / (np.abs(h_hat) + np.sqrt(np.abs(h_hat) ** 2 + 4 * h))
        W[:, n] = (chi * u + np.linalg.solve(D, pull))[:, :, 0].conj()
    return W


def bin_weights(bins, weight):
    mu = np.full((bins, 1, 1), float(weight))
    mu[[0, -1]] = 0
    return mu


def steering_penalty(W, A, mu):
    """Eq. (23)."""
    return np.sum(mu * np.abs(W @ A - np.eye(A.shape[2])) ** 2)


def update_delays(W, tau, omega):
    """Eqs. (26)-(39), with unit weight in all but the first and last bin."""
    w, omega, updated = W[1:-1].conj(), omega[1:-1], tau.copy()

    def g(angle):
        return np.mod(angle, 2 * np.pi) - np.pi

    for s in range(tau.shape[1]):
        phase = omega[:, None, None] * tau[:, s] + np.angle(w)
        theta, phi = g(phase[..., None] - phase[..., None, :]), g(phase[:, s] + np.pi)
        alpha = np.abs(w[..., None] * w[..., None, :]) * np.sinc(theta / np.pi)
        alpha *= 1 - np.eye(len(tau))
        beta = np.abs(w[:, s]) * np.sinc(phi / np.pi)
        coupling = np.einsum("i,inab->ab", omega**2, alpha)
        Q = np.diag(coupling.sum(axis=1) + omega**2 @ beta) - coupling
        b = -np.einsum("i,inab->a", omega, alpha * theta) - omega @ (beta * phi)
        updated[:, s] += np.linalg.pinv(Q) @ b
    return updated


def full_rank_step(x, parts, update):
    """The likelihood and the priors' cost of x ~ N(0, Σ v R), and `parts` after one update.

    A part is a dict of frames, v, R, the priors' centres v0 and R0, and their weights alpha and nu.
    """
    total = np.zeros((len(x), x.shape[2], x.shape[1], x.shape[1]), complex)
    for p in parts:
        total[:, p["frames"]] += p["v"][..., None, None] * p["R"][:, None]
    inverse = np.linalg.inv(total)
    z = np.einsum("ijab,ibj->ija", inverse, x)
    likelihood = np.einsum("iaj,ija->", x.conj(), z).real + log_abs_det(total).sum()
    cost, updated = 0, []
    for p in parts:
        v, R, frames, alpha, nu = p["v"], p["R"], p["frames"], p["alpha"], p["nu"]
        distance = np.einsum("iab,iba->", np.linalg.inv(R), p["R0"]).real
        cost += nu * (distance + log_abs_det(R).sum())
        cost += alpha * np.sum(p["v0"] / v + np.log(v))
        outer = np.einsum("ija,ijb->ijab", z[:, frames], z[:, frames].conj())
        if update == "v":
            up, down = (np.einsum("iab,ijba->ij", R, m).real for m in (outer, inverse[:, frames]))
            new = v * np.sqrt((up + alpha * p["v0"] / v**2) / (down + alpha / v))
        else:  # the mean of each frame's posterior second moment over v, and of the prior's R0
            moments = R[:, None] + v[..., None, None] * (
                R[:, None] @ (outer - inverse[:, frames]) @ R[:, None]
            )
            new = (moments.sum(axis=1) + nu * p["R0"]) / (v.shape[1] + nu)
        updated.append(p | {update: new})
    return likelihood, cost, updated, z


def late_echo(x, counted, taps, delay, iterations, floor):
    """WPE (Nakatani et al. 2010): what earlier frames predict, learnt on the `counted` frames."""
    padded = np.pad(x, [(0, 0), (0, 0), (delay + taps - 1, 0)])
    past = np.concatenate([padded[..., tap : tap + x.shape[2]] for tap in range(taps)], axis=1)
    least = floor * np.mean(np.abs(x) ** 2, axis=(1, 2), keepdims=True)
    echo = np.zeros_like(x)
    for _ in range(iterations):
        variances = np.maximum(np.mean(np.abs(x - echo) ** 2, axis=1, keepdims=True), least)
        weighted = past * counted / variances
        echo = adjoint(np.linalg.solve(weighted @ adjoint(past), weighted @ adjoint(x))) @ past
    return echo
