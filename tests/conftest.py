import signal

import pytest
import soundfile as sf
from click.testing import CliRunner
from hypothesis import settings
from scenes import RATE, line_delays, scene

from srilrma_cli.commands.main import main

# The same examples on every run. No deadline, because the first call compiles the kernels.
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("quick")

# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, stdin=None):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(main, words, input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture(scope="session")
def pair():
    """Two talkers at two microphones: the mixture and the images."""
    return scene(line_delays(2))


@pytest.fixture
def mix_file(tmp_path, pair):
    sf.write(tmp_path / "mix.wav", pair[0], RATE, "FLOAT")
    return tmp_path / "mix.wav"
