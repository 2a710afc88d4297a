"""Headerless samples: which files `--raw` is for, and what libsndfile cannot do for them."""

import re
from pathlib import PurePath
from typing import IO

import numpy as np

from ..raw_formats import RawLayout, SampleFormat
from .chunks import bytes_at

# Only marks that are too long for samples to spell by chance.
_HEADER = re.compile(
    rb"(RIF[FX]|RF64|BW64)....(WAVE|AVI )|FORM....AIF|riff\.\x91|caff\0\x01|fLaC[\0\x80]|OggS\0"
    rb"|\.snd\0|NIST_1A|\x1a\x45\xdf\xa3|....ftyp|ID3[\x02-\x04]\0|FLV\x01|wvpk|MAC |TTA1|#!AMR"
    rb"|\x30\x26\xb2\x75\x8e|\x06\x0e\x2b\x34\x02",
    re.DOTALL,
)
_UNMARKED = (".mp3", ".aac", ".ac3", ".mts", ".m2ts", ".ts", ".mpg", ".mov")


def is_headerless(file: IO[bytes], name: str) -> bool:
    marked = _HEADER.match(bytes_at(file, 0, 12))
    return not marked and PurePath(name).suffix.lower() not in _UNMARKED


def corrected(samples: np.ndarray, stored: SampleFormat) -> np.ndarray:
    """From libsndfile's reading of them as signed numbers that fill their width."""
    if stored.spare_byte:  # not every driver puts the sign in it
        samples = (samples * 256 + 1) % 2 - 1
    return samples % 2 - 1 if stored.unsigned else samples


def size_warnings(size: int, raw: RawLayout) -> list[str]:
    frame = raw.format.width * raw.channels
    if not size % frame:
        return []
    return [
        f"its {size} bytes are not a whole number of {frame}-byte frames; check --raw {raw}, "
        "unless the capture was cut off"
    ]
