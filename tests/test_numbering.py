"""A close microphone's number and name are its person's, whoever else is silent."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from meetings import meeting
from results import report
from rooms import around, voice
from scenes import RATE, heard, snr

from srilrma_cli import separate

SEATS, NAMES = [20, 150, 260], ["Ann", "Bob", "Cy"]


@cache
def bob_says_nothing():
    """The three tracks (frames, mic), and Ann and Cy at their own microphones."""
    script = [(1, 20, 0.3, 3), (3, 260, 3.2, 6), (1, 20, 6.3, 8)]
    mix, images = meeting(script, 8.5, around(SEATS, 0.9))
    return mix / 4, images[[0, 1], :, [0, 2]] / 4


def merged(cli, tracks, *flags):
    for name, track in zip(NAMES, tracks, strict=False):
        sf.write(f"{name}.wav", track, RATE, "FLOAT")
    names = NAMES[: len(tracks)]
    cli(
        "separate",
        *(f"{n}.wav" for n in names),
        "--merge",
        "-o",
        "out",
        "--names",
        ",".join(names),
        *flags,
    )
    return Path("out/Ann")


@pytest.mark.parametrize("bob", ["hears the others", "is muted", "is muted, among stereo files"])
def test_a_silent_persons_number_and_name_go_to_nobody_else(cli, bob):
    mix, own = bob_says_nothing()
    tracks = list(mix.T * np.c_[[1, bob == "hears the others", 1]])
    if "stereo" in bob:
        tracks = [np.c_[track, n % 2 * track] for n, track in enumerate(tracks)]
    folder = merged(cli, tracks, "--clips", "--plot")
    files = sorted(folder.glob("source_*"))
    assert [file.name for file in files] == ["source_1_Ann.wav", "source_3_Cy.wav"]
    assert snr(own, np.stack([sf.read(file)[0] for file in files])).min() > 15
    assert [source["number"] for source in report(folder)["sources"]] == [1, 3]
    assert [line.split()[7] for line in (folder / "turns.rttm").read_text().splitlines()] == [
        "Ann",
        "Cy",
        "Ann",
    ]
    assert (folder / "clips/0002_Cy.wav").exists()
    assert not any("--names" in warning for warning in report(folder)["warnings"])


def test_without_names_the_numbers_still_follow_the_microphones():
    result = separate(bob_says_nothing()[0], RATE, iterations=20)
    assert (result.numbers, result.names) == ([1, 3], ["source_1", "source_3"])
    assert {turn.talker for turn in result.turns} == {"source_1", "source_3"}


def test_a_recorders_mix_track_takes_no_number():
    mix = bob_says_nothing()[0]
    result = separate(np.c_[mix.mean(axis=1), mix], RATE, names=NAMES, iterations=20)
    assert (result.names, result.reference_channels) == (["Ann", "Cy"], [2, 4])


def test_names_that_leave_out_a_microphone_are_questioned():
    result = separate(bob_says_nothing()[0], RATE, names=["Ann", "Cy"], iterations=20)
    assert any("2 name(s) for 3 microphones" in warning for warning in result.warnings)


def test_the_only_one_who_speaks_keeps_their_own_name(cli):
    mix = heard(voice(2, 7), [40, 0]) * [0.1, 1]
    folder = merged(cli, mix.T)
    assert [file.name for file in folder.glob("source_*")] == ["source_2_Bob.wav"]
