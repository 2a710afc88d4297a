"""The Python functions have real signatures, and their messages name keywords and not flags."""

import ast
import inspect
import pydoc
import re
from pathlib import Path
from typing import Literal, get_args, get_origin

import numpy as np
import pytest
from scenes import RATE

import srilrma_cli
from srilrma_cli import InputError, SettingsError, demix, separate
from srilrma_cli.keywords import in_keywords
from srilrma_cli.option_kinds import Choice, Number, Switch
from srilrma_cli.options import LINEAR_METHODS, OPTIONS
from srilrma_cli.pipeline import run

QUICK = {"iterations": 4, "window_ms": 64}
SPECTROGRAM = np.random.default_rng(0).standard_normal((2, 9, 40)).view(complex)


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    assert all(each.kind != each.VAR_KEYWORD for each in parameters)
    return {each.name: each for each in parameters if each.kind == each.KEYWORD_ONLY}


def test_separate_has_a_keyword_for_each_setting():
    assert keywords(separate).keys() == OPTIONS.keys() - {"raw"} | {"config", "threads"}


def test_demix_takes_each_setting_or_says_why_not():
    starts = {"demixing", "activations", "partition", "delays"}
    assert keywords(demix).keys() - OPTIONS == starts | {"callback", "rate", "config", "threads"}
    for name in OPTIONS.keys() - keywords(demix):
        with pytest.raises(SettingsError, match=f"drop {name}=|{name}= is for files"):
            demix(SPECTROGRAM, **{name: True})


@pytest.mark.parametrize("function", [separate, demix])
def test_keywords_have_the_types_of_their_settings(function):
    for name, keyword in keywords(function).items():
        types = get_args(keyword.annotation)
        assert keyword.default is None and type(None) in types
        match OPTIONS[name].kind if name in OPTIONS else None:
            case Switch():
                assert bool in types
            case Number(number):
                assert number in types
            case Choice(words):
                (literal,) = (each for each in types if get_origin(each) is Literal)
                narrowed = function is demix and name == "method"
                assert get_args(literal) == (LINEAR_METHODS if narrowed else words)


def test_help_shows_the_keywords():
    assert "window_ms: float | None = None" in pydoc.render_doc(srilrma_cli)


def test_an_unknown_keyword_gets_a_suggestion(pair):
    with pytest.raises(SettingsError, match="'source'; did you mean 'sources'"):
        separate(pair[0], RATE, source=2)
    with pytest.raises(SettingsError, match="'activation'; did you mean 'activations'"):
        demix(SPECTROGRAM, activation=2)


def test_settings_that_are_off_may_be_passed_on():
    assert demix(SPECTROGRAM, iterations=1, raw=None, images=False, block_s=0).iteration == 1


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"sources": 0}, "sources= is 0;"),
        ({"images": 3}, "images= is 3;"),
        ({"threads": 0}, "threads= is 0;"),
        ({"hop_ms": 0.5}, "hop_ms=0.5 does not suit"),
        ({"method": "ilrma", "linear": True}, 'method="ilrma" does not use linear=True;'),
        ({"method": "sr-ilrma"}, "give steering=FILE, or array= with azimuths="),
        ({"array": "linear:x"}, 'array="linear:x": give the spacing'),
        ({"method": "--sources"}, "method= is '--sources';"),
        ({"turns": "./my --sources 2.rttm"}, "my --sources 2.rttm: cannot be read"),
        ({"steering": [Path("--seed 1.npy")]}, "--seed 1.npy: cannot be read"),
    ],
)
def test_errors_name_keywords_and_leave_the_users_text(pair, options, expected):
    with pytest.raises(SettingsError, match=re.escape(expected)):
        separate(pair[0], RATE, **options)


def test_a_file_that_a_config_names_keeps_its_name(pair, tmp_path):
    (tmp_path / "own.toml").write_text('turns = "take --seed 1.rttm"')
    with pytest.raises(SettingsError, match=r"take --seed 1\.rttm"):
        separate(pair[0], RATE, config=tmp_path / "own.toml")


def test_errors_about_the_input_name_keywords(pair):
    with pytest.raises(InputError, match=r"a smaller window_ms=$"):
        separate(pair[0][: RATE // 4], RATE)
    with pytest.raises(InputError, match="columns of one array"):
        separate(pair[0][:, 0], RATE)
    with pytest.raises(SettingsError, match="iterations= is 0"):
        demix(SPECTROGRAM, iterations=0)


def test_any_warning_of_the_pipeline_names_keywords(pair, monkeypatch, tmp_path):
    def warning(*arguments, separate=run.separate):
        found = separate(*arguments)
        found.warnings.append(
            "Ann's file (--seed) has others' speech; try --sources 3 or --dereverb"
        )
        return found

    monkeypatch.setattr(run, "separate", warning)
    lines = (
        f"SPEAKER x 1 {2 * n} 2 <NA> <NA> {name} <NA>" for n, name in enumerate(["--seed", "B"])
    )
    (tmp_path / "turns.rttm").write_text("\n".join(lines))
    result = separate(pair[0], RATE, turns=tmp_path / "turns.rttm", **QUICK)
    assert result.warnings[-1].endswith(
        "(--seed) has others' speech; try sources=3 or dereverb=True"
    )


def test_every_flag_in_a_message_of_the_numerics_has_a_keyword():
    package = Path(srilrma_cli.__file__).parent
    for path in package.glob("*/**/*.py"):
        if path.relative_to(package).parts[0] in ("commands", "files", "jobs"):
            continue
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and node not in docstrings:
                assert not re.search("--[a-z]", in_keywords(str(node.value))), path
