"""`srilrma listen`, and its page's jobs in Chromium, where that and Playwright are installed."""

import hashlib
import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
import soundfile as sf
from click.testing import CliRunner
from meetings import meeting
from results import report
from rooms import around, ring
from scenes import RATE, snr

from srilrma_cli.commands.main import main
from srilrma_cli.files.failures import ffmpeg_reading
from srilrma_cli.files.wav import wav_header
from srilrma_cli.jobs.page_warnings import for_the_page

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


def amend_report(**changes):
    Path("out/mix/report.json").write_text(json.dumps(report() | changes))


def played(folder="out/mix"):
    return [Path(folder, unquote(track["url"])) for track in data(folder)["tracks"]]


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


def test_the_mixture_is_known_without_its_page_unless_it_was_edited(cli, copied):
    page, mixture = Path("out/mix/listen.html"), Path("out/mix/listen_mixture.wav")
    page.unlink()
    assert cli("inspect", ".", "--json").stdout.count("\n") == 1
    cli("listen", "out/mix")
    page.unlink()
    whole = mixture.read_bytes()
    mixture.write_bytes(edited := whole[:999] + b"mine" + whole[1003:])
    assert "listen_mixture.wav is in the way" in cli("listen", "out/mix", code=1).stderr
    assert mixture.read_bytes() == edited and not page.exists()
    mixture.write_bytes(whole)
    cli("separate", "mix.wav", "-o", "out", "--overwrite", "--iterations", 8)
    assert not mixture.exists()


@pytest.mark.parametrize("has_page", [True, False])
def test_the_unsealed_mixture_of_an_earlier_release_is_replaced(cli, copied, has_page):
    page, mixture = Path("out/mix/listen.html"), Path("out/mix/listen_mixture.wav")
    sealed, frames = mixture.read_bytes(), 24 * RATE
    bare = wav_header(RATE, 1, frames, 24, b"") + sealed[44 : 44 + 3 * frames]
    mixture.write_bytes(bare := b"of another result" if has_page else bare)
    page.unlink()
    if has_page:
        digests = (hashlib.sha256(content).hexdigest() for content in (b"old", bare))
        page.write_text("old<!-- Written by srilrma, sha256 {}; mixture {} -->\n".format(*digests))
    cli("listen", "out/mix")
    assert mixture.read_bytes() == sealed


def test_the_residual_of_close_microphones_is_played_as_the_sum_of_its_tracks(cli):
    seats = [20, 140, 260]
    script = [(n + 1, seat, 0.3 + 3 * n, 3 + 3 * n) for n, seat in enumerate(seats)]
    sf.write("mix.wav", meeting(script, 9.5, around(seats, 0.85))[0], RATE, "FLOAT")
    cli("separate", "mix.wav", "-o", "out", "--ref-channel", "own", "--iterations", 8)
    cli("listen", "out/mix")
    residual = sf.read("out/mix/residual.wav")[0]
    assert residual.shape[1] == 3
    assert snr(residual.sum(axis=1), sf.read(played()[-1])[0] / data("out/mix")["gain"]) > 60
    assert [path.name for path in played()[1:-1]] == [f"source_{n}.wav" for n in (1, 2, 3)]


def test_images_are_played_at_the_reference_microphone_and_go_with_their_result(cli, mix_file):
    command = "separate", "mix.wav", "-o", "out", "--iterations", 8
    cli(*command, "--images", "--ref-channel", 2)
    cli("listen", "out/mix")
    for n in 1, 2:
        heard = sf.read(played()[n])[0] / data("out/mix")["gain"]
        assert snr(sf.read(f"out/mix/source_{n}.wav")[0][:, 1], heard) > 60
    cli(*command, "--overwrite")
    assert not list(Path("out/mix").glob("listen*"))


@pytest.fixture
def as_rf64(cli, copied, monkeypatch):
    """A result too long for RIFF, of which a 24-bit copy would be too."""
    for path in Path("out/mix").glob("[sr]*.wav"):
        sf.write(path, sf.read(path)[0], RATE, "FLOAT", format="RF64")
    monkeypatch.setattr("srilrma_cli.files.wav._LARGEST_RIFF", 2**20)
    cli("listen", "out/mix")


def test_rf64_which_firefox_cannot_play_is_copied_to_flac(cli, as_rf64):
    assert [sf.info(path).format for path in played()] == 4 * ["FLAC"]
    assert snr(sf.read("out/mix/source_1_Ann.wav")[0], sf.read(played()[1])[0]) > 60
    cli("listen", "out/mix")


