"""What the names of files say about a split take, however their recorder numbers them."""

import re
from collections import Counter
from itertools import takewhile
from pathlib import PurePath

Word = tuple[int, str]  # a number, or else -1 and its letters


def track_order(names: list[str]) -> list[list[Word]]:
    """A key for each of one part's files, which sorts every part's tracks the same way.

    The part's own number may come at the end of each name, so an ending that all share is dropped.
    """
    keys = [_words(name) for name in names]
    backwards = zip(*map(reversed, keys), strict=False)
    ending = len(list(takewhile(lambda words: len(set(words)) == 1, backwards)))
    return [key[: len(key) - ending] for key in keys]


def renumbering(one: str, other: str) -> int | None:
    """How many numbers of one name must change to give the other. None if words must too."""
    ours, theirs = Counter(_words(one)), Counter(_words(other))
    if any(letters for _, letters in (ours - theirs) + (theirs - ours)):
        return None
    return max((ours - theirs).total(), (theirs - ours).total())


def _words(name: str) -> list[Word]:
    """With its folders, as some recorders keep one for each part or each track."""
    path = PurePath(name)
    text = str(path.parent / path.stem if path.suffix[1:2].isalpha() else path)
    found = re.findall(r"([0-9]+)|([^\W0-9_]+)", text.casefold())
    return [(int(digits or -1), letters) for digits, letters in found]
