"""Finds what each result is to be scored against, and scores it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files.patterns import PLACEHOLDER, matching_file, matching_files
from ..files.report import Report, read_report
from ..files.rttm import TURNS, only_recording, read_turns, recording_id, recording_in
from ..files.stored import is_result
from .diarisation import diarisation_error

Scored = dict[str, Any]  # one result, as `evaluate --json` prints it


@dataclass(frozen=True)
class Truth:
    """Files, or patterns for them."""

    references: tuple[str, ...]
    mixture: str | None
    turns: str | None
    collar: float


class Sweep:
    def __init__(self, folders: list[Path], truth: Truth) -> None:
        self.folders, self._truth = folders, truth
        self._read_turns = cache(read_turns)  # one file may serve a whole corpus
        self._facts = {}
        for folder in folders:
            with suppress(InputError):  # it is told in its turn
                self._facts[folder] = _facts(read_report(folder))

    def __iter__(self) -> Iterator[Scored]:
        """A result that cannot be scored has an `error` in place of its scores."""
        for folder in self.folders:
            try:
                yield self.score(folder)
            except InputError as error:
                named = str(error).startswith((f"{folder}:", f"{folder}/"))
                message = str(error) if named else f"{folder}: {error}"
                yield {"result": str(folder), **self._facts.get(folder, {}), "error": message}

    def score(self, folder: Path, alone: bool = False) -> Scored:
        """`alone`, a wrong count is more likely a slip in the command than a finding."""
        if not is_result(folder):
            raise InputError(
                f"{folder}: no result can be read there; name a result folder, "
                "OUTDIR/<input name>, or a folder that holds some"
            )
        report, truth = read_report(folder), self._truth
        scored = {"result": str(folder)} | _facts(report)
        if truth.references:
            from .evaluation import evaluate  # turns alone need no extra

            references = [p for each in truth.references for p in matching_files(each, folder)]
            mixture = None if truth.mixture is None else matching_file(truth.mixture, folder)
            scored |= evaluate(folder, references, mixture, any_count=not alone)
        # Methods that find no turns may share a sweep with one that does.
        if truth.turns is not None and (TURNS in report["files"] or not truth.references):
            scored |= self._diarisation(folder, report, matching_file(truth.turns, folder))
        elif truth.turns is not None:
            scored["diarisation"] = None
        return scored

    def _diarisation(self, folder: Path, report: Report, file: Path) -> Scored:
        if TURNS not in report["files"]:
            raise InputError(f"{folder}: it has no {TURNS}; separate it again with --method auto")
        recordings = self._read_turns(file)
        name = recording_in(recordings, folder)
        if name is None and len(recordings) == 1 and self._unmistakable():
            name = only_recording(recordings, folder, file)
        if name is None:
            raise InputError(
                f"{file}: it has no turns for this recording; put '{recording_id(folder.name)}' "
                "in the second field of its lines, after its folder and a / if others share it"
            )
        seconds = report["input"]["frames"] / report["input"]["rate"]
        if (last := max(turn.start for turn in recordings[name])) > seconds:
            raise InputError(
                f"{file}: a turn starts at {last:.2f} s and the result lasts {seconds:.2f} s; "
                "give the turns of this recording"
            )
        found = [turn for turns in read_turns(folder / TURNS).values() for turn in turns]
        try:
            parts = diarisation_error(recordings[name], found, seconds, self._truth.collar)
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
        return {"diarisation": parts, "talkers": len({turn.talker for turn in recordings[name]})}

    def _unmistakable(self) -> bool:
        """Whether each result has its own RTTM file, or all are of one recording."""
        inputs = {facts["input_sha256"] for facts in self._facts.values()}
        return len(inputs) == 1 or bool(PLACEHOLDER.search(self._truth.turns or ""))


def _facts(report: Report) -> Scored:
    return {
        "input_sha256": str(report["input"].get("sha256")),
        "settings": report["settings"],
        "sources_estimated": report["sources_estimated"],
        "outputs": len(report["sources"]),
    }
