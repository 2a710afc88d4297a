"""Which files in a result folder are srilrma's. No other is ever replaced or removed.

Names are relative to the folder. Only those of clips have a / in them.
"""

import os
from functools import partial
from pathlib import Path

from ..dsp.threads import in_turn
from ..errors import InputError
from .page import page_files, untouched_page_files
from .pictures import COMPARISON, PLOT, is_as_drawn
from .report import CLIPS, REPORT, read_report, sha256_of


def own_files(folder: Path) -> set[str]:
    """The names that the report in `folder` accounts for, whatever became of the files since."""
    digests = _digests(folder)
    return {REPORT, *digests} if digests else set()


def own_entries(folder: Path) -> set[str]:
    """What a search for recordings must pass over in `folder`."""
    entries = {name.partition("/")[0] for name in own_files(folder)}
    return entries | page_files(folder) if entries else entries


def file_names(folder: Path) -> list[str]:
    """From the listing, so that neither a name in a report nor a link leads out of the folder."""
    paths = [*folder.iterdir(), *((folder / CLIPS).iterdir() if _has_clips(folder) else ())]
    return sorted(path.relative_to(folder).as_posix() for path in paths if path.is_file())


def digests_of(folder: Path) -> dict[str, str]:
    names = file_names(folder)
    return dict(
        zip(names, in_turn(partial(sha256_of, folder / name) for name in names), strict=True)
    )


def untouched_files(folder: Path) -> set[str]:
    """The files in `folder` that still hold what srilrma wrote."""
    digests = _digests(folder)
    if not digests:
        return set()
    listed = [name for name in file_names(folder) if name in digests]
    intact = {name for name in listed if sha256_of(folder / name) == digests[name]}
    pictures = (name for name in (PLOT, COMPARISON) if is_as_drawn(folder / name))
    return {REPORT, *intact, *pictures, *untouched_page_files(folder)}


def refuse_to_replace(folder: Path, names: set[str]) -> None:
    """Raise if a new result, which has `names`, would cost the user a file in `folder`."""
    listed = own_files(folder)
    if any("/" in name for name in names) and not _has_clips(folder):
        names = names | {CLIPS}
    at_stake = {name for name in names | listed if os.path.lexists(folder / name)}
    for name in sorted(at_stake - untouched_files(folder)):
        cause = (
            "has changed since srilrma wrote it"
            if name in listed
            else "is in the way, and is no part of a finished result"
        )
        raise InputError(
            f"{folder / name} {cause}, so it is never replaced; "
            "move it away and give --overwrite, or choose another -o"
        )


def _has_clips(folder: Path) -> bool:
    return (folder / CLIPS).is_dir() and not (folder / CLIPS).is_symlink()


def _digests(folder: Path) -> dict[str, str]:
    try:
        return dict(read_report(folder / REPORT)["files"])
    except InputError:
        return {}
