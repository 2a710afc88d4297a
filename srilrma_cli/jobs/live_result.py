"""A result folder that grows with its stream. Its audio is valid even if the process is killed."""

import hashlib
import os
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..engine.stages import Stages
from ..files.broadcast import Timestamp
from ..files.folders import claimed
from ..files.growing import GrowingWav
from ..files.ownership import refuse_to_replace
from ..files.report import COSTS, REPORT, Report, append_costs, read_report, sha256_of, write_report
from ..files.rttm import TURNS, write_turns
from ..live.findings import live_findings
from ..live.separator import LiveSeparator
from ..options import MAX_SOURCES, Encoding
from ..version import __version__
from .describing import cost_rows, describe
from .resuming import digest_of, earlier_result

_RESIDUAL = "residual.wav"
# Bytes that are kept free for the report and the turns: from the start, and more with each refit.
_RESERVED, _RESERVED_A_REFIT = 2**17, 2**9


def _name(source: int) -> str:
    return f"source_{source + 1}.wav"


class LiveResult:
    NAMES = frozenset({REPORT, COSTS, TURNS, _RESIDUAL, *map(_name, range(MAX_SOURCES))})

    def __init__(self, folder: Path, subtype: str, overwrite: bool, cleanup: ExitStack) -> None:
        """Refuses a folder that it may not fill. An earlier result stays until sound has come."""
        self.folder, self._subtype, self._cleanup = folder, subtype, cleanup
        self.digest = hashlib.sha256()  # of the samples, as a stream's bytes are not kept
        self._claim = cleanup.enter_context(claimed(folder))
        earlier_result(folder, {*self.NAMES}, overwrite, fingerprint="")
        refuse_to_replace(folder, {*self.NAMES})
        self._sources: list[GrowingWav] = []
        self._residual: GrowingWav | None = None

    @property
    def frames(self) -> int:
        """Those that every file has, since the residual is written last."""
        return self._residual.frames if self._residual else 0

    def append(self, outputs: np.ndarray, live: LiveSeparator, start: Timestamp | None) -> None:
        """`outputs` (output and then residual, sample). An output gets its file when it sounds."""

        def created(name: str) -> GrowingWav:
            return GrowingWav(self.folder / name, live.rate, self._subtype, self._cleanup, start)

        if not outputs.size:
            return
        if self._residual is None:
            self._claim.draft()
            self._claim.publish()  # an empty result, in place of any earlier one
            self._cleanup.callback(self._remove_if_empty)
            self._reserve = tempfile.TemporaryFile(buffering=0, dir=self.folder)  # noqa: SIM115
            self._cleanup.enter_context(self._reserve).write(os.urandom(_RESERVED))
            self._residual = created(_RESIDUAL)
            append_costs(self.folder, [])
        used = max(live.settings.sources or 1, len(live.last.owners), *_used(outputs[:-1]))
        for n in range(len(self._sources), used):
            self._sources.append(created(_name(n)))
        signals = [*zip(self._sources, outputs, strict=False), (self._residual, outputs[-1])]
        for file, signal in signals:
            file.write(self.frames, signal)

    def add_stages(self, stages: Stages) -> None:
        if not self._residual:
            return
        size = (self.folder / COSTS).stat().st_size
        try:
            self._reserve.write(os.urandom(_RESERVED_A_REFIT))
            append_costs(self.folder, cost_rows(stages))
        except OSError:  # half a row would spoil the table, and the sound matters more than it
            os.truncate(self.folder / COSTS, size)

    def finish(self, live: LiveSeparator, path: Path, channels: int, warnings: list[str]) -> Report:
        """Of the `frames` that were written, which a full disk makes fewer than came."""
        residual, seconds = self._residual, round(self.frames / live.rate, 3)
        assert residual
        self._reserve.close()
        for file in (residual, *self._sources):
            file.end_at(self.frames)
        live.samples = self.frames
        # Sound that passed for a newcomer's, who never came, belongs to nobody.
        while len(self._sources) > (live.settings.sources or max(len(live.last.owners), 1)):
            residual.absorb(self._sources.pop())
        *levels, left = (
            float(10 * np.log10(file.energy / live.samples + 1e-99))
            for file in (*self._sources, residual)
        )
        found = live_findings(live, channels, levels, left)
        turns = [
            t._replace(end=min(t.end, seconds)) for t in found.turns or [] if t.start < seconds
        ]
        found = replace(found, turns=turns)
        write_turns(self.folder, self.folder.name, turns)
        tracks = [f"{path.name}, channel {channel + 1}" for channel in range(channels)]
        names = [COSTS, TURNS, _RESIDUAL, *(file.path.name for file in self._sources)]
        about = {"files": [path.name], "sha256": self.digest.hexdigest(), "rate": live.rate}
        report = {
            "program_version": __version__,
            "fingerprint": digest_of(["live", __version__, about["sha256"]]),
            "input": about | {"channels": channels, "frames": live.samples},
            **describe(found, Encoding(subtype=self._subtype), tracks),
            "joined": [],
            "warnings": warnings + found.warnings,
            "output": {"channels": [found.reference_channel], "gain": 1.0, "rate": live.rate},
            "live": {"latency_s": round(live.latency_s, 4), "late_refits": live.late_refits},
            "files": {name: sha256_of(self.folder / name) for name in sorted(names)},
        }
        write_report(self.folder, report, [path])
        return read_report(self.folder)

    def _remove_if_empty(self) -> None:
        """Files without any sound would only stand in the way of the next run."""
        if self._residual and not self.frames:
            for file in (self._residual, *self._sources):
                file.remove()
            (self.folder / COSTS).unlink(missing_ok=True)


def _used(outputs: np.ndarray) -> list[int]:
    """The numbers of those that are not silent."""
    return (np.flatnonzero(outputs.any(axis=1)) + 1).tolist()
