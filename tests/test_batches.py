import json
import random
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import soundfile as sf
from distributed import Client
from results import contents
from scenes import RATE, line_delays, scene

FLAGS = ["--window-ms", "64", "--iterations", "40"]
COMMAND = [sys.executable, "-m", "srilrma_cli", "separate"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A folder of recordings, and what an undisturbed run on one process makes of it."""
    root = tmp_path_factory.mktemp("corpus")
    for n in range(12):
        path = root / "in" / f"day{n % 2}" / f"take{n // 2}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        sf.write(path, scene(line_delays(2), seconds=4, seed=n)[0], RATE)
    subprocess.run([*COMMAND, root / "in", "-o", root / "out", *FLAGS], check=True)
    return root / "in", contents(root / "out")


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def batch(folder, output, *more):
    return running(*COMMAND, folder, "-o", output, "--json", "--quiet", *FLAGS, *more)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def statuses(result):
    return [json.loads(line)["status"] for line in result.stdout.splitlines()]


def test_a_tree_is_mirrored_and_bad_files_do_not_stop_it(cli, mix_file):
    Path("sub").mkdir()
    Path("sub/mix.WAV").write_bytes(mix_file.read_bytes())
    for name in ("bad.wav", "._mix.wav", "notes.txt"):
        Path(name).write_text("not audio")
    for expected in (["failed", "done", "done"], ["failed", "skipped", "skipped"]):
        result = cli("separate", ".", "-o", "out", "--json", *FLAGS, code=1)
        assert statuses(result) == expected
        assert result.stderr.endswith("failed: bad.wav\n")
    assert Path("out/sub/mix/source_2.wav").exists()


def test_a_glob_that_takes_in_the_output_or_an_empty_folder(cli, mix_file):
    Path("empty").mkdir()
    Path("out").mkdir()
    result = cli("separate", "empty", "mix.wav", "out", "-o", "out", "--json", *FLAGS, code=1)
    assert statuses(result) == ["failed", "done"]
    assert "empty: no audio files" in result.stderr


def test_results_beside_the_inputs_are_not_inputs(cli, mix_file):
    for expected in (["done"], ["skipped"]):
        assert statuses(cli("separate", ".", "-o", ".", "--json", *FLAGS)) == expected


@pytest.mark.parametrize("other", ["mix.flac", "mix/inner.wav"])
def test_clashing_results_are_found_before_any_work(cli, mix_file, other):
    Path(other).parent.mkdir(exist_ok=True)
    Path(other).write_bytes(mix_file.read_bytes())
    assert other in cli("separate", ".", "-o", "out", code=2).stderr
    assert not Path("out").exists()


@pytest.mark.parametrize("change", ["seed", "input", "array", "version", "output"])
def test_anything_different_needs_overwrite(cli, mix_file, pair, monkeypatch, change):
    Path("a.toml").write_text("positions = [[0, 0, 0], [0.06, 0, 0]]")
    command = ["separate", mix_file, "-o", "out", "--array", "a.toml", "--json", *FLAGS]
    cli(*command)
    Path("a.toml").write_text("# reformatted\npositions = [[0, 0], [0.060, 0]]")
    assert statuses(cli(*command, "--threads", 1)) == ["skipped"]
    {
        "seed": lambda: command.extend(["--seed", 1]),
        "input": lambda: sf.write(mix_file, pair[0] / 2, RATE),
        "array": lambda: Path("a.toml").write_text("positions = [[0, 0], [0.07, 0]]"),
        "version": lambda: monkeypatch.setattr("srilrma_cli.jobs.resuming.__version__", "9"),
        "output": lambda: Path("out/mix/source_2.wav").unlink(),
    }[change]()
    before = contents("out")
    assert "--overwrite" in cli(*command, code=1).stderr
    assert contents("out") == before
    assert statuses(cli(*command, "--overwrite")) == ["done"]


def test_overwrite_removes_only_its_own_files_and_only_on_success(cli, mix_file):
    command = "separate", mix_file, "-o", "out", "--overwrite", *FLAGS
    cli(*command, "--sources", 3, "--plot")
    Path("out/mix/notes").mkdir()
    Path("out/mix/notes/a.txt").write_text("mine")
    Path("out/mix/source_9.wav").write_text("mine")
    before = contents("out")
    cli(*command, "--sources", 3, "--method", "ilrma", code=1)
    assert contents("out") == before
    cli(*command)
    after = contents("out")
    assert before.keys() - after.keys() == {"mix/source_3.wav", "mix/plot.png"}
    assert after["mix/notes/a.txt"] == after["mix/source_9.wav"] == b"mine"


def test_overwrite_spares_an_input_and_a_stranger_with_our_name(cli, mix_file):
    cli("separate", mix_file, "-o", "out", "--images", *FLAGS)
    error = cli(
        "separate", mix_file, "out/mix/source_1.wav", "-o", "out", "--overwrite", code=2
    ).stderr
    assert "is an input" in error
    Path("out/mix/report.json").unlink()
    before = contents("out")
    assert (
        "in the way" in cli("separate", mix_file, "-o", "out", "--overwrite", *FLAGS, code=1).stderr
    )
    assert contents("out") == before


def test_processes_share_an_output_folder(corpus, tmp_path):
    with batch(corpus[0], tmp_path) as one, batch(corpus[0], tmp_path, "--jobs", "2") as other:
        lines = [json.loads(line) for process in (one, other) for line in process.stdout]
        assert one.wait() == other.wait() == 0
    assert [line["status"] for line in lines].count("done") == 12
    assert contents(tmp_path) == corpus[1]


def test_killed_at_random_moments_and_rerun(corpus, tmp_path):
    moments = random.Random(0)
    for number, code in (signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9):
        for jobs in "12":
            output = tmp_path / f"{number}-{jobs}"
            with batch(corpus[0], output, "--jobs", jobs) as process:
                process.stdout.readline()
                children = psutil.Process(process.pid).children()
                time.sleep(moments.uniform(0, 0.1))
                process.send_signal(number)
                assert process.wait() == code
            wait_until(lambda children=children: not any(map(alive, children)))
            left = contents(output)
            if number == signal.SIGKILL:  # only hidden drafts may remain
                left = {name: content for name, content in left.items() if "/." not in name}
            assert all(content == corpus[1][name] for name, content in left.items())
            with batch(corpus[0], output, "--jobs", "2") as process:
                process.communicate()
            assert contents(output) == corpus[1]


def test_a_dead_worker_costs_no_result(corpus, tmp_path):
    with batch(corpus[0], tmp_path, "--jobs", "2") as process:
        process.stdout.readline()
        max(psutil.Process(process.pid).children(), key=lambda p: p.memory_info().rss).kill()
        process.communicate()
        assert process.returncode == 0
    assert contents(tmp_path) == corpus[1]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def test_a_cluster_that_loses_a_worker(corpus, tmp_path, monkeypatch):
    dask, port = [sys.executable, "-m", "dask"], free_port()
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]
    with (
        running(*dask, "scheduler", "--port", str(port), *local),
        running(*worker) as doomed,
        running(*worker),
    ):
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        monkeypatch.chdir(tmp_path)  # not the workers' folder
        with batch(corpus[0], "out", "--scheduler", address) as process:
            process.stdout.readline()
            doomed.kill()
            process.communicate(timeout=120)
            assert process.returncode == 0
    assert contents("out") == corpus[1]


def test_a_cluster_run_that_is_interrupted_and_one_left_without_workers(cli, mix_file):
    dask, port = [sys.executable, "-m", "dask"], free_port()
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    cli("separate", mix_file, "-o", "out", *FLAGS)
    before = contents("out")
    endless = "--overwrite", "--iterations", "100000", "--bases", "128", "--scheduler", address

    def drafting():
        return any(Path("out").glob(".*/new"))

    with (
        running(*dask, "scheduler", "--port", str(port), *local),
        running(*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local) as worker,
    ):
        with Client(address, timeout=60) as client:
            client.wait_for_workers(1, timeout=60)
        for number, code in (signal.SIGINT, 130), (signal.SIGKILL, -9):
            with batch(mix_file, "out", *endless) as process:
                wait_until(drafting)
                process.send_signal(number)
                assert process.wait() == code
            wait_until(lambda: len(list(Path("out").iterdir())) == 1)
            assert contents("out") == before

        command = [*COMMAND, mix_file, "-o", "out", "--quiet", *endless, "--worker-wait", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            wait_until(drafting)
            worker.kill()
            warning, error = process.communicate(timeout=120)[1].splitlines()
    assert warning.startswith(f"warning: every worker has left {address}")
    assert error.startswith("error: no worker came back")
    assert process.returncode == 1


def test_a_scheduler_that_dies(mix_file, tmp_path):
    port = free_port()
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    address = f"tcp://127.0.0.1:{port}"
    with running(sys.executable, "-m", "dask", "scheduler", "--port", str(port), *local) as server:
        Client(address, timeout=60).close()
        command = [*COMMAND, mix_file, "-o", tmp_path / "out", "--scheduler", address]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert "waiting for workers" in process.stderr.readline()
            server.kill()
            message = process.communicate(timeout=120)[1]
    assert message.startswith(f"error: lost the Dask scheduler at {address}"), message
    assert message.count("\n") == 1
    assert process.returncode == 1


def test_an_unreachable_scheduler(cli, mix_file, monkeypatch):
    monkeypatch.setattr("srilrma_cli.jobs.cluster._CONNECT_SECONDS", 0.5)
    address = f"tcp://127.0.0.1:{free_port()}"
    assert address in cli("separate", mix_file, "-o", "out", "--scheduler", address, code=1).stderr
