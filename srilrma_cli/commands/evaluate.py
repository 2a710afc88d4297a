"""`srilrma evaluate`."""

import json
from pathlib import Path

import click

from ..dsp.turns import COLLAR_S
from ..errors import SettingsError
from . import scores
from .console import complain, printable, progress_bar, say
from .signals import stop_if_signalled

_EXAMPLES = """\b
Examples:
  srilrma evaluate outdir/mix --references alice.wav bob.wav
  srilrma evaluate outdir --references 'scenes/{parent}/image_*.wav' --csv
  srilrma evaluate outdir/mix peer/mix --references alice.wav bob.wav --mixture mix.wav
  srilrma evaluate outdir --turns corpus.rttm
"""
_FILE = click.Path(readable=False)


class _ManyReferences(click.Command):
    """Reads `--references a b` as `--references a --references b`, which is all that click has."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        expanded: list[str] = []
        for word in args:
            if expanded[-2:-1] == ["--references"] and not word.startswith("-"):
                expanded.append("--references")
            expanded += word.split("=", 1) if word.startswith("--references=") else [word]
        return super().parse_args(context, expanded)


@click.command(cls=_ManyReferences, epilog=_EXAMPLES)
@click.argument("results", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option(
    "--references",
    multiple=True,
    type=_FILE,
    metavar="FILE...",
    help="Each source alone, as the reference microphone heard it, in any order.",
)
@click.option(
    "--mixture",
    type=_FILE,
    metavar="FILE",
    help="The baseline for improvements.  [default: the sum of our outputs; for another tool's, "
    "of the references]",
)
@click.option(
    "--estimates",
    metavar="PATTERN",
    help="Which files are another tool's estimates, such as 'est_*.wav'.  [default: all audio, "
    "but none in a folder that also holds results of srilrma's]",
)
@click.option("--turns", type=_FILE, metavar="FILE.rttm", help="Who truly speaks when.")
@click.option(
    "--collar",
    type=float,
    metavar="SECONDS",
    help=f"Not scored on each side of a true turn's start and end.  [default: {COLLAR_S}]",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print a CSV row a source, and the means.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON; for many results, a line a row.")
@click.pass_context
def evaluate(
    context: click.Context,
    results: tuple[Path, ...],
    references: tuple[str, ...],
    mixture: str | None,
    estimates: str | None,
    turns: str | None,
    collar: float | None,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Score results: SDR, SIR, SAR, SI-SDR and their improvements (i) in dB, and diarisation error.

    RESULTS are result folders, folders that hold them, or another tool's folders, audio or RTTM.
    Each FILE may be a quoted pattern with *, and with {name}, {parent} and {grandparent} for the
    result's folder and those above it.
    """
    if not references and turns is None:
        raise SettingsError("nothing to score against; give --references, --turns or both")
    if mixture is not None and not references:
        raise SettingsError("--mixture needs --references; give both or neither")
    if collar is not None and turns is None:
        raise SettingsError("--collar needs --turns; give both or neither")
    if collar is not None and not 0 <= collar <= 60:
        raise SettingsError(f"--collar is {collar:g}; give a number of seconds from 0 to 60")
    if as_csv and as_json:
        raise SettingsError("--csv and --json both choose the format; keep one")
    from ..files.estimates import find_estimates, foreign_folders
    from ..files.stored import is_result
    from ..jobs.sweep import Sweep, Truth
    from ..jobs.tabulating import mean_rows, result_rows

    truth = Truth(references, mixture, turns, COLLAR_S if collar is None else collar)
    sweep, scored = Sweep(find_estimates(results, estimates, turns is not None), truth), []
    if references and mixture is None and any(f and f.files for f in sweep.folders.values()):
        say("the other tool's baseline is the references' sum; if there is noise, give --mixture")
    others_audio = (folder for root in results for folder, _ in foreign_folders(root, None, False))
    if not estimates and (
        unscored := next((f for f in others_audio if f not in sweep.folders), None)
    ):
        say(f"the audio in {unscored} is not scored; if it is another tool's, give --estimates")
    first, *others = sweep.folders
    named = first == results[0].parent or (
        first == results[0] and (sweep.folders[first] or is_result(first))
    )
    if named and not others and not as_csv:
        one = sweep.score(first, alone=True)
        if note := scores.count_note(one):
            say(f"warning: {note}")
        click.echo(json.dumps(one) if as_json else printable(scores.result_table(one)))
        return

    with progress_bar(len(sweep.folders), quiet=False) as bar:
        for result in sweep:
            stop_if_signalled()
            scored.append(result)
            if "error" in result:
                complain(result["error"])
            elif note := scores.count_note(result):
                say(f"warning: {note}")
            bar.update()
    means = mean_rows(scored)
    rows = [row for result in scored for row in result_rows(result)] + means
    if as_json:
        click.echo("\n".join(map(json.dumps, scores.aligned(rows))))
    elif as_csv:
        click.echo(scores.as_csv(rows), nl=False)
    else:
        click.echo(printable(scores.sweep_table(rows)))
    if failed := means[-1]["failed"]:
        complain(f"{failed} of {len(scored)} results could not be scored; the means leave them out")
        context.exit(1)
