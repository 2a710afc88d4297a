"""Finds what each result is to be scored against, and scores it."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files.estimates import Foreign, foreign_estimates, own_estimates
from ..files.patterns import PLACEHOLDER, matching_file, matching_files
from ..files.report import Report, read_report, seconds_of
from ..files.rttm import TURNS, only_recording, read_turns, recording_in
from ..files.stored import is_result
from ..naming import in_rttm
from .diarisation import diarisation_error
from .evaluation import evaluate

_LONGEST = 1e6  # seconds of another tool's turns that are scored

Scored = dict[str, Any]  # one result, as `evaluate --json` prints it


@dataclass(frozen=True)
class Truth:
    """Files, or patterns for them."""

    references: tuple[str, ...]
    mixture: str | None
    turns: str | None
    collar: float


class Sweep:
    def __init__(self, folders: dict[Path, Foreign | None], truth: Truth) -> None:
        self.folders, self._truth = folders, truth
        self._read_turns = cache(read_turns)  # one file may serve a whole corpus
        self._facts = {}
        for folder, foreign in folders.items():
            with suppress(InputError):  # it is told in its turn
                self._facts[folder] = (
                    _foreign_facts(foreign) if foreign else _facts(read_report(folder))
                )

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
        foreign, truth = self.folders[folder], self._truth
        if not foreign and not is_result(folder):
            raise InputError(
                f"{folder}: no result can be read there; name a result folder, "
                "OUTDIR/<input name>, a folder that holds some, or another tool's audio files"
            )
        if foreign:
            scored, found, seconds = self._facts[folder], sorted(folder.glob("*.rttm")), None
        else:
            report = read_report(folder)
            scored, seconds = _facts(report), seconds_of(report)
            found = [folder / TURNS] * (TURNS in report["files"])
        scored = {"result": str(folder)} | scored
        if truth.references:
            scored |= self._sound(folder, foreign, any_count=bool(foreign) or not alone)
        # Methods that find no turns may share a sweep with one that does.
        if truth.turns is not None and len(found) == 1:
            scored |= self._diarisation(
                folder, found[0], seconds, matching_file(truth.turns, folder)
            )
        elif truth.turns is not None and truth.references:
            scored["diarisation"] = None
        elif truth.turns is not None:
            way_out = (
                "put one RTTM file there" if foreign else "separate it again with --method auto"
            )
            raise InputError(f"{folder}: it has no {TURNS}; {way_out}")
        return scored

    def _sound(self, folder: Path, foreign: Foreign | None, any_count: bool) -> Scored:
        truth = self._truth
        references = [p for each in truth.references for p in matching_files(each, folder)]
        mixture = None if truth.mixture is None else matching_file(truth.mixture, folder)
        known = {path.resolve() for path in (*references, mixture) if path}
        with ExitStack() as cleanup:
            if not foreign:
                estimates = own_estimates(folder)
            elif files := [path for path in foreign.files if path.resolve() not in known]:
                estimates = foreign_estimates(files, cleanup)
            else:
                raise InputError(
                    f"{folder}: it has only the references; name the estimates' folder"
                )
            scores = evaluate(folder, estimates, references, mixture, any_count)
        return {"outputs": len(estimates.names)} | scores

    def _diarisation(self, folder: Path, own: Path, seconds: float | None, file: Path) -> Scored:
        """`own` has the result's turns, and `file` the true ones."""
        recordings = self._read_turns(file)
        name = recording_in(recordings, folder)
        if name is None and len(recordings) == 1 and self._unmistakable():
            name = only_recording(recordings, folder, file)
        if name is None:
            raise InputError(
                f"{file}: it has no turns for this recording; put '{in_rttm(folder.name)}' "
                "in the second field of its lines, after its folder and a / if others share it"
            )
        found = [turn for turns in read_turns(own).values() for turn in turns]
        seconds = seconds or min(max(turn.end for turn in (*found, *recordings[name])), _LONGEST)
        if (last := max(turn.start for turn in recordings[name])) > seconds:
            raise InputError(
                f"{file}: a turn starts at {last:.2f} s and the result lasts {seconds:.2f} s; "
                "give the turns of this recording"
            )
        try:
            parts = diarisation_error(recordings[name], found, seconds, self._truth.collar)
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
        return {"diarisation": parts, "talkers": len({turn.talker for turn in recordings[name]})}

    def _unmistakable(self) -> bool:
        """Whether each result has its own RTTM file, or all are of one recording."""
        inputs = {facts["input_sha256"] or folder for folder, facts in self._facts.items()}
        return len(inputs) == 1 or bool(PLACEHOLDER.search(self._truth.turns or ""))


def _facts(report: Report) -> Scored:
    digest = report.get("priors_digest")
    return {
        "input_sha256": str(report["input"].get("sha256")),
        "settings": report["settings"] | ({"priors_digest": digest} if digest else {}),
        "sources_estimated": report["sources_estimated"],
        "outputs": len(report["sources"]),
    }


def _foreign_facts(foreign: Foreign) -> Scored:
    return {
        "input_sha256": None,
        "settings": {"method": foreign.tool},
        "sources_estimated": False,
        "outputs": len(foreign.files),
    }
