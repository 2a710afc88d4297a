"""`srilrma live`."""

import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from ..errors import SettingsError
from ..jobs.task import Outcome, Task
from ..options import LIVE_OPTIONS, OPTIONS, SUBTYPES
from ..resolving import for_live
from .config import with_config
from .console import LOG
from .flags import PATH, config_flag, option_flags, settings_from
from .help import GroupedCommand
from .signals import ending_on_signals
from .summary import Summary

if TYPE_CHECKING:
    from ..live.separator import LiveSeparator

_EXAMPLES = """\b
Examples:
  arecord -f S16_LE -r 16000 -c 4 | srilrma live - -o outdir
  arecord -f S16_LE -r 16000 -c 4 -t raw \\
    | srilrma live - --raw s16le:16000:4 --sources 2 -o - \\
    | aplay -f FLOAT_LE -r 16000 -c 2
  srilrma live mix.wav -o outdir --array linear:0.05 --azimuths 50,130 --events -
"""
_STANDARD = Path("-")
# In the words of aplay, and of ffmpeg.
_FORMATS = {
    "float": "FLOAT_LE (f32le)",
    "pcm_16": "S16_LE (s16le)",
    "pcm_24": "S24_3LE (s24le)",
    "pcm_32": "S32_LE (s32le)",
}


@click.command(cls=GroupedCommand, epilog=_EXAMPLES)
@click.argument("path", metavar="INPUT", type=PATH)
@click.option(
    "-o", "--output", type=PATH, metavar="OUTDIR", help="Folder for the result, or - for a pipe."
)
@click.option("--events", type=PATH, metavar="FILE", help="Who appears, starts, stops or moves.")
@click.option(
    "--subtype",
    type=click.Choice(SUBTYPES, case_sensitive=False),
    help="The samples that go out.  [default: float]",
)
@option_flags(LIVE_OPTIONS)
@config_flag
@click.option("--overwrite", is_flag=True, help="Replace an earlier result and events file.")
@click.option("--quiet", is_flag=True, help="Print only warnings and errors.")
@click.pass_context
def live(context: click.Context, path: Path, **flags: Any) -> None:
    """Separate sound as it arrives, 64 ms behind it, into OUTDIR/<its name>/source_N.wav.

    INPUT is - for standard input, a named pipe, or a file. With -o -, standard output gets raw
    interleaved samples, a channel a source. Ctrl-C ends the stream.
    """
    flags = with_config(context, flags)
    settings = settings_from(for_live({name: flags.get(name) for name in OPTIONS}))
    output, subtype = flags["output"], flags["subtype"] or "float"
    _check_paths(path, output, flags["events"])
    if flags["quiet"]:
        LOG.setLevel(logging.WARNING)

    from ..files.priors import load_knowledge
    from ..jobs.gathering import check_destinations, gather
    from ..jobs.recording import guarded
    from ..jobs.streaming import Console, LiveJob, run_stream

    [task] = (
        gather((path,), output, merge=False) if output != _STANDARD else [Task((path,), output)]
    )
    folder = None if output == _STANDARD else task.folder
    check_destinations([task] if folder else [], flags["overwrite"])
    knowledge = load_knowledge(settings)
    job = LiveJob(path, folder, settings, knowledge, subtype, flags["events"], flags["overwrite"])

    def warn(message: str) -> None:
        LOG.warning("warning: %s: %s", path, message)

    def ready(live: "LiveSeparator") -> None:
        layout = f"{_FORMATS[subtype]} at {live.rate} Hz, {live.outputs} channel(s), a source each"
        where = folder or f"standard output as {layout}"
        LOG.info(
            "%s: separating %.0f ms behind the sound, to %s", path, 1000 * live.latency_s, where
        )

    def run() -> Outcome:
        with ending_on_signals() as waiting:
            live, report = run_stream(job, Console(warn, ready, waiting))
        late = "; they need a faster machine, or fewer --channels" * (
            2 * live.late_refits > live.refits
        )
        seconds = live.samples / live.rate
        LOG.info(
            "%s: %.1f s, with %d refit(s), %d of them late%s",
            path,
            seconds,
            live.refits,
            live.late_refits,
            late,
        )
        return Outcome(task, "done", report and report | {"warnings": []})  # each has been given

    outcome = guarded(task, run)
    if outcome.report or outcome.error:
        summary = Summary(1, as_json=False, quiet=True, tracebacks=False)
        summary.add(outcome)
        summary.close()
        summary.conclude()
    context.exit(int(outcome.status == "failed"))


def _check_paths(path: Path, output: Path | None, events: Path | None) -> None:
    if output is None:
        raise SettingsError("no output; give -o OUTDIR, or -o - for standard output")
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
        raise SettingsError(f"{path} is a folder; name one file or pipe, or use srilrma separate")
    if _STANDARD in (output, events) and sys.stdout is None:
        raise SettingsError("standard output is closed; pipe it to a program, or name a path for -")
    if output == _STANDARD and sys.stdout.isatty():
        raise SettingsError(
            "-o - writes raw samples, and this is a terminal; pipe them to a program"
        )
    if output == events == _STANDARD:
        raise SettingsError("-o - and --events - both need standard output; name a file for one")
    if events and events != _STANDARD:
        if _is_same(events, sys.stdin if path == _STANDARD else path):
            raise SettingsError(f"--events {events} is the input; name another file")
        if output == _STANDARD and _is_same(events, sys.stdout):
            raise SettingsError(f"--events {events} is where -o - goes; name another file")


def _is_same(path: Path, other: Path | TextIO | None) -> bool:
    """Devices such as /dev/null can be shared."""
    with suppress(OSError):
        if other and not path.is_char_device():
            about = other.stat() if isinstance(other, Path) else os.fstat(other.fileno())
            return os.path.samestat(path.stat(), about)
    return False