@pytest.mark.parametrize("talkers", [("Dr_Ann", "Bob"), ("source_1", "source_2")])
def test_labels_name_the_tracks_whichever_names_the_turns_have(cli, copied, talkers):
    pairs = zip(report()["sources"], ["Dr Ann", "Bob"], strict=True)
    sources = [source | {"name": None, "label": label} for source, label in pairs]
    amend_report(sources=sources, warnings=["source 2 is silent"])
    lines = (f"SPEAKER mix 1 {n} 1 <NA> <NA> {name} <NA> <NA>\n" for n, name in enumerate(talkers))
    Path("out/mix/turns.rttm").write_text("".join(lines))
    cli("listen", "out/mix")
    found = data("out/mix")
    shown = [(track["name"], track["turns"]) for track in found["tracks"][1:3]]
    assert shown == [("Dr Ann", [[0, 1]]), ("Bob", [[1, 2]])]
    assert found["warnings"] == ["Bob is silent"] and "Bob" not in found["tracks"][2]["about"]


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("source 1 is only a shadow of source 3; so", "Ann is only a shadow of source_3; so"),
        ("sources 1, 2 may not; try --sources 2", "Ann, source 1 may not; try --sources 2"),
        ("sources 1 and 3 are in one direction", "Ann and source_3 are in one direction"),
        ("source 1 (Ann) is never heard alone", "Ann is never heard alone"),
        ("no talker for 1.2 s, first at 73.9 s;", "no talker for 1.2 s, first at 1:13;"),
        ("off for 75.0 s in all, first at 3700 s", "off for 1:15 in all, first at 1:01:40"),
        ("source 1.wav: 2 source(s) are heard", "source 1.wav: 2 source(s) are heard"),
    ],
)
def test_warnings_have_the_pages_names_and_clock(stored, shown):
    assert for_the_page(stored, {1: "Ann", 2: "source 1", 3: "source_3"}) == shown


@pytest.mark.parametrize(
    "folder", ["/home/secret/", "secret/", "/a b/Jo's: secret (2)/", "C:\\secret files\\"]
)
def test_the_folders_in_an_earlier_report_stay_off_the_page(cli, copied, folder):
    def warnings(folder):
        command = ffmpeg_reading(f"{folder}my take.mkv")
        return [f"{folder}b.wav: it is cut", f"{folder}my take.mkv: use {command} -map 0:a:N"]

    settings = report()["settings"] | {"turns": f"{folder}a.rttm", "array": f"{folder}a.toml"}
    amend_report(warnings=warnings(folder), settings=settings)
    cli("listen", "out/mix")
    assert data("out/mix")["warnings"] == warnings("")
    assert "secret" not in Path("out/mix/listen.html").read_text("utf-8")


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

    def open_page(folder, script="", **device):
        pages.append(page := browser.new_page(**device))
        page.add_init_script(script)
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
    page.wait_for_function(f"{AUDIO}.every(a => !a.seeking) && state.target === null")
    return page.evaluate(f"{AUDIO}.map(a => a.currentTime)")


def heard(page):
    return page.evaluate(f"{AUDIO}.flatMap((a, n) => a.volume < 1e-6 ? [] : [n])")


