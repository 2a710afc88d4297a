"""Tells the user how a batch is going and how it went."""

import json
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ..jobs.task import Outcome
from ..jobs.wording import recording_words, residual_words, source_words
from ..options import OWN
from .clocks import clock_lines, joined_lines
from .console import LOG, complain, progress_bar, say
from .signals import stop_if_signalled


class Summary:
    def __init__(self, total: int, as_json: bool, quiet: bool, tracebacks: bool) -> None:
        self.total, self.as_json, self.tracebacks = total, as_json, tracebacks
        self.counts: Counter[str] = Counter()
        self.failures: list[str] = []
        self._last: Path | None = None  # the last result
        self._bar = progress_bar(total, quiet)

    def advance(self, share: float) -> None:
        """Progress within the current input."""
        self._bar.update(min(share, self.counts.total() + 1 - self._bar.n))

    def advance_or_stop(self, share: float) -> None:
        """For work in this process, which is where a dropped signal is noticed."""
        stop_if_signalled()
        self.advance(share)

    def add(self, outcome: Outcome) -> None:
        self.advance(1)
        self.counts[outcome.status] += 1
        task, report = outcome.task, outcome.report
        if report is None:
            self.failures.append(task.name)
            if self.tracebacks and outcome.traceback:
                say(outcome.traceback.rstrip())
            complain(str(outcome.error))
        else:
            self._describe(outcome, report)
            self._last = task.folder
        if self.as_json:
            line = {"input": task.name, "output": str(task.folder), "status": outcome.status}
            with self._bar.external_write_mode():
                click.echo(json.dumps(line | {"error": outcome.error, "report": report}))

    def close(self) -> None:
        self._bar.close()

    def conclude(self) -> None:
        if self._last:
            folder = "./" * str(self._last).startswith("-") + str(self._last)
            LOG.info("to hear before and after: srilrma listen %s", shlex.quote(folder))
        if self.total == 1:
            return
        done, skipped, failed = (self.counts[s] for s in ("done", "skipped", "failed"))
        tally = f"{self.total} inputs: {done} separated, {skipped} already done, {failed} failed"
        (LOG.error if failed else LOG.info)("%s", "\n  failed: ".join([tally, *self.failures]))

    def _describe(self, outcome: Outcome, report: dict[str, Any]) -> None:
        name, folder = outcome.task.name, outcome.task.folder
        if outcome.status == "skipped":
            LOG.info("%s: already done in %s, skipped", name, folder)
        else:
            chosen = " (the count is estimated; --sources sets it)" * report["sources_estimated"]
            lines = [f"{name}: {recording_words(report)}{chosen}", *_files(folder, report)]
            LOG.info("%s", "\n  ".join([*lines, *_notes(report)]))
        for warning in outcome.warnings or report["warnings"]:
            LOG.warning("warning: %s: %s", outcome.task.brief_name, warning)


def _files(folder: Path, report: dict[str, Any]) -> Iterator[str]:
    for source in report["sources"]:
        yield f"{folder / source['file']}  {source_words(report, source)}"
    if residual := report["residual"]:
        yield f"{folder / residual['file']}  {residual_words(report)}"
    if clips := sum("/" in name for name in report["files"]):
        yield f"{folder / 'clips'}  {clips - 1} turn(s), listed in clips.csv"


def _notes(report: dict[str, Any]) -> Iterator[str]:
    sources, blocks = report["sources"], report["blocks"]
    if report["settings"]["method"] != "auto" and blocks and blocks["count"] > 1:
        yield (
            f"fitted in {blocks['count']} blocks of up to {blocks['longest_s']:.0f} s; "
            "--block-s 0 makes it one fit, as published"
        )
    for number, source in enumerate(sources, start=1):
        for other in (other for other in source.get("may_be_same_as", []) if other > number):
            yield f"sources {number} and {other} may be one person, in two places"
    owned = {source["reference_channel"] for source in sources}
    spare = [str(channel) for channel in report["channels_used"] if channel not in owned]
    if report["settings"]["ref_channel"] == OWN and spare:
        yield f"nobody's own, and used only to help: channel {', '.join(spare)}"
    yield from clock_lines(report["clocks"]) + joined_lines(report["joined"])
    if (channels := report.get("zero_degrees")) and sources[0]["azimuth_deg"] is not None:
        way = "between channels {} and {}" if channels[1:] else "at channel {}"
        yield f"0° points from the array's centre {way.format(*channels)}; angles run anticlockwise"
    if any(source["mirror_azimuth_deg"] is not None for source in sources):
        yield "a line array cannot tell front from back, so both azimuths fit"
    if (gain := report["output"]["gain"]) != 1:
        yield f"every file has a gain of {gain:.4g} to suit its integer format"
