"""`srilrma plot`."""

import os
from pathlib import Path

import click

from ..errors import InputError
from ..extras import require
from .console import say

_EXAMPLES = """\b
Examples:
  srilrma plot outdir/mix
  srilrma plot ilrma/mix tdoa/mix -o costs.pdf
"""


@click.command(epilog=_EXAMPLES)
@click.argument("result_folders", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .png, .pdf or .svg file.  [default: plot.png in the folder; comparison.png in the "
    "first, for several]",
)
def plot(result_folders: tuple[Path, ...], output: Path | None) -> None:
    """Draw a result's costs, delays, turns and spectrograms. Others overlay their costs."""
    require("plot")
    from ..files.pictures import COMPARISON, PLOT, is_as_drawn
    from ..jobs.plotting import draw_result

    if output is None:
        output = result_folders[0] / (PLOT if len(result_folders) == 1 else COMPARISON)
        if os.path.lexists(output) and not is_as_drawn(output):
            raise InputError(
                f"{output} is in the way, and is not as srilrma drew it; "
                "move it away, or name another picture with -o"
            )
    draw_result({str(folder): folder for folder in result_folders}, output)
    say(str(output))