def until_in_step_after(page, seconds, within=0.04):
    page.wait_for_function(
        f"(t => Math.min(...t) > {seconds} && Math.max(...t) - Math.min(...t) < {within})"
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
    for key in "ArrowRight", "ArrowRight", "ArrowLeft":
        page.keyboard.press(key)
    assert times(page) == 4 * [5]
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


def type_at_once(page, *keys):
    """Each is (key, code, shift), or the first of those. No seek can end between two of them."""
    page.evaluate(
        "keys => keys.forEach(([key, code, shiftKey]) => document.body.dispatchEvent("
        "new KeyboardEvent('keydown', {key, code, shiftKey, bubbles: true})))",
        [[key] if isinstance(key, str) else list(key) for key in keys],
    )


def lit(page):
    buttons = page.locator(".track [aria-pressed=true]").all()
    return [button.get_attribute("aria-label") for button in buttons]


def test_rapid_jumps_never_interrupt_a_seek_and_the_sound_goes_on(opened, made):
    strict = """
        const real = Object.getOwnPropertyDescriptor(HTMLMediaElement.prototype, "currentTime");
        Object.defineProperty(HTMLMediaElement.prototype, "currentTime", {...real, set(seconds) {
            if (this.seeking) reportError(new Error("a seek was interrupted"));
            real.set.call(this, seconds);
        }});"""
    page = opened(made / "out/mix", strict)
    page.click("#play")
    for _ in range(5):
        type_at_once(page, "Home", "ArrowRight", "ArrowRight", "ArrowLeft")
        assert times(page) == pytest.approx(4 * [7], abs=2)
        until_in_step_after(page, 5.05)


def test_no_track_is_sent_to_its_very_end_where_firefox_would_give_it_up(opened, made):
    page = opened(made / "out/mix")
    type_at_once(page, *5 * ["ArrowRight"])
    assert 23.9 < max(times(page)) < 24 and page.inner_text("#time") == "0:24 / 0:24"


def test_tracks_that_start_a_buffer_apart_are_brought_together(opened, made):
    page = opened(made / "out/mix")
    ahead_until_sought = """audio => Object.defineProperty(audio, "currentTime", {
        configurable: true,
        get() { return Reflect.get(HTMLMediaElement.prototype, "currentTime", audio) + 0.025; },
        set(seconds) { delete audio.currentTime; audio.currentTime = seconds; },
    }) && null"""
    page.click("#play")
    until_in_step_after(page, 0.1)
    page.locator("audio").nth(2).evaluate(ahead_until_sought)
    until_in_step_after(page, 1, within=0.006)
    assert page.inner_text("#play") == "Pause"


def test_a_solo_keeps_the_mutes_and_no_mute_is_lit_on_what_sounds(opened, made):
    page = opened(made / "out/mix")
    for press, sounding, buttons in [
        ("Shift+Digit1", [2], ["Mute Ann", "Mute Residual"]),
        ("1", [1], ["Solo Ann", "Mute Residual"]),
        ("3", [3], ["Mute Ann", "Solo Residual"]),
        ("3", [2], ["Mute Ann", "Mute Residual"]),
        ("0", [1, 2], ["Mute Residual"]),
        ("1", [1], ["Solo Ann", "Mute Residual"]),
        ("Shift+Digit1", [2], ["Mute Ann", "Mute Residual"]),
    ]:
        page.keyboard.press(press)
        assert (heard(page), lit(page)) == (sounding, buttons)


def test_n_and_p_pass_over_no_moment(opened, made):
    page = opened(made / "out/mix")
    page.evaluate("data.moments = [0, 3, 6].map((s, n) => ({start: s, end: s + 3, track: n + 1}))")
    type_at_once(page, "n")
    assert heard(page) == [1]
    page.evaluate("restart(3.5)")  # as if it had played on into the next
    for key, track in ("n", 2), ("n", 3), ("p", 2), ("p", 1):
        type_at_once(page, key)
        assert heard(page) == [track]


def test_keys_follow_what_they_type_on_other_keyboards(opened, made):
    page = opened(made / "out/mix")
    swiss_plus, french_minus, french_one = ("+", "Digit1", True), ("-", "Digit2"), ("&", "Digit1")
    type_at_once(page, swiss_plus, swiss_plus, french_minus, ("ArrowRight", "Numpad2"))
    assert (page.evaluate("view.length"), heard(page), times(page)) == (12, [1, 2], 4 * [5])
    type_at_once(page, french_one)
    assert heard(page) == [1]
    type_at_once(page, ("и", "KeyB"))
    assert heard(page) == [0]


def test_tracks_are_muted_where_the_volume_reverts_as_on_an_iphone(opened, made):
    reverting = """Object.defineProperty(HTMLMediaElement.prototype, "volume", {
        get() { return this.given ?? 1; },
        set(volume) { this.given = volume; setTimeout(() => delete this.given); },
    });"""
    page = opened(made / "out/mix", reverting)
    for button, sounding in ("#play", [1, 2]), ("#before", [0]), ("[aria-label='Solo Ann']", [1]):
        page.click(button)
        assert page.evaluate(f"{AUDIO}.flatMap((a, n) => a.muted ? [] : [n])") == sounding


def test_a_refusal_to_play_is_shown_until_play_is_pressed(opened, made):
    only_in_a_click = """
        const play = HTMLMediaElement.prototype.play;
        HTMLMediaElement.prototype.play = function () {
            if (window.event?.type === "click") return play.call(this);
            return Promise.reject(new DOMException("", "NotAllowedError"));
        };"""
    page = opened(made / "out/mix", only_in_a_click)
    page.keyboard.press("n")
    page.wait_for_selector("#warnings :text('refused to play')")
    start = times(page)[0]
    assert page.inner_text("#play") == "Play"
    page.click("#play")
    page.wait_for_function(f"{AUDIO}.every(a => a.currentTime > {start})")
    assert "refused" not in page.inner_text("#warnings")


def test_flac_plays_on_after_a_jump_into_its_silent_end(opened, as_rf64):
    page = opened("out/mix")
    page.evaluate("restart(23.5)")
    page.click("#play")
    page.wait_for_selector("#play:text('Play')")
    page.click("#play")
    until_in_step_after(page, 0.3)
    assert "cannot be played" not in page.inner_text("#warnings")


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
