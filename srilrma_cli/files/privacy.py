"""A result folder may be shared, so its report names files but never their folders."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

from ..option_kinds import File
from ..options import OPTIONS

_FILE_SETTINGS = [name for name, option in OPTIONS.items() if isinstance(option.kind, File)]


def shareable(report: dict[str, Any], paths: Iterable[Path]) -> dict[str, Any]:
    """`paths` are those that its warnings may mention, besides the ones in its settings."""
    settings, paths = dict(report["settings"]), [*paths]
    for name in _FILE_SETTINGS:
        if isinstance(given := settings.get(name), str):
            paths.append(Path(given))
            settings[name] = PurePath(given).name
        elif given:
            paths += map(Path, given)
            settings[name] = [_prior_name(Path(each)) for each in given]
    warnings = [without_folders(warning, paths) for warning in report["warnings"]]
    return report | {"settings": settings, "warnings": warnings}


def without_folders(text: str, paths: Iterable[Path]) -> str:
    """Removes the folders of `paths`, and any other absolute folder that has no space in it."""
    folders = {
        str(folder)
        for path in paths
        for folder in (path.parent, path.parent.absolute(), Path(os.path.realpath(path)).parent)
    }
    # A message may give a path as it is, quoted for a shell, or quoted by Python.
    spellings = {s for f in folders for s in (f, f.replace("'", "'\"'\"'"), repr(f)[1:-1])}
    known = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    folder = rf"(?:{known}|/[^\s/]+){re.escape(os.sep)}(?:[^\s/]+/)*"
    return re.sub(rf"""(?<![^\s'"(\[:=,]){folder}""", "", text)


def _prior_name(path: Path) -> str:
    """A result folder that is given as priors stands for its report."""
    # An earlier report's path may be out of reach, where Path.is_dir would raise.
    return "report.json" if os.path.isdir(path) or not path.suffix else path.name  # noqa: PTH112
