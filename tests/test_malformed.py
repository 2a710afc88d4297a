"""Whatever a reader is given, it returns a value or raises one of srilrma's own errors."""

import io
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media import encoded, opened, saved, tones

from srilrma_cli.errors import SettingsError, SrilrmaError
from srilrma_cli.files.arrays import load_array
from srilrma_cli.files.priors import load_knowledge
from srilrma_cli.files.report import read_costs, read_report
from srilrma_cli.options import Settings

pytestmark = pytest.mark.filterwarnings(
    "error",  # a stray warning is a second message
    # Once a command has frozen the garbage collector, Hypothesis misses what holds its generator.
    "ignore:It looks like `register_random`",
)

STORED = next(Path(__file__).parent.rglob("report.json"))
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.just(10**400),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("malformed")


@st.composite
def mutated(draw, content):
    """Some bytes overwritten, mostly in the header, and perhaps the end cut off."""
    content = bytearray(content)
    places = st.integers(0, min(len(content), 128) - 1) | st.integers(0, len(content) - 1)
    patches = st.binary(min_size=1, max_size=4) | st.sampled_from([bytes(4), b"\xff" * 8])
    for at, patch in draw(st.lists(st.tuples(places, patches), max_size=4)):
        content[at : at + len(patch)] = patch
    return bytes(content[: draw(st.none() | places)])


def npy(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def npy_header(text):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode() + bytes(64)


def priors_from(path, content):
    path.write_bytes(content)
    return load_knowledge(Settings(steering=(str(path),))).priors


def with_delay(delay):
    report = json.loads(STORED.read_text())
    report["sources"][0]["delays_samples"][1] = delay
    return json.dumps(report).encode()


MALFORMED_PRIORS = {
    "unclosed.npy": (npy_header("{'descr': '<c16', 'shape': (1, "), "damaged"),
    "huge.npy": (
        npy_header(f"{{'descr': '<c16', 'fortran_order': False, 'shape': {(10**5,) * 3}}}"),
        "damaged",
    ),
    "wide.npy": (npy(np.ones((2, 2, 17))), "at most 16 sources and 256 microphones"),
    "times.npy": (npy(np.ones((2, 2, 2), "m8[s]")), "give complex numbers"),
    "deep.json": (b"[" * 100000, "not JSON"),
    "text.json": (with_delay(""), r"sources\[0\].delays_samples\[1\]"),
    "nan.json": (with_delay(float("nan")), r"sources\[0\].delays_samples\[1\]"),
    "far.json": (with_delay(1e300), r"sources\[0\].delays_samples\[1\]"),
    "null.json": (with_delay(None), "different channels"),
    "cut.wav": (saved(tones())[:5000], "truncated"),
}


@pytest.mark.parametrize("name", MALFORMED_PRIORS)
def test_malformed_priors_are_named(folder, name):
    content, cause = MALFORMED_PRIORS[name]
    with pytest.raises(SettingsError, match=f"{name}.*{cause}"):
        priors_from(folder / name, content)


@pytest.mark.parametrize(
    ("positions", "cause"),
    [
        ([[n / 1e4, 0] for n in range(20000)], "20000 positions and the limit is 256"),
        ([[0, 0], [10**400, 0]], "give positions"),
        ([[0, 0], [True, 0]], "give positions"),
        ([[0, 0], [1e300, 0]], "give metres"),
    ],
)
def test_malformed_positions_are_named(positions, cause):
    with pytest.raises(SettingsError, match=cause):
        load_array(positions)


def test_a_quoted_count_of_channels_is_named(folder):
    path = folder / "quoted.toml"
    path.write_text('positions = [[0, 0], [0.1, 0]]\nchannels = [1, 2]\nrecorded-channels = "5"')
    with pytest.raises(SettingsError, match=r"is '5'.*without quotes"):
        load_array(str(path))


@pytest.mark.parametrize(
    "kind",
    ["WAV", "RF64", "W64", "AIFF", "CAF", "AU", "NIST", "FLAC", "OGG", "MP3", "ipod", "matroska"],
)
def test_fuzzed_audio(folder, kind):
    sound = tones(seconds=0.2)
    whole = saved(sound, kind, None) if kind.isupper() else encoded(folder, kind, "aac", sound)

    @settings(max_examples=50)
    @given(mutated(whole))
    def check(content):
        with suppress(SrilrmaError):
            samples, file = opened(folder, content)
            assert samples.shape == (file.frames, file.channels)

    check()


@given(mutated(npy(np.ones((3, 2, 2), complex))))
def test_fuzzed_vectors(folder, content):
    with suppress(SrilrmaError):
        assert np.isfinite(priors_from(folder / "a.npy", content).values).all()


@given(st.data(), VALUES)
def test_fuzzed_reports(folder, data, value):
    report = holder = json.loads(STORED.read_text())
    while True:
        key = data.draw(
            st.sampled_from(list(holder if type(holder) is dict else range(len(holder))))
        )
        if not (holder[key] and type(holder[key]) in (dict, list) and data.draw(st.integers(0, 3))):
            break
        holder = holder[key]
    holder[key] = value
    with suppress(SrilrmaError):
        assert not np.isinf(
            priors_from(folder / "a.json", json.dumps(report).encode()).seconds
        ).any()


@given(mutated(STORED.read_bytes()), mutated(STORED.with_name("cost.csv").read_bytes()))
def test_fuzzed_result_folders(folder, report, costs):
    (folder / "report.json").write_bytes(report)
    (folder / "cost.csv").write_bytes(costs)
    for read in (read_report, read_costs):
        with suppress(SrilrmaError):
            read(folder)


@given(mutated(b"positions = [[0, 0], [0.1, 0]]\nchannels = [2, 3]\nrecorded-channels = 4"), VALUES)
def test_fuzzed_arrays(folder, content, value):
    (folder / "a.toml").write_bytes(content)
    for array in (str(folder / "a.toml"), [[0, 0], [0.1, value]], [value, value]):
        with suppress(SrilrmaError):
            assert np.isfinite(load_array(array).positions).all()


@pytest.mark.parametrize("value", ["[" * 5000, "9" * 5000], ids=["deep", "long"])
def test_toml_that_overwhelms_its_parser(folder, value):
    (folder / "a.toml").write_text(f"positions = {value}")
    with pytest.raises(SettingsError, match="not valid TOML"):
        load_array(str(folder / "a.toml"))
