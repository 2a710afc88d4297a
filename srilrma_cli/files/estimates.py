"""What is to be scored: a result of srilrma's, or the audio and turns that any other tool wrote."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from ..dsp.recording import stretches
from ..dsp.turns import natural_order
from ..errors import InputError
from ..options import MAX_SOURCES
from ..prepare.sync.resampling import Clock, resampled
from .audio import AUDIO_SUFFIXES, open_whole
from .report import REPORT, output_frames, output_rate, read_report
from .stored import find_results, is_result, reference_channels, result_pieces

_PIECE_FRAMES = 2**18


@dataclass(frozen=True)
class Estimates:
    names: list[str]
    rate: int
    frames: int
    channels: list[int]  # for each source, the channel whose sound it has, from 1
    # Yields the sources (source, sample) in turn, with those channels if the files add up to them.
    # Another tool's are cut or padded to the frames that are asked for.
    pieces: Callable[[int], Iterator[tuple[np.ndarray, dict[int, np.ndarray]]]]
    # The channels that a reference with several may have. If none is listed, its first is taken.
    layouts: list[list[int]]
    input_rate: int  # references may be at this rate too
    raw: str | None = None  # how the input was read


@dataclass(frozen=True)
class Foreign:
    """Another tool's outputs for one recording."""

    tool: str  # the folder that was named, under which its results are averaged
    files: tuple[Path, ...]  # of audio
    turns: tuple[Path, ...]  # RTTM files, which may cover other recordings too


def own_estimates(folder: Path) -> Estimates:
    report = read_report(folder / REPORT)
    everything = list(range(1, report["input"]["channels"] + 1))
    return Estimates(
        names=[source["file"] for source in report["sources"]],
        rate=output_rate(report),
        frames=output_frames(report),
        channels=reference_channels(report),
        pieces=lambda _: result_pieces(folder, _PIECE_FRAMES),
        layouts=[everything, report["output"]["channels"], report["channels_used"]],
        input_rate=report["input"]["rate"],
        raw=report["settings"].get("raw"),
    )


def foreign_estimates(paths: list[Path], cleanup: ExitStack) -> Estimates:
    """A lone file has a source in each channel. Of each of several, the first channel is taken."""
    if len(paths) > 2 * MAX_SOURCES:
        raise InputError(
            f"{paths[0].parent}: it has {len(paths)} audio files, and the limit is "
            f"{2 * MAX_SOURCES}; put each recording's in a folder, or choose some with --estimates"
        )
    files = [open_whole(path, cleanup) for path in paths]
    rate, frames = files[0].rate, max(file.frames for file in files)
    for file in files:
        if file.rate != rate:
            raise InputError(
                f"{file.name}: it is at {file.rate} Hz and {paths[0]} at {rate} Hz; resample it"
            )
    names, taken = [path.name for path in paths], [0]
    if len(files) == 1 and files[0].channels > 1:
        taken = list(range(files[0].channels))
        names = [f"{names[0]}, channel {channel + 1}" for channel in taken]

    def pieces(length: int) -> Iterator[tuple[np.ndarray, dict[int, np.ndarray]]]:
        for span in stretches(0, length, _PIECE_FRAMES):
            yield np.vstack([resampled(file, taken, Clock(), rate, *span) for file in files]), {}

    return Estimates(names, rate, frames, [1] * len(names), pieces, [], rate)


def find_estimates(
    paths: Sequence[Path], pattern: str | None, turns: bool
) -> dict[Path, Foreign | None]:
    """Each folder to be scored, with None for a result of srilrma's or for one with nothing in it.

    Files that are named directly are a set for each folder. One that holds results of srilrma's
    may hold recordings too, so it is searched for another tool's only if there is a `pattern`.
    With `turns`, RTTM files are estimates too.
    """
    found: dict[Path, Foreign | None] = {}
    files = [path for path in paths if _is_audio(path) or _is_rttm(path)]
    for parent in dict.fromkeys(file.parent for file in files):
        found[parent] = _foreign(parent, [file for file in files if file.parent == parent])
    for root in (path for path in paths if path not in files):
        own = [folder for folder in find_results([root]) if folder != root or is_result(root)]
        others = {
            folder: _foreign(root.joinpath(*folder.relative_to(root).parts[: bool(own)]), inside)
            for folder, inside in (
                foreign_folders(root, pattern, turns) if pattern or not own else ()
            )
        }
        if pattern and not own and not others:
            raise InputError(f"{root}: no file in it matches --estimates {pattern}; check both")
        found |= dict.fromkeys(own or ([] if others else [root])) | others
    return {folder: found[folder] for folder in {os.path.realpath(f): f for f in found}.values()}


def _foreign(tool: Path, files: Sequence[Path]) -> Foreign:
    """Without an RTTM file among `files`, those beside them are taken."""
    beside = (path for path in sorted(files[0].parent.glob("[!.]*")) if _is_rttm(path))
    turns = tuple(filter(_is_rttm, files)) or tuple(beside)
    return Foreign(str(tool), tuple(file for file in files if file not in turns), turns)


def _is_rttm(path: Path) -> bool:
    return path.suffix.lower() == ".rttm" and not path.is_dir()


def _is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES and not path.is_dir()


def foreign_folders(
    root: Path, pattern: str | None, turns: bool
) -> Iterator[tuple[Path, tuple[Path, ...]]]:
    def wanted(path: Path) -> bool:
        if pattern is not None:
            return fnmatchcase(path.name, pattern)
        return _is_audio(path) or (turns and _is_rttm(path))

    for place, folders, names in os.walk(root):
        folder = Path(place)
        visible = [] if is_result(folder) else [n for n in folders + names if not n.startswith(".")]
        folders[:] = sorted(set(folders) & set(visible), key=natural_order)
        paths = (folder / name for name in sorted(set(names) & set(visible), key=natural_order))
        if chosen := tuple(filter(wanted, paths)):
            yield folder, chosen
