"""`srilrma apply`."""

import logging
from contextlib import closing
from functools import partial
from pathlib import Path

import click

from ..option_kinds import Layout
from ..options import OPTIONS
from .console import LOG
from .flags import PATH, RAW_METAVAR
from .summary import Summary

_EXAMPLE = """\b
Example:
  srilrma separate mix.wav -o outdir --method ilrma --save-filters
  srilrma apply outdir/mix take_2.wav -o outdir
"""


@click.command(epilog=_EXAMPLE)
@click.argument("result_folder", type=click.Path(path_type=Path))
@click.argument("inputs", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", required=True, type=PATH, metavar="OUTDIR", help="For the results.")
@click.option("--merge", is_flag=True, help="The inputs are the channels of one recording.")
@click.option("--raw", metavar=RAW_METAVAR, help=OPTIONS["raw"].help)
@click.option("--overwrite", is_flag=True, help="Replace earlier results.")
@click.option("--json", "as_json", is_flag=True, help="Print one line an input on standard output.")
@click.option("--quiet", is_flag=True, help="Print only warnings and errors.")
@click.option("--traceback", is_flag=True, help="Show where an unexpected error arose.")
@click.pass_context
def apply(
    context: click.Context,
    result_folder: Path,
    inputs: tuple[Path, ...],
    output: Path,
    merge: bool,
    raw: str | None,
    overwrite: bool,
    as_json: bool,
    quiet: bool,
    traceback: bool,
) -> None:
    """Run other audio through a result's saved filters, into OUTDIR/<its name>/source_N.wav."""
    from ..dsp.threads import using_threads
    from ..errors import SettingsError
    from ..jobs.applying import apply_filters, load_filters
    from ..jobs.gathering import check_destinations, gather
    from ..jobs.recording import guarded

    if quiet:
        LOG.setLevel(logging.WARNING)
    if raw is not None:
        raw = Layout().checked("--raw", raw)
    saved, tasks = load_filters(result_folder), gather(inputs, output, merge, bool(raw))
    check_destinations(tasks, overwrite)
    for task in tasks:
        if task.folder.resolve() == result_folder.resolve():
            raise SettingsError(f"{task.name} would replace {result_folder}; choose another -o")

    with closing(Summary(len(tasks), as_json, quiet, traceback)) as summary, using_threads(None):
        advance = summary.advance_or_stop
        for task in tasks:
            summary.add(guarded(task, partial(apply_filters, task, saved, raw, overwrite, advance)))
    summary.conclude()
    context.exit(1 if summary.failures else 0)
