"""The listening page and the mono audio made for it, which are written after the report.

Each ends with a seal that has its own digest, so that it can be told from a user's file even when
the others have been deleted.
"""

import hashlib
import os
import re
import struct
from pathlib import Path

from ..dsp.recording import stretches
from .report import sha256_of

PAGE, MIXTURE = "listen.html", "listen_mixture.wav"

_NAME = re.compile(r"listen\.html|listen_(mixture|source_\d+|residual)\.(wav|flac)")
_TEXT = "<!-- Written by srilrma, sha256 {} -->\n"
# In audio, the seal is a RIFF chunk. FLAC decoders skip it, as they do a tag after the last frame.
_CHUNK_BYTES = 102  # of the text and the zero that ends it
_CHUNK = struct.pack("<4sI", b"seal", _CHUNK_BYTES)
# The mixture of 0.3.0 has no seal, and its digest is in the page's.
_SEAL = re.compile(
    rb"(?:%s)?<!-- Written by srilrma, sha256 (\w+)(?:; mixture (\w+))? -->\n\0?\Z" % _CHUNK
)
_TAIL, _BLOCK = 256, 2**20  # bytes


def page_files(folder: Path) -> set[str]:
    """The names in `folder` that are the page's or its audio's, whoever wrote them."""
    return {path.name for path in folder.iterdir() if _NAME.fullmatch(path.name)}


def seal(path: Path) -> None:
    with path.open("rb+") as file:
        if path.suffix == ".wav":
            file.write(struct.pack("<4sI", b"RIFF", path.stat().st_size + _CHUNK_BYTES))
            file.flush()
        text = _TEXT.format(sha256_of(path)).encode()
        file.seek(0, os.SEEK_END)
        file.write(text if path.name == PAGE else _CHUNK + text + b"\0")


def untouched_page_files(folder: Path) -> set[str]:
    paths = filter(Path.is_file, (folder / name for name in page_files(folder)))
    return {name for path in paths for name in _vouched_for(path)}


def _vouched_for(path: Path) -> set[str]:
    """The files whose digests are those in the seal of `path`."""
    start, digest = max(path.stat().st_size - _TAIL, 0), hashlib.sha256()
    with path.open("rb") as file:
        file.seek(start)
        if not (found := _SEAL.search(file.read())):
            return set()
        file.seek(0)
        for low, high in stretches(0, start + found.start(), _BLOCK):
            digest.update(file.read(high - low))
    names = {path.name} if digest.hexdigest().encode() == found[1] else set()
    mixture = path.with_name(MIXTURE)
    if found[2] and mixture.is_file() and sha256_of(mixture).encode() == found[2]:
        names.add(MIXTURE)
    return names
