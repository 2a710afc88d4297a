"""`srilrma live`: files, pipes, and every way in which a stream can end."""

import io
import json
import os
import pty
import select
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from media import counting, opened
from meetings import meeting
from results import report, sources
from rooms import ring
from scenes import RATE, example, snr

from srilrma_cli import Stream
from srilrma_cli.errors import FileError
from srilrma_cli.files import arriving, growing, wav
from srilrma_cli.files.broadcast import Timestamp, bext_chunk, read_timestamp
from srilrma_cli.files.growing import GrowingWav
from srilrma_cli.files.tracks import disk_full
from srilrma_cli.jobs import streaming

MIX = np.rint(example()[0][: 7 * RATE] * 2**15).astype("<i2")
RAW = "--raw", f"s16le:{RATE}:2"
LIVE = sys.executable, "-m", "srilrma_cli", "live", "-", *RAW


@pytest.fixture(scope="module")
def expected():
    stream = Stream(RATE, 2, sources=2)
    return np.hstack([stream.process(MIX / 2**15), stream.finish()])


def wav_bytes(samples=MIX, subtype="PCM_16", container="WAV"):
    sf.write(file := io.BytesIO(), samples, RATE, subtype, format=container)
    return file.getvalue()


def started(*arguments, **streams):
    command = [*LIVE, *arguments]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, **streams)
    while b"separating" not in (line := process.stderr.readline()):
        assert line
    return process


def until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise TimeoutError


def test_a_file_gives_an_ordinary_result_that_is_the_streams(cli, expected):
    Path("mix.wav").write_bytes(wav_bytes())
    flags = "-o", "out", "--sources", 2, "--array", "linear:0.06", "--events", "events.jsonl"
    summary = cli("live", "mix.wav", *flags).stderr
    np.testing.assert_array_equal(sources(), expected)
    assert snr(MIX[:, 0] / 2**15, sources().sum(axis=0) + sf.read("out/mix/residual.wav")[0]) > 90
    assert "0 of them late" in summary
    assert report()["live"] == {"latency_s": 0.064, "late_refits": 0}
    assert sorted(s["azimuth_deg"] for s in report()["sources"]) == pytest.approx([50, 125], abs=9)
    assert "source_2" in Path("out/mix/turns.rttm").read_text()
    assert "@2," in Path("out/mix/cost.csv").read_text()
    events = [json.loads(line) for line in Path("events.jsonl").read_text().splitlines()]
    assert {event["event"] for event in events} >= {"appeared", "started", "stopped"}
    assert events[0].keys() == {"event", "source", "time_s", "azimuth_deg"}
    cli("plot", "out/mix")
    cli("separate", "mix.wav", "-o", "next", "--steering", "out/mix", "--iterations", 4)
    assert "--overwrite" in cli("live", "mix.wav", *flags, code=1).stderr
    cli("live", "mix.wav", "-o", "out", "--overwrite")
    assert len(sources()) == 2


UNCLOSED = wav_bytes()[:40] + b"\xff\xff\xff\x7f" + MIX.tobytes()
UNDERCOUNTED = wav_bytes()[:40] + (4000).to_bytes(4, "little") + MIX.tobytes()
TAGGED = wav_bytes() + b"LIST\x08\0\0\0INFOjunk"


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (MIX.tobytes(), RAW),
        (UNCLOSED, ()),
        (UNDERCOUNTED, ()),
        (TAGGED, RAW),
        (wav_bytes(MIX / 2**15, "FLOAT", "WAVEX"), ()),
        (wav_bytes(MIX, "PCM_24", "RF64"), ()),
    ],
    ids=["raw", "unclosed", "undercounted", "tagged", "extensible", "rf64"],
)
def test_a_pipe_in_and_out(cli, expected, content, flags, monkeypatch):
    monkeypatch.setattr(streaming._Pace, "patience", lambda *_: None)  # as on a fast machine
    monkeypatch.setattr("srilrma_cli.files.arriving._READ_BYTES", 1001)
    result = cli("live", "-", *flags, "--sources", 2, "-o", "-", stdin=content)
    np.testing.assert_array_equal(
        np.frombuffer(result.stdout_bytes, "<f4").reshape(-1, 2).T, expected
    )
    assert "FLOAT_LE (f32le) at 16000 Hz, 2 channel(s)" in result.stderr
    assert not any(Path().iterdir())


