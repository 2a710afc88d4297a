"""Who sounds when, in the terms of a user's files."""

import re
from collections.abc import Iterable
from typing import NamedTuple

COLLAR_S = 0.25  # on each side of a true boundary, where diarisation is not scored


class Turn(NamedTuple):
    talker: str
    start: float  # seconds into the recording
    end: float


def talker_names(turns: Iterable[Turn]) -> list[str]:
    """In the order of the outputs."""
    return sorted({turn.talker for turn in turns}, key=lambda name: (natural_order(name), name))


def natural_order(name: str) -> list[str | int]:
    """Puts CH2 before CH10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d{1,99})", name))]
