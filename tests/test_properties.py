"""What holds for every input, however broken."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scenes import scene

from srilrma_cli import InputError, separate

# What a channel holds in place of its own sound, given the first channel and the sample numbers.
FAULTS = {
    "silent": lambda own, first, time: 0,
    "stuck": lambda own, first, time: 1,
    "copy": lambda own, first, time: first,
    "tone": lambda own, first, time: np.sin(0.3 * time + own[0]),
    "click": lambda own, first, time: time == 500,
    "clipped": lambda own, first, time: np.sign(own),
    "dies": lambda own, first, time: own * (time < len(time) / 2),
    "late copy": lambda own, first, time: np.roll(first, 70),
    "faint": lambda own, first, time: 1e-5 * own,
}
OPTIONS = st.fixed_dictionaries(
    {
        "method": st.sampled_from(["auto", "ilrma", "tdoa-ilrma", "auxiva", "fastmnmf"]),
        "sources": st.none() | st.integers(1, 3),
        "images": st.booleans(),
        "window_ms": st.sampled_from([50, 16, 256]),
    }
)


@st.composite
def recordings(draw):
    """The samples and their rate."""
    mics, talkers = draw(st.integers(2, 6)), draw(st.integers(1, 3))
    rate = draw(st.sampled_from([8000, 11025, 16000, 22050]))
    seconds = draw(st.sampled_from([1.5, 2.5, 1.03, 0.6, 0.1]))
    seed, echo = draw(st.integers(0, 999)), draw(st.sampled_from([0, 0.3]))
    delays = np.random.default_rng(seed).uniform(-3, 3, (talkers, mics))
    mix = scene(delays, seconds, seed, rate, echo)[0]
    faults = st.dictionaries(st.integers(0, mics - 1), st.sampled_from(list(FAULTS)), max_size=3)
    for mic, fault in draw(faults).items():
        mix[:, mic] = FAULTS[fault](mix[:, mic], mix[:, 0], np.arange(len(mix)))
    return mix * 10.0 ** draw(st.integers(-9, 9)), rate


@given(recordings(), OPTIONS)
def test_any_input_is_accounted_for_or_refused(recording, options):
    mix, rate = recording
    try:
        result = separate(mix, rate, iterations=30, **options)
    except InputError as error:
        assert "diverged" not in str(error)
        return
    assert np.isfinite(result.sources).all()
    heard, total = mix[:, result.reference_channel - 1], result.sources.sum(axis=0)
    if options["images"]:
        if result.residual_db is None:  # then none is written, so no channel may need one
            assert np.linalg.norm(mix - total) <= 1e-3 * np.linalg.norm(mix)
        total = total[:, result.reference_channel - 1]
    if len(set(result.reference_channels)) > 1 and not options["images"]:
        heard = mix[:, np.array(result.reference_channels) - 1].sum(axis=1)
    # Only spare microphones, a noise model and announced repairs may leave a residual.
    spare = len(result.channels) > len(result.sources) or result.stages.keys() & {"turns", "noise"}
    repaired = any("residual" in text or "filled in" in text for text in result.warnings)
    limit = 1 if result.residual_db is not None and (spare or repaired) else 1e-3
    assert np.linalg.norm(heard - total) < limit * np.linalg.norm(heard)