def test_only_input_that_is_ahead_of_the_clock_waits_for_a_refit():
    pace = streaming._Pace(is_pipe=True)
    pace.note_input()
    assert (pace.patience(1), pace.patience(100)) == (0, pytest.approx(98.5, abs=1))
    assert streaming._Pace(is_pipe=False).patience(1) is None


def test_the_sample_format_can_be_chosen_and_comes_from_a_config(cli):
    Path("live.toml").write_text(f'raw = "s16le:{RATE}:2"\nsubtype = "pcm_16"\nsources = 1')
    result = cli("live", "-", "--config", "live.toml", "-o", "-", stdin=MIX[:RATE].tobytes())
    np.testing.assert_array_equal(np.frombuffer(result.stdout_bytes, "<i2"), MIX[:RATE, 0])
    assert "S16_LE" in result.stderr


@pytest.mark.parametrize("before_the_header", [False, True])
def test_a_named_pipe_that_stalls_gets_one_warning_and_goes_on(cli, monkeypatch, before_the_header):
    monkeypatch.setattr(streaming, "_STALLED_SECONDS", 0.2)
    os.mkfifo("mix")

    def feed():
        with open("mix", "wb", buffering=0) as pipe:  # noqa: PTH123
            content = wav_bytes(MIX[:RATE])
            pipe.write(content[: (cut := 0 if before_the_header else 9000)])
            time.sleep(0.7)
            pipe.write(content[cut:])

    threading.Thread(target=feed, daemon=True).start()
    assert cli("live", "mix", "-o", "out").stderr.count("no sound has passed") == 1
    assert sources().shape == (1, RATE)


def test_sound_is_flushed_hop_by_hop_and_a_closed_pipe_ends_the_stream():
    with started("--sources", "2", "-o", "-", stdout=subprocess.PIPE) as process:
        for hop in range(6):
            process.stdin.write(MIX[256 * hop :][:256].tobytes())
            process.stdin.flush()
            if hop >= 3:
                out = np.frombuffer(process.stdout.read(256 * 8), "<f4")[::2]
                np.testing.assert_allclose(2**15 * out, MIX[256 * (hop - 3) :][:256, 0], atol=0.1)
        process.stdout.close()
        process.stdin.write(MIX[:1024].tobytes())
        process.stdin.flush()
        assert process.wait(60) == 0
        said = process.stderr.read().decode()
    assert said.count("standard output was closed") == 1
    assert "Traceback" not in said and "Exception" not in said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_valid_files(cli, number):
    source = Path("out/stdin/source_1.wav")
    with started("-o", "out") as process:
        process.stdin.write(MIX[:RATE].tobytes())
        process.stdin.flush()
        until(lambda: source.exists() and source.stat().st_size > 4 * 15000)
        time.sleep(0.2)
        process.send_signal(number)
        code = process.wait(60)
    found = sf.read(source)[0]
    assert snr(MIX[: len(found), 0] / 2**15, found) > 90
    if number == signal.SIGKILL:
        assert len(found) > 15000
        said = cli("live", "-", "-o", "out", "--overwrite", code=1).stderr
        assert "no part of a finished result" in said
    else:
        assert (code, len(found), report("out/stdin")["input"]["frames"]) == (0, RATE, RATE)


