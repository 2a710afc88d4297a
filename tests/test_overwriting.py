"""Nothing of the user's is lost to a new result or picture."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from PIL import Image, PngImagePlugin
from results import contents, report

from srilrma_cli.files.folders import Claim, claimed
from srilrma_cli.files.pictures import is_as_drawn

COMMAND = "separate", "mix.wav", "-o", "out", "--window-ms", 64, "--iterations", 10
AGAIN = *COMMAND, "--seed", 1, "--overwrite"
FOLDER = Path("out/mix")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes or flock")


@pytest.fixture
def result(cli, mix_file):
    cli(*COMMAND)


def refused(cli, name, *command):
    before = contents("out")
    error = cli(*command, code=1).stderr
    assert str(FOLDER / name) in error
    assert "move it away" in error
    assert contents("out") == before


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("source_1.wav", []),
        ("source_2.wav", ["--format", "flac"]),
        ("cost.csv", []),
        ("source_3.wav", ["--sources", 3]),
        ("source_2.flac", ["--format", "flac", "--sources", 2]),
        ("plot.png", ["--plot"]),
    ],
)
def test_a_users_file_stops_the_run_before_any_separating(cli, result, monkeypatch, name, flags):
    with (FOLDER / name).open("ab") as file:
        file.write(b"mine")
    with monkeypatch.context() as patch:
        patch.setattr("srilrma_cli.jobs.recording.separate", lambda *_: pytest.fail("separated"))
        refused(cli, name, *AGAIN, *flags)
    (FOLDER / name).rename(FOLDER / "kept")
    cli(*AGAIN, *flags)
    assert (FOLDER / "kept").read_bytes().endswith(b"mine")
    assert report()["settings"]["seed"] == 1


def test_an_edit_made_during_the_run_is_kept(cli, result, monkeypatch):
    publish = Claim.publish

    def edit_first(claim):
        (FOLDER / "source_1.wav").write_text("mine")
        publish(claim)

    monkeypatch.setattr(Claim, "publish", edit_first)
    assert "source_1.wav has changed" in cli(*AGAIN, code=1).stderr
    assert (FOLDER / "source_1.wav").read_text() == "mine"


def test_plot_replaces_only_what_it_drew(cli, result):
    cli("plot", FOLDER)
    cli("plot", FOLDER)
    with Image.open(FOLDER / "plot.png") as picture:
        picture.load()
    metadata = PngImagePlugin.PngInfo()  # editors keep it
    for key, text in picture.text.items():
        metadata.add_text(key, text)
    picture.putpixel((5, 5), (255, 0, 0, 255))
    picture.save(FOLDER / "plot.png", pnginfo=metadata)
    edited = (FOLDER / "plot.png").read_bytes()
    (FOLDER / "comparison.png").write_text("mine")
    refused(cli, "plot.png", "plot", FOLDER)
    refused(cli, "comparison.png", "plot", FOLDER, FOLDER)
    cli(*AGAIN)
    assert (FOLDER / "plot.png").read_bytes() == edited


def test_a_picture_with_the_first_releases_mark_is_ours(tmp_path):
    Figure().savefig(tmp_path / "plot.png", metadata={"Creator": "Drawn by srilrma"})
    assert is_as_drawn(tmp_path / "plot.png")


@posix_only
@pytest.mark.parametrize("mode", [0o700, 0o2775])
def test_a_folder_keeps_its_mode(cli, mix_file, mode):
    FOLDER.mkdir(parents=True)
    FOLDER.chmod(mode)
    for command in COMMAND, AGAIN:
        cli(*command)
        assert FOLDER.stat().st_mode & 0o7777 == mode
    with claimed(FOLDER) as claim:
        assert not claim.draft().stat().st_mode & 0o777 & ~mode


def test_a_replacement_cut_off_at_any_step_is_completed(cli, result, monkeypatch):
    shutil.copytree(FOLDER, "old")
    cli(*AGAIN)
    shutil.copytree(FOLDER, "new")
    for folder in "old", FOLDER:
        Path(folder, "notes.txt").write_text("mine")
    expected = contents("out")

    def until_cut(move, moves):
        def moved(*paths):
            if next(moves, None) is None:
                raise InterruptedError
            return move(*paths)

        return moved

    for allowed in itertools.count(1):
        shutil.rmtree(FOLDER)
        shutil.copytree("old", FOLDER)
        with claimed(FOLDER) as claim:
            pass
        shutil.copytree("new", claim.draft(), dirs_exist_ok=True)
        with monkeypatch.context() as patch:
            moves = iter(range(allowed))
            for name in "rename", "replace":
                patch.setattr(Path, name, until_cut(getattr(Path, name), moves))
            try:
                claim.publish()
                break
            except InterruptedError:
                assert not FOLDER.exists()
        with claimed(FOLDER):
            assert report()["settings"]["seed"] == 1
        assert contents("out") == expected
    assert allowed > 8
    assert contents("out") == expected


def test_only_handles_open_for_writing_are_flushed(cli, mix_file, monkeypatch):
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.append(os.write(descriptor, b"")))
    cli(*COMMAND)
    assert len(flushed) == len(list(FOLDER.iterdir()))


HOLDER = """
import errno, pathlib, sys
def no_flock(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")
if sys.argv[1] == "False":
    import fcntl
    fcntl.flock = no_flock
from srilrma_cli.files.folders import claimed
with claimed(pathlib.Path("out/mix")) as claim:
    print(claim.draft(), flush=True)
    input()
"""


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("flock", [True, pytest.param(False, marks=posix_only)])
def test_a_lock_excludes_others_until_its_holder_is_killed(cli, mix_file, monkeypatch, flock):
    def no_flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    if not flock:
        monkeypatch.setattr("fcntl.flock", no_flock)
    monkeypatch.setattr("srilrma_cli.files.folders._QUIET_SECONDS", 0.2)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", HOLDER, str(flock)], **pipes) as holder:
        assert holder.stdout.readline()
        with pytest.raises(TimeoutError), claimed(FOLDER, wait=False):
            pass
        holder.kill()
        assert not holder.stderr.read()
    cli(*COMMAND)
    assert list(Path("out").iterdir()) == [FOLDER]
