"""`srilrma listen`, and its page's jobs in Chromium, where that and Playwright are installed."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from click.testing import CliRunner
from meetings import meeting
from results import report
from rooms import ring
from scenes import RATE, snr

from srilrma_cli.commands.main import main
from srilrma_cli.files.wav import wav_header

SCRIPT = [(1, 150, 0.3, 6), (2, 20, 7, 13), (1, 150, 11.5, 17), (2, 20, 18, 23)]
HOSTILE = "</script><img src=x onerror=alert(1)> #1 $data"
AUDIO = "[...document.querySelectorAll('audio')]"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with a recording, and its result and page under out/mix."""
    root = tmp_path_factory.mktemp("listen")
    sf.write(root / "mix.wav", meeting(SCRIPT, 24, ring(3, 0.05))[0], RATE, "FLOAT")
    separate = "separate", root / "mix.wav", "-o", root / "out", "--names", f"Ann,{HOSTILE},Cy"
    for words in separate, ("listen", root / "out/mix"):
        assert CliRunner().invoke(main, list(map(str, words))).exit_code == 0
    return root


@pytest.fixture
def copied(cli, made):
    shutil.copytree(made, ".", dirs_exist_ok=True)


def data(folder):
    text = Path(folder, "listen.html").read_text("utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])


def test_the_page_has_the_mixture_the_turns_and_the_overlap_to_check(made):
    found = data(made / "out/mix")
    assert [track["name"] for track in found["tracks"]] == ["Mixture", "Ann", HOSTILE, "Residual"]
    np.testing.assert_allclose(found["tracks"][1]["turns"], [(0.3, 6), (11.5, 17)], atol=0.5)
    assert any(m["start"] < 12.2 < m["end"] and "at once" in m["why"] for m in found["moments"])
    assert all(m["end"] > 11 and m["start"] < 14 for m in found["moments"])
    assert (
        snr(sf.read(made / "mix.wav")[0][:, 0], sf.read(made / "out/mix/listen_mixture.wav")[0])
        > 90
    )
    assert not re.search(
        r"https?:|url\(|@import", (made / "out/mix/listen.html").read_text("utf-8")
    )


def test_a_mixture_that_would_clip_is_turned_down_with_the_other_tracks(cli):
    mix = meeting(SCRIPT[:2], 13, ring(3, 0.05))[0]
    sf.write("mix.wav", 2 * mix / np.abs(mix[:, 0]).max(), RATE, "FLOAT")
    cli("separate", "mix.wav", "-o", "out", "--iterations", 8)
    cli("listen", "out/mix")
    assert data("out/mix")["gain"] == pytest.approx(0.5, abs=0.01)
    assert np.abs(sf.read("out/mix/listen_mixture.wav")[0]).max() < 1


def test_a_new_result_takes_the_old_page_away_and_an_edited_page_is_kept(cli, copied):
    assert cli("inspect", ".", "--json").stdout.count("\n") == 1  # the page's mixture is no input
    cli("listen", "out/mix")
    said = cli("separate", "mix.wav", "-o", "out", "--overwrite", "--iterations", 8).stderr
    assert said.endswith("srilrma listen out/mix\n")
    assert not list(Path("out/mix").glob("listen*"))
    cli("listen", "out/mix")
    page = Path("out/mix/listen.html")
    page.write_bytes(edited := page.read_bytes().replace(b"Mixture", b"Mine"))
    assert "is in the way" in cli("listen", "out/mix", code=1).stderr
    assert page.read_bytes() == edited


def test_a_result_of_the_first_release_gets_a_page(cli):
    shutil.copytree(Path(__file__).parent / "stored/format1/mix", "mix")
    cli("listen", "mix")
    assert len(data("mix")["tracks"]) == 4


def test_what_is_no_whole_result_gets_one_message(cli, copied):
    assert "name a result folder" in cli("listen", "out", code=1).stderr
    Path("out/mix/source_1_Ann.wav").unlink()
    assert "source_1_Ann.wav" in cli("listen", "out/mix", code=1).stderr
    assert [path.name for path in Path("out").iterdir()] == ["mix"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as session:
        yield session.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    pages, faults = [], []

    def open_page(folder, **device):
        pages.append(page := browser.new_page(**device))
        for event in "pageerror", "dialog":
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda r: r.url.startswith("file:") or faults.append(r.url))
        page.goto(Path(folder, "listen.html").resolve().as_uri())
        page.wait_for_function(f"{AUDIO}.every(a => a.readyState > 0 || a.error)")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


def times(page):
    page.wait_for_function(f"{AUDIO}.every(a => !a.seeking)")
    return page.evaluate(f"{AUDIO}.map(a => a.currentTime)")


def heard(page):
    return page.evaluate(f"{AUDIO}.flatMap((a, n) => a.volume < 1e-6 ? [] : [n])")


def until_in_step_after(page, seconds):
    page.wait_for_function(
        f"(t => Math.min(...t) > {seconds} && Math.max(...t) - Math.min(...t) < 0.04)"
        f"({AUDIO}.map(a => a.currentTime))"
    )


def test_the_mouse_plays_seeks_solos_mutes_and_compares(opened, made):
    page = opened(made / "out/mix")
    assert page.locator(".name").all_text_contents() == ["Mixture", "Ann", HOSTILE, "Residual"]
    assert "3 name(s) for 2" in page.inner_text("#warnings")
    assert f"{report(made / 'out/mix')['sources'][0]['confidence']:.2f}" in page.inner_text(
        "#tracks"
    )
    page.locator(".lane canvas").nth(1).click()
    assert times(page) == pytest.approx(4 * [12], abs=0.1)
    page.click("#play")
    until_in_step_after(page, 12.3)
    for button, expected in [
        ("#before", [0]),
        ("#after", [1, 2]),
        ("[aria-label='Mute Ann']", [2]),
        ("[aria-label='Solo Residual']", [3]),
        ("[aria-label='Solo Ann']", [1]),
    ]:
        page.click(button)
        assert heard(page) == expected
    assert min(times(page)) > 12.3
    page.keyboard.press("Space")
    assert page.evaluate(f"{AUDIO}.every(a => a.paused)") and heard(page) == [1]
    page.locator("#moments button").first.click()
    moment = data(made / "out/mix")["moments"][0]
    assert heard(page) == [moment["track"]]
    until_in_step_after(page, moment["start"])


def test_the_keyboard_does_the_same_and_a_track_that_slips_is_brought_back(opened, made):
    page = opened(made / "out/mix")
    for key, seconds in ("ArrowRight", 5), ("ArrowRight", 10), ("ArrowLeft", 5):
        page.keyboard.press(key)
        assert times(page) == 4 * [seconds]
    for key, expected in (
        ("b", [0]),
        ("b", [1, 2]),
        ("2", [2]),
        ("0", [1, 2]),
        ("Shift+Digit2", [1]),
    ):
        page.keyboard.press(key)
        assert heard(page) == expected
    page.keyboard.press("Space")
    until_in_step_after(page, 5.2)
    page.evaluate(f"{AUDIO}[2].currentTime -= 2")
    until_in_step_after(page, 5.3)
    page.evaluate("restart(23.8)")
    page.wait_for_selector("#play:text('Play')")


def test_waveforms_are_drawn_where_the_sound_is_and_fit_a_phone(opened, made):
    page = opened(made / "out/mix", viewport={"width": 320, "height": 640}, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    ink = page.evaluate(
        "(c => [3, 9].map(s => c.getContext('2d').getImageData(c.width * s / 24, 0, 4, c.height)"
        ".data.reduce((a, b) => a + b)))(document.querySelectorAll('.lane canvas')[1])"
    )
    assert ink[0] > 0 == ink[1]


def test_a_file_that_has_gone_is_named_and_the_rest_play(opened, copied):
    Path("out/mix/listen_mixture.wav").unlink()
    page = opened("out/mix")
    assert "listen_mixture.wav cannot be played" in page.inner_text("#warnings")
    page.click("#play")
    page.wait_for_function(f"{AUDIO}[1].currentTime > 0.2")


def test_an_hour_of_eight_sources_is_a_small_page_that_seeks_and_zooms(cli, opened, copied):
    facts, rate = report(), 4000
    facts["sources"] = [facts["sources"][0] | {"file": f"{n}.wav", "name": None} for n in range(8)]
    facts["input"] |= {"rate": rate, "frames": 3600 * rate}
    facts |= {"residual": None, "delay_history": [], "output": facts["output"] | {"rate": rate}}
    Path("out/mix/report.json").write_text(json.dumps(facts))
    for n in range(8):
        with Path(f"out/mix/{n}.wav").open("wb") as file:
            file.truncate(file.write(wav_header(rate, 1, 3600 * rate, 16, b"")) + 7200 * rate)
    cli("listen", "out/mix")
    assert Path("out/mix/listen.html").stat().st_size < 2**20
    page = opened("out/mix")
    page.click("#seek")
    for key in "+", "+", "Space":
        page.keyboard.press(key)
    until_in_step_after(page, 1790)
    assert page.evaluate("view.length") == 900
    assert page.inner_text("#time").endswith("/ 1:00:00")
