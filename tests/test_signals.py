import signal
from pathlib import Path

import pytest

from srilrma_cli.commands.signals import ending_on_signals, stopping_on_signals
from srilrma_cli.jobs import recording


def dropped(number):
    class Finalised:
        def __del__(self):
            signal.raise_signal(number)

    Finalised()


def disguised(number):
    try:
        signal.raise_signal(number)
    except BaseException as error:
        raise ImportError("as an extension module does") from error


@pytest.mark.parametrize("send", [dropped, disguised])
@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)]
)
def test_a_signal_that_a_library_swallows_stops_the_batch(
    cli, mix_file, monkeypatch, send, number, code
):
    analyse = recording.analyse
    monkeypatch.setattr(recording, "analyse", lambda *given: send(number) or analyse(*given))
    Path("next.wav").write_bytes(mix_file.read_bytes())
    message = cli("separate", mix_file, "next.wav", "-o", "out", code=code).stderr
    assert message in ("", "error: interrupted\n")
    assert not any(Path("out").iterdir())


def test_only_a_second_request_stops_a_stream_and_the_exit_code_names_it():
    survived = []
    with pytest.raises(SystemExit, match="143"), stopping_on_signals(), ending_on_signals():
        for number in signal.SIGTERM, signal.SIGHUP, signal.SIGHUP, signal.SIGTERM:
            signal.raise_signal(number)
            survived.append(number)
    assert len(survived) == 3