@pytest.mark.parametrize("subtype", ["float", "pcm_24"])
def test_a_growing_file_becomes_rf64_and_can_absorb_another(tmp_path, monkeypatch, subtype):
    monkeypatch.setattr(wav, "_LARGEST_RIFF", 1000)
    ramp = np.linspace(0, 0.4, 1001)
    with ExitStack() as cleanup:
        first, second = (GrowingWav(tmp_path / f"{n}.wav", RATE, subtype, cleanup) for n in "ab")
        for start in range(0, 1001, 143):
            first.write(start, ramp[start : start + 143])
            np.testing.assert_allclose(sf.read(first.path)[0], ramp[: start + 143], atol=1e-6)
        second.write(500, ramp[500:])
        first.absorb(second)
    assert (sf.info(first.path).format, second.path.exists()) == ("RF64", False)
    np.testing.assert_allclose(sf.read(first.path)[0], ramp * (1 + (ramp >= 0.2)), atol=1e-6)


@pytest.mark.parametrize(
    ("content", "flags", "message", "code"),
    [
        (b"", ("-o", "out"), "no sound came", 1),
        (b"", ("-o", "out", *RAW), "no sound came", 1),
        (MIX.tobytes(), ("-o", "out"), "--raw s16le", 1),
        (wav_bytes()[:30], ("-o", "out"), "cut off", 1),
        (wav_bytes(MIX[:, 0]), ("-o", "out"), "mono", 1),
        (wav_bytes(subtype="IMA_ADPCM"), ("-o", "out"), "send PCM", 1),
        (wav_bytes(), ("-o", "out", "--raw", "s16le:8000:2"), "drop --raw", 1),
        (wav_bytes(), ("-o", "-", "--events", "-"), "both need standard output", 2),
        (wav_bytes(), ("-o", "-", "--events", "none/events"), "cannot be written", 1),
        (wav_bytes(), (), "give -o", 2),
    ],
    ids=range(10),
)
def test_what_cannot_work_gets_one_message(cli, content, flags, message, code):
    said = cli("live", "-", *flags, stdin=content, code=code).stderr
    assert said.count("error:") == 1
    assert message in said
    assert not Path("out/stdin").exists()


@pytest.mark.parametrize("events", ["fifo", "/dev/full"])
def test_events_that_cannot_be_delivered_never_hold_up_the_sound(cli, expected, events):
    os.mkfifo("fifo")
    Path("mix.wav").write_bytes(wav_bytes())
    if not Path(events).exists():
        pytest.skip("this system has no such device")
    said = cli("live", "mix.wav", "-o", "out", "--sources", 2, "--events", events).stderr
    assert said.count("events did not reach") == 1
    np.testing.assert_array_equal(sources(), expected)


def test_events_may_lie_in_the_result_and_stay_until_sound_comes(cli):
    flags = "-", *RAW, "-o", "out", "--overwrite", "--events"
    cli("live", *flags, "out/stdin/events.jsonl", stdin=MIX[: 3 * RATE].tobytes())
    cli("live", *flags, "out/stdin/events.jsonl", stdin=b"", code=1)
    assert "appeared" in Path("out/stdin/events.jsonl").read_text()
    assert "cannot be written" in cli("live", *flags, "out/stdin/report.json", code=1).stderr


def test_an_input_that_breaks_leaves_a_result_of_what_came(cli, monkeypatch):
    def pieces(*_):
        yield MIX[:RATE].T / 2**15
        raise FileError("-: it broke")

    monkeypatch.setattr(streaming, "_until_the_end", pieces)
    assert "it broke" in cli("live", "-", *RAW, "-o", "out", stdin=b"", code=1).stderr
    assert report("out/stdin")["input"]["frames"] == RATE


def test_the_report_leaves_out_a_reference_that_died(cli):
    mix = meeting([(2, 150, 0.3, 9)], 9, ring(4, 0.04))[0]
    mix[4 * RATE :, 0] = 0
    sf.write("mix.wav", mix, RATE, "FLOAT")
    cli("live", "mix.wav", "-o", "out")
    [source] = report()["sources"]
    assert (report()["channels_used"], report()["reference_channel"]) == ([2, 3, 4], 2)
    assert source["delays_samples"][:2] == [None, 0]
    assert len(source["places"]) == 1


