"""Exact resampling to and from the working rate."""

import numpy as np


def resampled(
    signal: np.ndarray, rate: int, new_rate: int, samples: int | None = None
) -> np.ndarray:
    """Along the last axis, with a brick wall: what going down drops is exactly the upper band."""
    if rate == new_rate:
        return signal
    length = signal.shape[-1]
    seconds = int(
        length / rate + 1.1
    )  # whole seconds suit any two rates; the margin stops wrap-around
    samples = samples or -(-length * new_rate // rate)
    result = np.empty((*signal.shape[:-1], samples), np.float32)
    for index in np.ndindex(signal.shape[:-1]):
        spectrum = np.fft.rfft(signal[index], seconds * rate, norm="forward")
        kept = spectrum[: seconds * min(rate, new_rate) // 2]
        result[index] = np.fft.irfft(kept, seconds * new_rate, norm="forward")[:samples]
    return result
