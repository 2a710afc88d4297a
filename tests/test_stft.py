import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from srilrma_cli.dsp.stft import Stft


@given(
    samples=st.integers(1, 5000),
    half=st.integers(4, 300),
    overlap=st.floats(2, 16),
    window=st.sampled_from(["hann", "hamming", "blackman"]),
)
@example(samples=1, half=32, overlap=2, window="blackman")
@example(samples=63, half=32, overlap=4, window="hann")
@example(samples=64, half=32, overlap=4, window="hann")
@example(samples=65, half=32, overlap=4, window="hamming")
def test_inverts_at_any_length_and_hop(samples, half, overlap, window):
    stft = Stft(2 * half, max(1, int(2 * half / overlap)), window)
    signal = np.random.default_rng(samples).standard_normal((2, samples))
    np.testing.assert_allclose(stft.synthesise(stft.analyse(signal), samples), signal, atol=3e-6)


def test_a_later_signal_lags_in_phase():
    stft = Stft(64, 16)
    tone = np.cos(stft.omega[8] * (np.arange(1000) - np.array([[0], [0.7]])))
    first, second = stft.analyse(tone)[:, 20, 8]
    assert np.angle(second / first) == pytest.approx(-0.7 * stft.omega[8], abs=1e-5)
