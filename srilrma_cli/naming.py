"""What a source is called: in Python and on the page, in an RTTM file, and as a file."""

import re
from collections.abc import Sequence

LONGEST_NAME = 50  # characters: at four bytes each, a file's name still fits in 255
_NOT_IN_FILE_NAMES = re.compile(r'[<>:"/\\|?*]')  # on some system
_NUMBERED = re.compile(r"source_[1-9][0-9]*")


def given_name(names: Sequence[str | None] | None, source: int) -> str | None:
    """Its entry in --names, if they reach that far. Sources count from 0 here."""
    return names[source] if names and source < len(names) else None


def source_name(names: Sequence[str | None] | None, source: int) -> str:
    return given_name(names, source) or f"source_{source + 1}"


def source_names(
    names: Sequence[str | None] | None, labels: Sequence[str | None], numbers: Sequence[int]
) -> list[str]:
    """Each source's entry in --names, or else its label in --turns, or else source_N.

    A label is passed over if it could be taken for another source, by its number or in RTTM.
    """
    chosen = [given_name(names, number - 1) for number in numbers]
    for n, label in enumerate(labels):
        taken = {in_rttm(name) for name in chosen if name}
        if label and in_rttm(label) not in taken and not _NUMBERED.fullmatch(in_rttm(label)):
            chosen[n] = chosen[n] or label
    return [name or source_name(None, n - 1) for name, n in zip(chosen, numbers, strict=True)]


def file_stem(names: Sequence[str] | None, source: int) -> str:
    """The number comes first, so that files keep their order and no name can be another file's."""
    name = given_name(names, source)
    return source_name(None, source) + (f"_{in_file_name(name)}" if name else "")


def in_file_name(name: str) -> str:
    return _NOT_IN_FILE_NAMES.sub("_", "".join(filter(str.isprintable, name)))[:LONGEST_NAME]


def in_rttm(name: str) -> str:
    """Fields are split at white space, and some loaders take quotes for CSV's."""
    return "".join(c if c.isprintable() and not c.isspace() and c != '"' else "_" for c in name)
