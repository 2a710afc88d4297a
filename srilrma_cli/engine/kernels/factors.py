"""The spectral half of an iteration, for one block of bins: variances, their fit, and NMF.

Loops keep several sums in registers at once, so that each value loaded is used more than once.
"""

import math
from typing import Any

from .compiling import step
from .distributions import raised
from .lanes import WIDTH, Lanes, exponent, log, mantissa, maximum, sqrt, zero_like
from .packed import by_lane, transpose

VARIANCE_FLOOR = 1e-12  # keeps 1 / r finite; added to r, as clipping would let the cost rise
FACTOR_FLOOR = 1e-12  # a factor can grow back from it, and no product of two is denormal
FRAME_STEP = WIDTH  # the most frames that a loop takes at once; arrays are padded to a multiple
BASIS_STEP = 5  # and the bases; their sums are padded to a multiple
_MANTISSA_RUN = 64  # a product of this many mantissas, each below 2, cannot overflow float32


@step
def variances(t: Any, v: Any, r: Any, inverted: bool) -> None:
    """r[j] = Σₖ t[k] v[k, j], floored, or its inverse, whose divisions the sums then hide."""
    lowest = zero_like(t[0]) + VARIANCE_FLOOR
    for j in range(0, len(r), 8):
        r0 = r1 = r2 = r3 = r4 = r5 = r6 = r7 = lowest
        for k in range(len(t)):
            basis, gain = t[k], v[k]
            r0, r1 = r0 + basis * gain[j], r1 + basis * gain[j + 1]
            r2, r3 = r2 + basis * gain[j + 2], r3 + basis * gain[j + 3]
            r4, r5 = r4 + basis * gain[j + 4], r5 + basis * gain[j + 5]
            r6, r7 = r6 + basis * gain[j + 6], r7 + basis * gain[j + 7]
        if inverted:
            r0, r1, r2, r3 = 1.0 / r0, 1.0 / r1, 1.0 / r2, 1.0 / r3
            r4, r5, r6, r7 = 1.0 / r4, 1.0 / r5, 1.0 / r6, 1.0 / r7
        r[j], r[j + 1], r[j + 2], r[j + 3] = r0, r1, r2, r3
        r[j + 4], r[j + 5], r[j + 6], r[j + 7] = r4, r5, r6, r7


@step
def misfit(power: Any, precision: Any, frames: int) -> Lanes:
    """Σⱼ |y|² / r + log r. Mantissas are multiplied, so one logarithm serves all frames."""
    ratios = octaves = zero_like(power[0])
    product = octaves + 1.0
    for start in range(0, frames, _MANTISSA_RUN):
        part = zero_like(ratios)
        for j in range(start, min(start + _MANTISSA_RUN, frames)):
            part += power[j] * precision[j] - 1.0  # near zero, where float32 sums lose least
            octaves += exponent(precision[j])
            product *= mantissa(precision[j])
        ratios += part
        octaves += exponent(product)
        product = mantissa(product)
    return ratios + frames - log(product) - math.log(2.0) * octaves


@step
def add_basis_sums(v: Any, ups: Any, downs: Any, frames: int, sums: Any) -> None:
    """Eq. (12)'s two sums (basis, 2), five bases at a time, from |y|² / r² and 1 / r."""
    last = len(v) - 1
    for k0 in range(0, len(v), BASIS_STEP):
        k1, k2, k3, k4 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last), min(k0 + 4, last)
        up0 = up1 = up2 = up3 = up4 = down0 = down1 = down2 = down3 = down4 = zero_like(ups[0])
        for j in range(frames):
            up, down = ups[j], downs[j]
            up0, down0 = up0 + up * v[k0, j], down0 + down * v[k0, j]
            up1, down1 = up1 + up * v[k1, j], down1 + down * v[k1, j]
            up2, down2 = up2 + up * v[k2, j], down2 + down * v[k2, j]
            up3, down3 = up3 + up * v[k3, j], down3 + down * v[k3, j]
            up4, down4 = up4 + up * v[k4, j], down4 + down * v[k4, j]
        _add(sums[k0], up0, down0)
        _add(sums[k0 + 1], up1, down1)
        _add(sums[k0 + 2], up2, down2)
        _add(sums[k0 + 3], up3, down3)
        _add(sums[k0 + 4], up4, down4)


@step
def _add(pair: Any, up: Lanes, down: Lanes) -> None:
    pair[0] += up
    pair[1] += down


@step
def update_bases(t: Any, sums: Any, pace: float) -> None:
    """Eq. (12), in which the power `pace` is a half for a Gaussian."""
    for k in range(len(t)):
        ratio = sums[k, 0] / sums[k, 1]
        t[k] = maximum(t[k] * (sqrt(ratio) if pace == 0.5 else raised(ratio, pace)), FACTOR_FLOOR)


@step
def add_activation_sums(t: Any, ups: Any, downs: Any, turned: Any, sums: Any) -> None:
    """Add this block's share of eq. (13)'s sums over bins (tile of frames, basis, 2).

    With each tile transposed, so that lanes are frames, they are eq. (12)'s with t for v.
    """
    for tile in range(len(sums)):
        transpose(ups, tile * WIDTH, turned[0])
        transpose(downs, tile * WIDTH, turned[1])
        add_basis_sums(by_lane(t), turned[0], turned[1], WIDTH, sums[tile])
