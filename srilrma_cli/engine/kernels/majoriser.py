"""The quadratic that bounds the steering penalty as a function of the delays, eqs. (26)–(37)."""

import math
from typing import Any

from .compiling import kernel, step
from .lanes import Lanes, floor, zero_like

_SINC_TERMS = 11  # the error on [−π, π] is then below 1e-11
# Taylor coefficients of sin(x) / x in x², highest first.
_SINC = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(_SINC_TERMS)))


@step
def _offset_and_sinc(angle: Lanes) -> tuple[Lanes, Lanes]:
    """g(angle) and sinc(g(angle)) of eq. (28)."""
    g = angle - 2 * math.pi * floor(angle * (0.5 / math.pi)) - math.pi
    sinc = zero_like(g)
    for coefficient in _SINC:
        sinc = sinc * (g * g) + coefficient
    return g, sinc


@kernel
def delay_quadratic(size: Any, angle: Any, omega: Any, tau: Any, Q: Any, b: Any) -> None:
    """Add to Q (source, mic, mic) and b (source, mic), whose lanes the caller sums.

    `size` and `angle` are those of the filters w (block, source, mic); tau is plain
    (mic, source). A bin with omega = 0 adds nothing.
    """
    mics, sources = len(tau), len(tau[0])
    for block in range(len(omega)):
        w, phase, frequency = size[block], angle[block], omega[block]
        for s in range(sources):
            for m in range(mics):
                g, sinc = _offset_and_sinc(frequency * tau[m, s] + phase[s, m] + math.pi)  # (27)
                beta = frequency * w[s, m] * sinc  # (31)
                Q[s, m, m] += frequency * beta
                b[s, m] -= beta * g
                for other in range(m):
                    turn = frequency * (tau[m, s] - tau[other, s])
                    curvature = slope = zero_like(turn)
                    for n in range(sources):
                        g, sinc = _offset_and_sinc(turn + phase[n, m] - phase[n, other])  # (26)
                        alpha = frequency * w[n, m] * w[n, other] * sinc  # (30)
                        curvature += frequency * alpha
                        slope += alpha * g
                    Q[s, m, m] += curvature
                    Q[s, other, other] += curvature
                    Q[s, m, other] -= curvature
                    Q[s, other, m] -= curvature
                    b[s, m] -= slope
                    b[s, other] += slope
