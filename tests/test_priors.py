import numpy as np
import pytest
import soundfile as sf
from results import report, sources
from scenes import RATE, heard, line_delays, scene, snr

from srilrma_cli import InputError, SettingsError, separate
from srilrma_cli.dsp.geometry import arrival_times, fitting_azimuths
from srilrma_cli.files.arrays import load_array
from srilrma_cli.files.config import presets

QUICK = {"window_ms": 64, "iterations": 60}
FLAGS = ("--window-ms", 64, "--iterations", 60)
TRIANGLE = np.array([[0.04, 0, 0], [-0.02, 0.035, 0], [-0.02, -0.035, 0]])


def line(spacing):
    return np.array([[0, 0, 0], [spacing, 0, 0]])


def placed(positions, azimuths):
    return scene(RATE * arrival_times(positions, azimuths, None, 343).T)


def test_sound_from_plus_x_reaches_the_plus_x_microphone_first():
    times = arrival_times(line(0.343), [0, 90, 180, 0], [0, 0, 0, 60], 343)
    np.testing.assert_allclose(times[1] - times[0], [-0.001, 0, 0.001, -0.0005], atol=1e-12)


def test_azimuths_are_recovered_from_arrival_times():
    for azimuth in (0.5, 70, 200, 300):
        times = arrival_times(TRIANGLE, [azimuth], [30], 343)[:, 0]
        assert fitting_azimuths(TRIANGLE, times, 343) == pytest.approx([azimuth])
    for positions in (line(0.1), line(-0.1)):
        times = arrival_times(positions, [50], None, 343)[:, 0]
        assert fitting_azimuths(positions, times, 343) == pytest.approx([50, 310])


@pytest.mark.parametrize("regularizer", ["steering", "filter", "target"])
@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_outputs_follow_the_azimuths(regularizer, order):
    azimuths = np.array([20, 140, 250])
    mix, images = placed(TRIANGLE, azimuths)
    known = order[:1] if regularizer == "target" else order
    result = separate(
        mix, RATE, regularizer=regularizer, array=TRIANGLE, azimuths=azimuths[known] + 6, **QUICK
    )
    assert snr(images[known, :, 0], result.sources[: len(known)]).min() > 10
    np.testing.assert_allclose(np.ravel(result.azimuths)[: len(known)], azimuths[known], atol=3)


@pytest.mark.parametrize(
    ("positions", "azimuths"),
    [(line(0.05), [50, 130]), (line(0.4), [60, 100]), (TRIANGLE, [10, 130, 260])],
)
def test_directions_are_found_blindly_even_where_space_aliases(positions, azimuths):
    mix, _ = placed(positions, azimuths)
    options = {"window_ms": 64, "iterations": 1, "weight": 1e4, "schedule": "constant"}
    result = separate(
        mix, RATE, regularizer="steering", array=positions, azimuths="auto", **options
    )
    np.testing.assert_allclose(sorted(found[0] for found in result.azimuths), azimuths, atol=3)


def test_a_line_array_reports_the_priors_side_first():
    mix, _ = placed(line(0.05), [50, 130])
    result = separate(
        mix, RATE, method="sr-ilrma", array="linear:0.05", azimuths=[-50, 130], **QUICK
    )
    np.testing.assert_allclose(result.azimuths, [[310, 50], [130, 230]], atol=3)


def test_impulse_responses_and_then_their_report_set_the_order(cli, mix_file, pair):
    for name, n in ("a.wav", 1), ("b.wav", 0):
        click = np.eye(1, 6000, 300)[0]
        sf.write(name, heard(click, 3 * line_delays(2)[n], n, rate=48000), 48000, "FLOAT")
    cli(
        "separate",
        mix_file,
        "-o",
        "first",
        "--method",
        "sr-ilrma",
        "--steering",
        "a.wav,b.wav",
        *FLAGS,
    )
    cli(
        "separate",
        mix_file,
        "-o",
        "next",
        "--method",
        "sr-ilrma",
        "--steering",
        "first/mix/report.json",
        *FLAGS,
    )
    for folder in ("first", "next"):
        assert snr(pair[1][::-1, :, 0], sources(f"{folder}/mix")).min() > 12


def test_a_preset_picks_its_microphone_channels(cli):
    positions = load_array("respeaker-usb-4").positions
    mix, _ = placed(positions, [10, 100, 200, 290])
    sf.write("usb.wav", np.column_stack([mix.mean(axis=1), mix, 0 * mix[:, 0]]), RATE, "FLOAT")
    cli(
        "separate",
        "usb.wav",
        "-o",
        "out",
        "--config",
        "poster",
        "--array",
        "respeaker-usb-4",
        "--azimuths",
        "200,10,100,290",
        *FLAGS,
    )
    found = report("out/usb")
    assert found["channels_used"] == [2, 3, 4, 5]
    assert found["sources"][0]["delays_samples"][:2] == [None, 0]
    assert [s["azimuth_deg"] for s in found["sources"]] == pytest.approx([200, 10, 100, 290], abs=3)


def test_presets_load():
    counts = {name: len(load_array(name).positions) for name in presets("arrays")}
    assert counts == {
        "kinect": 4,
        "ps3-eye": 4,
        "respeaker-pi-4": 4,
        "respeaker-pi-6": 6,
        "respeaker-usb-4": 4,
    }
    assert list(np.argsort(-load_array("ps3-eye").positions[:, 0]) + 1) == [1, 3, 2, 4]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"array": "linear:56.6"}, SettingsError, "millimetres"),
        ({"array": [[0, 0, 0], [32, 0, 0]]}, SettingsError, "millimetres"),
        ({"array": [[0, 0], [0, 0]]}, SettingsError, "same position"),
        ({"array": "kinekt"}, SettingsError, "did you mean 'kinect'"),
        ({"array": "kinect"}, InputError, "4 microphones, but it has 2"),
        ({"array": "respeaker-usb-4"}, InputError, "records 6"),
        ({"array": None}, SettingsError, "needs array="),
        ({"azimuths": "50,410"}, SettingsError, "-360 to 360"),
        ({"azimuths": "-10,350"}, SettingsError, "same direction"),
        ({"azimuths": "50,-50"}, InputError, "front from back"),
        ({"azimuths": "50;130"}, SettingsError, "commas"),
        ({"elevations": [10]}, SettingsError, "one value for each"),
    ],
)
def test_geometry_that_cannot_be_right(pair, options, error, message):
    with pytest.raises(error, match=message):
        separate(
            pair[0],
            RATE,
            **{"method": "sr-ilrma", "array": "linear:0.05", "azimuths": "50,130", **options},
        )
