"""Exact zeros in one track never cost another track its sound."""

import numpy as np
import pytest
import soundfile as sf
from meetings import meeting
from results import report, sources
from rooms import CENTRE, around, line, record, voice
from scenes import RATE, snr

from srilrma_cli import separate

SECONDS = 16
TIME = np.arange(SECONDS * RATE) / RATE
USERS_TURN = TIME // 4 % 2 == 0
SCRIPT = [(1, 30, 0.3, 4), (2, 140, 4.3, 8), (1, 30, 8.3, 12), (2, 140, 12.3, 15.5)]


def laptop(echo_db, mics=1, abrupt=False):
    """The microphones (frames, mic), the user as the first one hears them, and the system sound."""
    fade = 1 if abrupt else np.minimum(1, 20 * np.abs((TIME + 2) % 4 - 2)) ** 2
    user, system = voice(1, SECONDS) * USERS_TURN, voice(2, SECONDS) * ~USERS_TURN * fade
    places = [around([90], 0.5)[0], CENTRE + np.array([0.15, 0, -0.1])]
    _, (heard, echo) = record([user, system], places, line(mics, 0.06))
    echo *= 10 ** (echo_db / 20) * heard.std() / echo.std()
    noise = np.random.default_rng(0).normal(0, 1e-4, heard.shape)
    return heard + echo + noise, heard[:, 0], system


def level_db(output, wanted, during):
    return 20 * np.log10(output[during].std() / wanted[during].std())


@pytest.mark.parametrize(("echo_db", "mics"), [(10, 1), (-6, 1), (6, 2)])
def test_a_laptops_user_and_its_system_sound_each_keep_a_file(cli, echo_db, mics):
    heard, user, system = laptop(echo_db, mics)
    sf.write("call_mic.wav", heard, RATE, "FLOAT")
    sf.write("call_system.wav", system, RATE, "FLOAT")
    cli("separate", "call_mic.wav", "call_system.wav", "--merge", "-o", "out")
    first, second = sources("out/call")[:, : len(user)]
    solo = (TIME > 8.6) & (TIME < 11.5)
    assert snr(user[solo], first[solo]) > 25
    assert 20 * np.log10(second.std() / system.std()) == pytest.approx(0, abs=0.5)
    assert not any("drops out" in text for text in report("out/call")["warnings"])


@pytest.mark.parametrize("options", [{}, {"ref_channel": 1}, {"ref_channel": 2}])
def test_the_user_is_kept_however_the_system_sound_is_cut_or_the_files_are_asked_for(options):
    heard, user, system = laptop(10, abrupt=True)
    result = separate(np.c_[heard, system], RATE, **options)
    solo = (TIME > 8.6) & (TIME < 11.5)
    quietest = system.std() / heard.std()  # The second channel hears everything at its own level.
    assert level_db(result.sources.sum(axis=0), min(quietest, 1) * user, solo) > -3


@pytest.mark.parametrize("gaps", [{1: (5, 6)}, {0: (1, 2), 1: (5, 6)}])
def test_a_talker_is_heard_through_a_dropout_in_a_conversation(gaps):
    mix, images = meeting(SCRIPT, SECONDS, line(2, 0.1))
    for channel, (start, stop) in gaps.items():
        mix[start * RATE : stop * RATE, channel] = 0
    result = separate(mix, RATE)
    assert result.kind == "conversation"
    for talker, (start, stop) in gaps.items():
        during = slice(start * RATE, stop * RATE)
        assert level_db(result.sources[talker], images[talker, :, 0], during) > -5


def test_an_array_whose_channel_keeps_dropping_out_is_still_an_array():
    mix, images = meeting(SCRIPT, SECONDS, line(2, 0.1))
    mix[(TIME % 4 > 2) & (TIME % 4 < 2.5), 1] = 0
    result = separate(mix, RATE)
    assert "channel 2 drops out at 2.0 s" in result.warnings[0]
    assert snr(images[:, TIME % 4 < 1.8, 0], result.sources[:, TIME % 4 < 1.8]).min() > 15
