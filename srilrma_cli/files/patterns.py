"""Finds the files that belong to a result, by a pattern such as scenes/{parent}/image_*.wav."""

import glob
import os
import re
from collections.abc import Callable
from pathlib import Path

from ..dsp.turns import natural_order
from ..errors import InputError

_LEVELS = ("name", "parent", "grandparent")
PLACEHOLDER = re.compile(r"\{(" + "|".join(_LEVELS) + r")\}")


def absolute_parts(path: Path) -> tuple[str, ...]:
    """The names that lead to `path`, without `..`. Links keep the names that the user sees."""
    return Path(os.path.abspath(path)).parts[1:]  # noqa: PTH100


def matching_files(pattern: str, result: Path) -> list[Path]:
    """In natural order. A name is taken as it stands before it is taken as a glob."""
    names = dict(zip(_LEVELS, reversed(absolute_parts(result)), strict=False))

    def filled(text: str, escape: Callable[[str], str]) -> str:
        return PLACEHOLDER.sub(lambda match: escape(names.get(match[1], "")), text)

    plain = filled(pattern, str)
    for name in (pattern, plain):
        if os.path.lexists(name):
            return [Path(name)]
    for text in (pattern.replace("[", "[[]"), pattern):
        if found := glob.glob(filled(text, glob.escape), recursive=True):  # noqa: PTH207
            return [Path(name) for name in sorted(found, key=lambda n: (natural_order(n), n))]
    known = ", ".join(f"{{{level}}} is '{name}'" for level, name in names.items())
    way_out = f"check the pattern, in which {known}" if "{" in pattern else "check the path"
    raise InputError(f"{plain}: no such file; {way_out}")


def matching_file(pattern: str, result: Path) -> Path:
    first, *others = matching_files(pattern, result)
    if others:
        raise InputError(f"{pattern}: it fits both {first} and {others[0]}; make it fit one file")
    return first
