"""Finds what each result is to be scored against, and scores it."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ..dsp.turns import talker_names
from ..errors import InputError
from ..files.estimates import Foreign, foreign_estimates, own_estimates
from ..files.hypotheses import hypothesis_for, read_hypotheses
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
        self.folders, self._truth = dict(folders), truth
        self._read_turns = cache(read_turns)  # one file may serve a whole corpus
        if truth.turns is not None:
            self._leave_out_true_turns(truth.turns)
            for folder, foreign in list(self.folders.items()):
                if foreign and not foreign.files:
                    with suppress(InputError):  # it is told in its turn
                        self._split_by_recording(folder, foreign, truth.turns)
        self._facts = {}
        for folder, foreign in self.folders.items():
            with suppress(InputError):  # it is told in its turn
                self._facts[folder] = (
                    _foreign_facts(foreign) if foreign else _facts(read_report(folder))
                )

    def _leave_out_true_turns(self, pattern: str) -> None:
        """They would score as a perfect tool. A lone RTTM file may be scored against itself."""
        true = set()
        with suppress(InputError):
            true = {
                path.resolve() for path in matching_files(PLACEHOLDER.sub("*", pattern), Path())
            }
        for folder, foreign in list(self.folders.items()):
            if not foreign:
                continue
            turns = tuple(path for path in foreign.turns if path.resolve() not in true)
            if foreign.files or turns:
                self.folders[folder] = replace(foreign, turns=turns)
            elif len(self.folders) > 1:
                del self.folders[folder]

    def _split_by_recording(self, folder: Path, foreign: Foreign, pattern: str) -> None:
        """Turns of many recordings are a result each, as if each had a folder of its own."""
        hypotheses = read_hypotheses(foreign.turns, self._read_turns)
        if recording_in({name for each in hypotheses for name in each.names}, folder):
            return
        if PLACEHOLDER.search(pattern):
            names = [each.names[-1] for each in hypotheses]
        else:
            true = self._read_turns(matching_file(pattern, folder))
            names = [name for each in hypotheses if (name := each.name_in(true))]
        places = [folder / name.lstrip("/") for name in names]
        if len(places) > 1 or any(place in self.folders for place in places):
            del self.folders[folder]
            for place in places:  # the tool's audio for that recording may be there
                if there := self.folders.get(place, foreign):
                    self.folders[place] = replace(there, turns=there.turns or foreign.turns)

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
                "OUTDIR/<input name>, a folder that holds some, or another tool's audio or RTTM"
            )
        if foreign:
            scored, found, seconds = self._facts[folder], list(foreign.turns), None
        else:
            report = read_report(folder)
            scored, seconds = _facts(report), seconds_of(report)
            found = [folder / TURNS] * (TURNS in report["files"])
        scored = {"result": str(folder)} | scored
        if truth.references and not (foreign and not foreign.files and truth.turns is not None):
            scored |= self._sound(folder, foreign, any_count=bool(foreign) or not alone)
        # Methods that find no turns may share a sweep with one that does.
        if truth.turns is not None and found:
            scored |= self._diarisation(folder, found, seconds, matching_file(truth.turns, folder))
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
                    f"{folder}: it has only the references or turns; name the estimates' folder, "
                    "or give --turns to score RTTM files"
                )
            scores = evaluate(folder, estimates, references, mixture, any_count)
        return {"outputs": len(estimates.names)} | scores

    def _diarisation(
        self, folder: Path, own: list[Path], seconds: float | None, file: Path
    ) -> Scored:
        """`own` have the result's turns, and `file` the true ones."""
        recordings = self._read_turns(file)
        hypotheses = read_hypotheses(own, self._read_turns)
        name = recording_in(recordings, folder)
        shared = {each.name_in(recordings) for each in hypotheses} - {None}
        if name is None and len(shared) == 1 and self.folders[folder]:
            (name,) = shared
        if name is None and len(recordings) == 1 and self._unmistakable():
            name = only_recording(recordings, folder, file)
        if name is None:
            raise InputError(
                f"{file}: it has no turns for this recording; put '{in_rttm(folder.name)}' "
                "in the second field of its lines, after its folder and a / if others share it"
            )
        found = hypothesis_for(folder, name, hypotheses).turns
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
        scored = {"diarisation": parts, "talkers": len(talker_names(recordings[name]))}
        if not self._facts[folder]["outputs"]:  # a tool that wrote only turns
            scored["outputs"] = len(talker_names(found))
        return scored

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
