"""Whether decoded channels are in the order in which the encoder got them.

Surround codecs store channels by loudspeaker, and FFmpeg's decoders move them into WAV order. That
is right only if the encoder made the opposite move.
"""

import re

# For each count of channels, where the decoder puts each stored channel.
_VORBIS = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 4, 5, 3],
    7: [0, 2, 1, 5, 6, 4, 3],
    8: [0, 2, 1, 6, 7, 4, 5, 3],
}
_ALAC = {
    3: [2, 0, 1],
    4: [2, 0, 1, 3],
    5: [2, 0, 1, 3, 4],
    6: [2, 0, 1, 4, 5, 3],
    7: [2, 0, 1, 4, 5, 6, 3],
    8: [2, 6, 7, 0, 1, 4, 5, 3],
}
_NEVER_MOVED = ("pcm_", "adpcm_", "flac", "wavpack", "tta")


def encoded_order(
    container: str, codec: str, channels: int, tags: str, setup: bytes
) -> list[int] | None:
    """The decoded columns that restore the order; None if it depends on an unknown encoder.

    `tags` are `key=value` lines, and `setup` is the codec's own header.
    """
    as_decoded = list(range(channels))
    if channels <= 2 or codec.startswith(_NEVER_MOVED):
        return as_decoded
    by_ffmpeg = re.search(r"(?i)encoder=Lav[cf]", tags)
    if codec in ("vorbis", "opus"):
        if channels not in _VORBIS or (codec == "opus" and setup[18:19] != b"\1"):
            return as_decoded  # only Opus's mapping family 1 names loudspeakers
        if re.search(r"(?i)encoder=libsndfile|Processed by SoX", tags):
            return _VORBIS[channels]
        disputed = codec == "opus" and channels in (5, 7)  # ffmpeg's own round trip moves these
        known = re.search(r"(?i)encoder=(Lavc|opusenc)", tags) and not disputed
        return as_decoded if known else None
    if codec == "alac" and container == "caf" and not by_ffmpeg:
        return _ALAC.get(channels)
    disputed = codec == "alac" and channels > 6
    return as_decoded if by_ffmpeg and not disputed else None
