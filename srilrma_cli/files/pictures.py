"""PNG pictures that carry their own digest, since they may be drawn after the report is written."""

import hashlib
import zlib
from pathlib import Path

PLOT, COMPARISON = "plot.png", "comparison.png"
MARK = "Drawn by srilrma"

_HEADER = 33  # bytes of the signature and IHDR, which come first in every PNG


def sealed(png: bytes) -> bytes:
    return png[:_HEADER] + _seal(png) + png[_HEADER:]


def is_as_drawn(path: Path) -> bool:
    if not path.is_file():
        return False
    png = path.read_bytes()
    bare = png[:_HEADER] + png[_HEADER + len(_seal(b"")) :]
    return png == sealed(bare) or _creator(MARK) in png[:512]  # 0.1.0 wrote the mark alone


def _seal(png: bytes) -> bytes:
    return _creator(f"{MARK}, sha256 {hashlib.sha256(png).hexdigest()}")


def _creator(text: str) -> bytes:
    chunk = b"tEXtCreator\0" + text.encode()
    return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