def test_separate_does_not_make_a_folder_called_dash(cli, mix_file):
    assert "srilrma live" in cli("separate", mix_file, "-o", "-", code=2).stderr


ODD = np.column_stack([MIX[:3001], MIX[:3001, 0]])  # in 24 bits, its samples need a byte of padding
WHOLE = wav_bytes(ODD, "PCM_24")
BETWEEN = {
    "closed": WHOLE,
    "with a chunk": WHOLE + b"LIST\xd1\x07\0\0" + b"x" * 2001 + b"\0",
    "with a tag": WHOLE + b"ID3\x03" + b"x" * 900,
    "padded": WHOLE + bytes(4096),
    "piped": counting(WHOLE, 0xFFFFFFFF)[:-1],
    "never closed": counting(WHOLE, 0)[:-1],
    "undercounted": counting(WHOLE, 900)[:-1],
    "rf64": wav_bytes(ODD, "PCM_24", "RF64"),
    "float": wav_bytes(ODD / 2**15, "FLOAT"),
}


def piped(content, monkeypatch, size):
    monkeypatch.setattr(arriving, "_READ_BYTES", size)
    monkeypatch.setattr(arriving, "standard_input", lambda: io.BytesIO(content))
    return np.hstack([*arriving.open_arriving(Path("-"), None, ExitStack(), print).pieces]).T


@pytest.mark.parametrize("kind", BETWEEN)
def test_joined_wavs_are_read_whole_from_a_pipe_and_from_a_file(tmp_path, monkeypatch, kind):
    content = BETWEEN[kind] + wav_bytes(ODD[::-1]) + BETWEEN[kind]
    wanted = np.vstack([ODD, ODD[::-1], ODD]) / 2**15
    np.testing.assert_array_equal(opened(tmp_path, content)[0], wanted)
    for size in len(BETWEEN[kind]) + np.arange(-1, 13):  # a read may end anywhere in a header
        np.testing.assert_array_equal(piped(content, monkeypatch, size), wanted)


@pytest.mark.parametrize("spelt", [b"loud" * 2, b"LIST\x10\0\0\0", b"LIST\0\0\x10\0"])
def test_uncounted_samples_that_spell_a_chunks_name_are_sound(monkeypatch, spelt):
    samples = MIX[:RATE].copy()
    samples[1000:1002] = np.frombuffer(spelt, "<i2").reshape(2, 2)
    found = piped(counting(wav_bytes(samples), 4000), monkeypatch, 1001)
    np.testing.assert_array_equal(found, samples / 2**15)


def test_a_joined_wav_that_differs_ends_the_stream_with_all_that_came_before(cli):
    said = cli("live", "-", "-o", "out", stdin=wav_bytes(MIX[:RATE]) + WHOLE, code=1).stderr
    assert "part 2 has 16000 Hz and 3 channel(s)" in said
    assert sources("out/stdin").shape == (1, RATE)
    assert report("out/stdin")["warnings"][0].startswith("it is several files joined")


EVENT = b'{"event": "appeared", "source": 2, "time_s": 6.512, "azimuth_deg": null}\n'


