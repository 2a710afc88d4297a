"""How kernels are compiled and cached."""

import logging
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features

Function = TypeVar("Function", bound=Callable[..., Any])

# Of the processor that numba compiles for: this one, unless its settings name another.
FEATURES: str = get_host_cpu_features() if (_SET := numba.config.CPU_FEATURES) is None else _SET
# Kernels allocate nothing, so they do without numba's runtime, which is compiled at every start.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def _build_tag() -> str:
    """Goes into the names of cache files. numba notices edits only to an entry point's own file,
    and different processors that fill one cache at once could overwrite each other's code."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    processor = (numba.config.CPU_NAME or get_host_cpu_name()) + FEATURES
    return f"_{zlib.crc32(sources + processor.encode()):08x}"


_BUILD = _build_tag()


def step(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A step that is too brief for a call, which would pass its vectors through memory."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile an entry point. It releases the GIL, so plain threads run it in parallel.

    Every call must have the argument types of the first. Checking them would take a tenth of an
    iteration, and with one signature, processes that fill a shared cache write identical entries.
    """
    function.__qualname__ += _BUILD
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder is writable
        dispatcher._cache = _QuickCache(function)
    compiled = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        compiled = compiled or _load(dispatcher, arguments)
        return compiled(*arguments)

    return cast(Function, call)


def _load(dispatcher: Any, arguments: tuple[Any, ...]) -> Any:
    """In a thread of its own, where no signal handler runs. LLVM calls back into Python, and a
    KeyboardInterrupt raised there would be dropped, leaving the kernel half loaded."""
    with ThreadPoolExecutor(1) as loader:
        return loader.submit(dispatcher.compile, tuple(map(numba.typeof, arguments))).result()


class _QuickCache(FunctionCache):
    """numba's cache, minus loading the whole compiler first, which takes a third of a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()  # saving reads the index first
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk or a bad index only means compiling again next time
            super().save_overload(signature, compiled)


class _Announcer(event.Listener):
    """Explains the pause, once, when a kernel is not in the cache."""

    announced = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith(__package__)
        if ours and not self.announced:
            self.announced = True
            logging.getLogger(__name__).info("compiling the engine for this machine (first use)")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
