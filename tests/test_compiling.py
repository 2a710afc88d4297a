"""What the kernels need of numba's internals. These must pass before its bound is raised."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core import event
from numba.core.codegen import JITCodeLibrary

from srilrma_cli.engine.kernels.compiling import kernel


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Calls a kernel as a new process would, and says whether it had to be compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def run():
        def double(x):
            return 2 * x

        with event.install_recorder("numba:compile") as compilations:
            assert kernel(double)(21) == 42
        return bool(compilations.buffer)

    return run


def test_a_cached_kernel_loads_without_the_compiler(run, monkeypatch):
    assert run()
    monkeypatch.setattr("numba.core.base.BaseContext.refresh", lambda _: pytest.fail("loaded"))
    assert not run()


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_entry_is_a_miss_and_is_mended(run, tmp_path, suffix, kept):
    run()
    (entry,) = Path(tmp_path).rglob(f"*.{suffix}")
    os.truncate(entry, int(kept * entry.stat().st_size))
    assert run()
    assert not run()


def test_ctrl_c_inside_a_callback_from_llvm_is_not_dropped(run, monkeypatch):
    run()

    def interrupt(frame, *_):
        if frame.f_code is JITCodeLibrary._object_getbuffer_hook.__code__:
            sys.setprofile(None)
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("threading._profile_hook", interrupt)
    sys.setprofile(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            run()
    finally:
        sys.setprofile(None)


def test_the_kernels_match_the_equations_at_the_narrower_width(tmp_path):
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    script = (
        "import sys, pytest; from srilrma_cli.engine.kernels.lanes import WIDTH\n"
        "assert WIDTH == 8\n"
        "sys.exit(pytest.main(['-q', '-k', 'the_equations', *sys.argv[1:]]))"
    )
    files = [Path(__file__).with_name(f"test_{name}.py") for name in ("engine", "demix")]
    subprocess.run([sys.executable, "-c", script, *files], env=os.environ | plain, check=True)
