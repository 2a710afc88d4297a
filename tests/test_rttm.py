"""Turns as diarisers write them."""

from pathlib import Path

import pytest

from srilrma_cli import SettingsError
from srilrma_cli.files.rttm import load_turns


def written(folder, *endings, recording="mix"):
    """A turn of one second for each ending, which is a line from the talker's field on."""
    lines = [f"SPEAKER {recording} 1 {n} 1 <NA> <NA> {end}\n" for n, end in enumerate(endings)]
    Path(folder, "t.rttm").write_text("".join(lines), encoding="utf-8")
    return str(Path(folder, "t.rttm"))


@pytest.mark.parametrize("last", ["", " <NA>", " NA", " 0"])
@pytest.mark.parametrize("confidence", ["1", "0", "9.5e-01", "1E-3", ".5", "-1", "NA", "<NA>"])
def test_any_confidence(tmp_path, confidence, last):
    file = written(tmp_path, f"host {confidence}{last}", f"spk1 {confidence}{last}")
    assert load_turns(file) == {"mix": (("host", 0, 1), ("spk1", 1, 2))}


@pytest.mark.parametrize("second", ["Ann 0.5 <NA>", "Bob 1 <NA>"])
def test_confidences_that_vary(tmp_path, second):
    turns = load_turns(written(tmp_path, "Ann 1 <NA>", second, "Ann 0 <NA>"))["mix"]
    assert [turn.talker for turn in turns] == ["Ann", second[:3], "Ann"]


@pytest.mark.parametrize("last", ["", " <NA>"])
@pytest.mark.parametrize(
    "names",
    [("Speaker 1", "Speaker 1"), ("Sprecher 0", "Sprecher 1"), ("Guest 1", "Host"), ("Guest 2",)],
)
def test_a_numbered_name_is_not_taken_for_a_confidence(tmp_path, names, last):
    with pytest.raises(SettingsError, match=f"line 1 has '{names[0]}', which may be one name"):
        load_turns(written(tmp_path, *(name + last for name in names)))


def test_a_space_in_the_recordings_name_does_not_shift_the_times(tmp_path):
    with pytest.raises(SettingsError, match="line 1 is not a turn"):
        load_turns(written(tmp_path, "0 <NA>", "1 <NA>", recording="my mix"))


@pytest.mark.parametrize("code", [0x00, 0x0C, 0x1B, 0x1F, 0x7F, 0x85, 0x9B, 0x202E], ids=hex)
def test_control_characters_in_a_name(tmp_path, code):
    name = f"Bob{chr(code)}1"
    with pytest.raises(SettingsError, match=rf"line 2 holds the control character U\+{code:04X}"):
        load_turns(written(tmp_path, "Ann", name))
    with pytest.raises(SettingsError, match="name holds the control character"):
        load_turns([(name, 0, 1)])


def test_joined_files_and_both_encodings_of_an_accent(tmp_path):
    file = Path(written(tmp_path, "Zo\u00eb", "Zoe\u0308"))
    file.write_text(file.read_text("utf-8").replace("SPEAKER", "\ufeffSPEAKER"), "utf-8")
    assert load_turns(str(file)) == {"mix": (("Zo\u00eb", 0, 1), ("Zo\u00eb", 1, 2))}


@pytest.mark.parametrize("recording", ["other", "mix", "mix.wav", "/data/mix.wav", "<NA>"])
def test_only_another_recordings_turns_get_a_warning(cli, mix_file, recording):
    file = written(".", "Ann", "Bob", recording=recording)
    said = cli("inspect", mix_file, "--turns", file).stderr
    warning = "warning: t.rttm: its turns are for 'other', not 'mix'; check that it is this "
    assert said == (warning + "recording's\n") * (recording == "other")


def test_another_recordings_turns_are_used_and_scored_with_a_warning(cli, mix_file):
    file = written(".", "Ann", "Bob", recording="other")
    run = "separate", "-o", "out", "--turns", file, "--iterations", 2, "--quiet"
    assert "for 'other', not 'mix'" in cli(*run, mix_file).stderr
    scored = cli("evaluate", "out/mix", "--turns", file)
    assert "for 'other', not 'mix'" in scored.stderr
    assert "error 0.00%" in scored.stdout
    assert "'other'" not in cli(*run, "-", stdin=mix_file.read_bytes()).stderr