@pytest.mark.parametrize(
    "content", [WHOLE, b'{"event": "party"}\n', EVENT + b"my notes\n"], ids=range(3)
)
def test_only_an_events_file_is_ever_replaced(cli, content):
    flags = "live", "-", *RAW, "-o", "out", "--overwrite", "--events", "mine"
    Path("mine").write_bytes(content)
    assert "not an events file" in cli(*flags, stdin=MIX[:999].tobytes(), code=1).stderr
    assert Path("mine").read_bytes() == content
    Path("mine").write_bytes(EVENT + EVENT[:20])
    cli(*flags, stdin=MIX[:999].tobytes())
    assert Path("mine").read_bytes() == b""


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("-o out --events take --overwrite", 2, "is the input"),
        ("-o - --events sound >sound", 2, "is where -o - goes"),
        ("-o - >&-", 2, "standard output is closed"),
        ("-o out --events - >&-", 2, "standard output is closed"),
        ("-o - --sources 1 --subtype pcm_16 2>&-", 0, ""),
    ],
)
def test_redirections_cost_no_data(tmp_path, words, code, message):
    (tmp_path / "take").write_bytes(content := MIX[:999].tobytes())
    command = ["sh", "-c", f'exec "$@" <take {words}', "sh", *LIVE]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert (done.returncode, done.stdout) == (code, b"" if code else MIX[:999, 0].tobytes())
    assert message in done.stderr.decode()
    assert (tmp_path / "take").read_bytes() == content


def test_a_terminal_that_closes_leaves_a_result(cli):
    terminal, device = pty.openpty()
    with subprocess.Popen([*LIVE, "-o", "out"], stdin=subprocess.PIPE, stderr=device) as process:
        process.stdin.write(MIX[:4000].tobytes())
        process.stdin.flush()
        until(Path("out/stdin/source_1.wav").exists)
        os.close(terminal)
        os.close(device)
        process.send_signal(signal.SIGHUP)
        assert process.wait(60) == 0
    assert report("out/stdin")["input"]["frames"] == 4000


def test_one_sigterm_ends_a_stream_whose_reader_has_stalled():
    with started("-o", "-", stdout=subprocess.PIPE) as process:
        process.stdin.write(MIX[:8000].tobytes())  # eight float outputs of it overfill a pipe
        process.stdin.flush()
        select.select([process.stdout], [], [], 60)
        process.terminate()
        assert process.wait(60) == 0
        assert b"is not read" in process.stderr.read()


@pytest.mark.parametrize("room", [0, 50_001, 70_001])
def test_a_full_disk_leaves_a_result_that_can_be_replaced(cli, monkeypatch, room):
    def filling(content, file):
        end = file.tell() + len(content)
        file.write(content[: max(room - file.tell(), 0)])
        if end > room:
            raise disk_full()

    Path("mix.wav").write_bytes(wav_bytes(MIX[: 2 * RATE]))
    flags = "live", "mix.wav", "-o", "out", "--sources", 2, "--overwrite"
    with monkeypatch.context() as patch:
        patch.setattr(growing, "write_all", filling)
        assert "disk is full" in cli(*flags, code=1).stderr
    if room:
        frames = report()["input"]["frames"]
        assert room // 4 - 4200 < frames == sf.info("out/mix/residual.wav").frames
        assert snr(MIX[:frames, 0] / 2**15, sources().sum(axis=0)) > 90
        assert "ends early" in report()["warnings"][0]
    cli(*flags)


@pytest.mark.parametrize("given", [("stdin.wav",), ("-",), ("-", *RAW)])
def test_the_outputs_keep_the_bwf_time(cli, given):
    start = Timestamp(10 * 3600 * RATE, b"2026-03-0110:00:00")
    content = wav.wav_header(RATE, 2, 999, 16, bext_chunk(start)) + MIX[:999].tobytes()
    Path("stdin.wav").write_bytes(content)
    cli("live", *given, "-o", "out", stdin=content)
    for name in "source_1.wav", "residual.wav":
        assert read_timestamp(io.BytesIO(Path("out/stdin", name).read_bytes())) == start


@pytest.mark.parametrize("output", ["-", "out"])
@pytest.mark.parametrize(
    ("peak", "subtype", "warnings"), [(2, "pcm_16", 1), (1, "pcm_16", 0), (2, "float", 0)]
)
def test_integers_that_clip_get_one_warning(cli, output, peak, subtype, warnings):
    content = wav_bytes(peak * np.sign(MIX[:RATE], dtype=float), "FLOAT")
    said = cli("live", "-", "-o", output, "--subtype", subtype, stdin=content).stderr
    assert said.count("the output clips") == warnings
