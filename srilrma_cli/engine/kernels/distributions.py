"""Heavy-tailed sources: Student's t (Mogami et al. 2017) and generalised Gaussian (Kitamura et al.
2018), each of scale r.

Both are majorised by a Gaussian whose 1 / r is a weight that depends on the present output, so the
row update and the NMF sums are the Gaussian's with that weight in.
"""

import math
from typing import Any

from .compiling import step
from .lanes import Lanes, exponent, floor, mantissa, maximum, two_to, zero_like

GAUSS, STUDENT, GENERALISED = 0, 1, 2
_LN2, _ROOT2 = math.log(2), math.sqrt(2)
_RUN = 64  # frames summed apart, so that float32 loses little


@step
def quick_log(x: Lanes) -> Lanes:
    """Of positive float32 values, to their precision. LLVM's own takes one lane at a time."""
    s = (mantissa(x) - _ROOT2) / (mantissa(x) + _ROOT2)
    z = s * s
    return s * (2 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7)))) + (exponent(x) + 0.5) * _LN2


@step
def raised(x: Lanes, power: float) -> Lanes:
    y = maximum(quick_log(x) * (power / _LN2), -125.0)
    whole = floor(y + 0.5)
    f = (y - whole) * _LN2
    series = 1 + f * (1 + f * (1 / 2 + f * (1 / 6 + f * (1 / 24 + f * (1 / 120 + f * (1 / 720))))))
    return series * two_to(whole)


@step
def weight(law: int, shape: float, power: Lanes, precision: Lanes) -> Lanes:
    """The slope of the cost in |y|²."""
    if law == STUDENT:
        return (shape + 2) * precision / (shape + 2 * power * precision)
    return shape / 2 * precision * raised(power * precision, shape / 2 - 1)


@step
def heavy_misfit(law: int, shape: float, power: Any, precision: Any, frames: int) -> Lanes:
    """Σⱼ (1 + ν/2) log(1 + 2|y|² / νr) + log r, or Σⱼ (|y|² / r)^(β/2) + log r."""
    total = zero_like(power[0])
    for start in range(0, frames, _RUN):
        part = zero_like(total)
        for j in range(start, min(start + _RUN, frames)):
            ratio = power[j] * precision[j]
            if law == STUDENT:
                part += (1 + shape / 2) * quick_log(1 + 2 / shape * ratio)
            else:
                part += raised(ratio, shape / 2)
            part -= quick_log(precision[j])
        total += part
    return total
