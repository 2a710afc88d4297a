"""The listening page: a result's waveforms, turns and doubts, in the template under `page/`."""

import filecmp
import html
import json
from base64 import b64encode
from collections.abc import Callable
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from ..errors import InputError
from ..files.audio import open_whole
from ..files.folders import claimed
from ..files.page import PAGE, page_files, seal, untouched_page_files
from ..files.report import (
    REPORT,
    Report,
    names_of,
    numbers_of,
    output_frames,
    output_rate,
    read_report,
    seconds_of,
)
from ..files.stored import result_pieces, stored_turns
from ..files.tracks import Tracks
from ..files.wav import wav_header
from ..options import OWN, Encoding
from .moments import find_moments
from .page_warnings import for_the_page
from .wording import recording_words, residual_words, source_words, sureness

# A waveform has so many columns a second, and no more than so many: an hour can then be zoomed to
# half a minute, and eight sources still make a page of under a megabyte.
_COLUMNS_A_SECOND, _MOST_COLUMNS = 100, 36_000
_PIECE_FRAMES = 2**18


class _Sound(NamedTuple):
    """A row is the mixture, each source or, last, the residual."""

    peaks: np.ndarray  # (row, column)
    powers: np.ndarray
    step: float  # seconds a column
    copies: dict[int, str]  # the files made for the page, by row
    gain: float  # of the copies, which keeps them from clipping


def write_page(folder: Path, check: Callable[[], object]) -> Path:
    """`check` is called now and then, and may raise to stop."""
    report = read_report(folder / REPORT)
    try:
        with claimed(folder) as claim:
            draft = claim.draft()
            page = _page(folder, report, _copy_and_measure(folder, report, draft, check))
            (draft / PAGE).write_bytes(page.encode())
            made = page_files(draft)
            for name in sorted(made & page_files(folder) - untouched_page_files(folder)):
                # The mixture of 0.3.0 has no seal, so without its page only its bytes tell.
                if not filecmp.cmpfiles(draft, folder, [name], shallow=False)[0]:
                    raise InputError(
                        f"{folder / name} is in the way, and may hold your own work; move it away"
                    )
            for name in sorted(made, key=lambda name: name == PAGE):
                seal(draft / name)
                (draft / name).replace(folder / name)
    except OSError as error:
        raise InputError(
            f"{folder / PAGE}: cannot be written ({error.strerror}); check the space and "
            "permissions there, or copy the result elsewhere"
        ) from error
    return folder / PAGE


def _copies(folder: Path, report: Report) -> tuple[dict[int, str], Encoding]:
    """The files to make, by row: the mixture, which a result lacks, and a mono copy of each file
    that a browser would play as surround sound or, being RF64, not at all."""
    stems, rate, frames = {0: "mixture"}, output_rate(report), output_frames(report)
    for row, entry in enumerate(filter(None, [*report["sources"], report["residual"]]), start=1):
        with ExitStack() as cleanup:
            path = folder / entry["file"]
            several = open_whole(path, cleanup).channels > 1
            if several or cleanup.enter_context(path.open("rb")).read(4) == b"RF64":
                stems[row] = "residual" if entry is report["residual"] else f"source_{row}"
    kind = "flac" if wav_header(rate, 1, frames, 24, b"").startswith(b"RF64") else "wav"
    names = {row: f"listen_{stem}.{kind}" for row, stem in stems.items()}
    return names, Encoding(format=kind, subtype="pcm_24")


def _copy_and_measure(
    folder: Path, report: Report, draft: Path, check: Callable[[], object]
) -> _Sound:
    rate, gain = output_rate(report), report["output"]["gain"]
    frames, (copies, encoding) = output_frames(report), _copies(folder, report)
    step, columns = max(rate // _COLUMNS_A_SECOND, -(-frames // _MOST_COLUMNS)), []
    with ExitStack() as cleanup:
        tracks = Tracks(draft, [1] * len(copies), rate, frames, None, cleanup)
        for piece in result_pieces(folder, -(-_PIECE_FRAMES // step) * step):
            check()
            heard = np.sum([*piece.recorded.values()], axis=0)
            signals = np.vstack([heard, piece.sources, heard - piece.sources.sum(axis=0)])
            tracks.append([signals[[row]] * gain for row in copies])  # at the other files' level
            powers, starts = np.nan_to_num(signals**2), np.arange(0, len(heard), step)
            columns.append([each.reduceat(powers, starts, axis=1) for each in (np.maximum, np.add)])
        headroom = tracks.finish(dict(enumerate(copies.values())), encoding)
    peaks, powers = np.concatenate(columns, axis=2)
    return _Sound(np.sqrt(peaks), powers, step / rate, copies, headroom)


def _page(folder: Path, report: Report, sound: _Sound) -> str:
    peaks, powers, step, copies, gain = sound
    # The root shows soft sounds too. One scale serves every track, so that they can be compared.
    heights = np.rint(255 * np.sqrt(peaks / (peaks.max() or 1))).astype(np.uint8)
    turns, names = stored_turns(folder, report), names_of(report)

    def track(row: int, name: str, file: str, about: str, **more: object) -> dict[str, object]:
        wave = b64encode(heights[row].tobytes()).decode()
        played = {"url": quote(copies.get(row, file)), "copy": row in copies}
        return {"name": name, **played, "about": about, "wave": wave, **more}

    tracks = [track(0, "Mixture", copies[0], "before separation", role="mixture")]
    for n, (name, source) in enumerate(zip(names, report["sources"], strict=True)):
        trust = None if source.get("confidence") is None else sureness(source["confidence"])
        about = source_words(
            report, source | {"label": None} if source.get("label") == name else source
        )
        tracks.append(
            track(n + 1, name, source["file"], about, role="source", turns=turns[n], trust=trust)
        )
    if residual := report["residual"]:
        own = report["settings"].get("ref_channel") == OWN
        about = "what was taken out of all the tracks" if own else residual_words(report)
        tracks.append(track(len(tracks), "Residual", residual["file"], about, role="residual"))
    by_number = dict(zip(numbers_of(report), names, strict=True))
    data = {
        "about": recording_words(report),
        "seconds": seconds_of(report),
        "step": step,
        "gain": gain,
        "tracks": tracks,
        "warnings": [for_the_page(warning, by_number) for warning in report["warnings"]],
        "moments": [m._asdict() for m in find_moments(report, turns, powers, step)],
    }
    template, style, script = (
        files("srilrma_cli").joinpath("page", f"listen.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )
    title = folder.resolve().name.encode(errors="replace").decode()
    # Without a "<", no name can end the script element that holds it.
    text = json.dumps(data).replace("<", "\\u003c")
    return Template(template).substitute(
        title=html.escape(title), style=style, script=script, data=text
    )
