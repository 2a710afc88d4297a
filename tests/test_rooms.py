"""The simulated rooms are what the other tests take them for."""

import numpy as np
import pytest
from rooms import CENTRE, SPEED, around, line, responses
from scenes import RATE


@pytest.mark.parametrize("t60", [0.25, 0.6])
def test_a_room_rings_for_as_long_as_asked(t60):
    response = responses(around([50], 1.5)[0], [CENTRE], t60)[:, 0]
    left = np.cumsum(response[::-1] ** 2)[::-1]
    start, stop = (np.argmax(left < left[0] * 10 ** (-db / 10)) for db in (10, 30))
    assert 3 * (stop - start) / RATE == pytest.approx(t60, rel=0.15)


def test_the_direct_sound_arrives_between_samples():
    source, mics = around([50], 0.7)[0], line(3, 0.05)
    distances = np.linalg.norm(mics - source, axis=1)
    direct = responses(source, mics)[:64]  # before the floor's echo
    omega = 2 * np.pi * np.fft.rfftfreq(64)[:20]
    expected = np.exp(-1j * np.outer(omega, distances * RATE / SPEED)) / distances
    np.testing.assert_allclose(np.fft.rfft(direct, axis=0)[:20], expected, rtol=0.04)
