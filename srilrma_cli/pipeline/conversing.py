"""The blocks of a conversation: each is fitted with only those who speak in it."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ..dsp.spans import Span, joined, nearest, overlapping
from ..dsp.threads import in_turn
from ..engine.stages import StageLog
from ..methods.steps.turn_fitting import LEAD_SECONDS, TAIL_SECONDS, Turns
from ..sources.conversation import Conversation
from .analysis import Analysis
from .blocks import Block, Progress, fit_block

_EXAMPLE_SECONDS, _NOISE_SECONDS = 10, 4  # enough frames for a covariance at the longest window
_FADE_SECONDS = 0.1


def conversation_blocks(
    analysis: Analysis, conversation: Conversation, progress: Progress
) -> Iterator[Block]:
    rate, seats = analysis.rate, conversation.seats

    def job(edges: Span, handover: int) -> Callable[[], Block]:
        first, last = edges
        near = first - round(TAIL_SECONDS * rate), last
        present = [n for n, seat in enumerate(seats) if overlapping(seat.active, *near)]
        images = np.zeros((*analysis.heard_at.shape, last - first), np.float32)
        if not present:
            return partial(Block, first, handover, None, images, [], {}, {})
        levelled, turns = analysis.read(*edges), _turns(analysis, conversation, present, *edges)

        def run() -> Block:
            log = StageLog(partial(progress, 0))
            fitted = fit_block(analysis, first, levelled, log, turns=turns).images
            for output, own in enumerate(conversation.seating.outputs):
                for seat in set(own) & set(present):
                    gate = _gate(seats[seat].active, first, last, rate)
                    images[output] += gate * fitted[present.index(seat)]
            return Block(first, handover, None, images, [], log.stages, {})

        return run

    jobs = map(job, analysis.edges, analysis.handovers)
    for block in in_turn(jobs, analysis.blocks_are_small(most_mics=8)):
        progress(1 / len(analysis.edges))
        yield block


def _turns(
    analysis: Analysis, conversation: Conversation, present: list[int], first: int, last: int
) -> Turns:
    recording, rate, seats = analysis.recording, analysis.rate, conversation.seats
    scale = analysis.plan.working_rate / rate

    def in_block(spans: tuple[Span, ...]) -> tuple[Span, ...]:
        near = overlapping(spans, first - rate, last + rate)
        return tuple((round((a - first) * scale), round((b - first) * scale)) for a, b in near)

    middle = (first + last) // 2
    return Turns(
        spans=[in_block(seats[n].active) for n in present],
        examples=[
            recording.working(nearest(conversation.alone[n], first, last, _EXAMPLE_SECONDS * rate))
            for n in present
        ],
        noise=recording.working(nearest(conversation.quiet, middle, middle, _NOISE_SECONDS * rate)),
    )


def _gate(turns: tuple[Span, ...], first: int, last: int, rate: int) -> np.ndarray:
    """One during the turns and their echo, and a smooth fade to exact silence beyond."""
    lead, tail, fade = (round(s * rate) for s in (LEAD_SECONDS, TAIL_SECONDS, _FADE_SECONDS))
    gate = np.zeros(last - first, np.float32)
    near = overlapping(turns, first - rate, last + rate)
    for start, stop in joined((a - lead - fade, b + tail + fade) for a, b in near):
        times = np.arange(max(start, first), min(stop, last))
        depth = np.minimum(np.minimum(times - start, stop - 1 - times) / fade, 1)
        gate[times - first] = np.sin(np.pi / 2 * depth) ** 2
    return gate
