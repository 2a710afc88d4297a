"""What a user is told about recorders that stopped, stalled or could not be aligned."""

from ...dsp.spans import total, without
from .timing import Timing

_NOTABLE_SECONDS = 2  # recorders that are started by hand differ by this much, before anyone speaks
_WORD_SECONDS = 0.1  # less is a click, which the list of clocks tells of

UNALIGNED = (
    "shares no sound with the others at any offset, so it cannot be aligned (check that it is of "
    "the same take; if it is a later part of one, nothing shows where it goes, so join the parts "
    "first)"
)


def isolated_notice(timing: Timing, channels: list[int]) -> str:
    names = ", ".join(dict.fromkeys(timing.files[c] for c in channels)) if timing.files else ""
    return (
        f"its channels{f' ({names})' if names else ''} share no sound at any offset, so they "
        "cannot be aligned or separated, and each is written as it is; that is right for people "
        "in different rooms, but otherwise check that they are of the same take"
        + ("; if they are parts of one take, join them first" if names else "")
    )


def absence_notices(timing: Timing, channels: list[int], rate: int) -> list[str]:
    """For the `channels` in use, reference first, where they are separated as one array."""
    notices = []
    for absent, channel in {timing.absent(c): c for c in reversed(channels)}.items():
        if (seconds := total(absent) / rate) < _NOTABLE_SECONDS:
            continue
        fate = "is separated poorly, or goes to the residual"
        if not without(absent, timing.absent(channels[0])):
            fate = "is not separated, and the residual has it as another microphone heard it"
        notices.append(
            f"{timing.name(channel)} was not recording for {seconds:.1f} s in all, first at "
            f"{absent[0][0] / rate:.1f} s; that time {fate}; if it matters, separate it from "
            "the recorders that ran then"
        )
    return notices[::-1]


def skip_notices(timing: Timing) -> list[str]:
    """The outputs keep step with one recorder, so what it lost is missing from all."""
    return [
        f"{timing.name(recorder.channels[0] - 1)} lost {loss.seconds:.2f} s at {loss.at_s:.1f} s, "
        "and the outputs, which keep its time, skip that too; to keep it, "
        + ("give another file first" if timing.files else "choose another --ref-channel")
        for recorder in timing.recorders
        for loss in recorder.lost
        if loss.seconds > _WORD_SECONDS and not timing.holes.get(recorder.channels[0] - 1)
    ]
