"""Separates one block of a recording, by the scene's separator."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..dsp.fades import gate
from ..dsp.spans import Span, nearest, overlapping
from ..dsp.stft import Stft
from ..engine.stages import StageLog, Stages
from ..judge.outputs import Tally
from ..scene.priors import output_order
from ..scene.tdoa import PATCH_MS
from ..scene.tracks import places_of
from ..separators import RECIPES
from ..separators.segment import Segment, refuse_divergence
from ..separators.steps.scm import LEAD_SECONDS, TAIL_SECONDS, Guide
from .analysis import Analysis
from .highband import high_band_filters, with_high_band, with_high_band_by_place
from .own_tracks import own_images
from .rivals import with_rival

Progress = Callable[[float], object]  # called with the share of the work just done

_EXAMPLE_SECONDS, _NOISE_SECONDS = 10, 4  # enough frames for a covariance at the longest window
_FADE_SECONDS = 0.1  # of a turn's edges


@dataclass(frozen=True)
class Block:
    """Signals are levelled and at the recording's rate."""

    first: int  # where it starts in active time
    handover: int  # where the next block starts; from there on the two are cross-faded
    signal: np.ndarray  # (mic, sample)
    images: np.ndarray  # (source, output mic, sample)
    tally: Tally
    stages: Stages
    delay_history: dict[int, np.ndarray]
    filters: np.ndarray | None = None  # (bin, source, mic), with --save-filters

    def take(self, order: list[int]) -> "Block":
        """With only those sources, in that order."""
        return replace(
            self,
            images=self.images[order],
            tally=self.tally.take(order),
            delay_history={done: delays[:, order] for done, delays in self.delay_history.items()},
            filters=None if self.filters is None else self.filters[:, order],
        )


def block_job(analysis: Analysis, edges: Span, handover: int, log: StageLog) -> Callable[[], Block]:
    """Reads what a block needs. The job that it returns may then run in any thread."""
    first, last = edges
    levelled = analysis.read(first, last)
    if analysis.scene.separator == "close":
        return partial(_close_block, analysis, first, handover, levelled, log)
    # Only the tracks that sound are fitted, so a resting source's file gets nobody's echo.
    near, tracks = (first - round(TAIL_SECONDS * analysis.rate), last), analysis.scene.tracks
    fitted = [n for n, track in enumerate(tracks) if not track.treble]
    present = [n for n in fitted if overlapping(tracks[n].active, *near)]
    unsure = analysis.scene.accompanied and len(tracks) <= analysis.recording.mics
    if analysis.scene.separator == "ensemble" and (unsure or not present):
        present = fitted
    guide = _guide(analysis, present, first, last) if present else None
    return partial(_block, analysis, first, handover, levelled, present, guide, log)


def _block(
    analysis: Analysis,
    first: int,
    handover: int,
    levelled: np.ndarray,
    present: list[int],
    guide: Guide | None,
    log: StageLog,
) -> Block:
    plan, settings, scene = analysis.plan, analysis.settings, analysis.scene
    signal, published = plan.repairs.aligned(levelled), scene.separator == "published"
    working = analysis.recording.at_working_rate(signal)
    segment = Segment(
        signal=working,
        rate=plan.working_rate,
        settings=settings,
        sources=len(scene.sources) + scene.spare if published else len(present),
        outputs=analysis.output_mics,
        directions=analysis.directions,
        guide=guide,
        noisy=scene.noisy,
    )
    if not segment.sources:
        silence = np.zeros((*analysis.heard_at.shape, levelled.shape[1]), np.float32)
        tally = Tally.of(working[:0, :1], silence[:, 0, :1], plan.working_rate)
        return Block(first, handover, levelled, silence, tally, {}, {})

    rng = np.random.default_rng([settings.seed, first])
    estimate = RECIPES[analysis.recipe](segment, rng, log)
    refuse_divergence(estimate.images)
    if scene.musical and scene.separator == "ensemble" and segment.sources > 1:
        estimate = with_rival(segment, estimate, rng, log)
    separated, doubt = refuse_divergence(estimate.images)[:, 0], estimate.doubt
    treble = [n for n, track in enumerate(scene.tracks) if track.treble]
    if scene.separator == "ensemble" and (treble or (scene.musical and segment.sources > 1)):
        places = places_of([scene.tracks[n] for n in present + treble])
        aligned = with_high_band_by_place(segment, estimate.images, places, signal, analysis.rate)
    else:
        aligned = with_high_band(segment, estimate, signal, analysis.rate)
    if treble:  # aliasing brings their sound down into the band that the judge measures
        picked = np.linspace(0, aligned.shape[2] - 1, separated.shape[1]).astype(int)
        separated = np.vstack([separated, aligned[len(present) :, 0, picked]])
        doubt, present = (
            np.r_[doubt * np.ones(len(present)), np.zeros(len(treble))],
            present + treble,
        )
        log.delay_history.clear()  # it lacks them
    images = plan.repairs.unaligned(aligned, analysis.heard_at[[0] * len(aligned)])
    history, filters = log.delay_history, estimate.filters if settings.save_filters else None
    if not published:
        if scene.separator == "gss":
            for image, track in zip(images, present, strict=True):
                image *= _turn_gate(
                    scene.tracks[track].active, first, image.shape[1], analysis.rate
                )
        owners = analysis.track_owners[:, present]
        images, separated = (np.tensordot(owners, each, 1) for each in (images, separated))
        doubt = owners @ np.broadcast_to(doubt, len(present))
        mean = owners / np.maximum(owners.sum(axis=1, keepdims=True), 1)
        history = {done: delays @ mean.T for done, delays in history.items()}
    elif filters is not None:
        stft = Stft.from_ms(analysis.rate, *settings.analysis)
        filters = high_band_filters(filters, signal, aligned[:, 0], stft)

    # A conversation's places are known better from their direct paths than from the outputs.
    tally = Tally.of(
        working[:0] if scene.separator == "gss" else working, separated, segment.rate, doubt
    )
    block = Block(first, handover, levelled, images, tally, log.stages, history, filters)
    if scene.spare:
        order = output_order(tally.places, analysis.directions.steering)
        return block.take(order[: len(scene.sources)])
    return block


def _close_block(
    analysis: Analysis, first: int, handover: int, levelled: np.ndarray, log: StageLog
) -> Block:
    images = own_images(analysis, first, levelled, log)
    both = (
        analysis.plan.repairs.aligned(levelled)[:, : images.shape[2]],
        analysis.at_references(images),
    )
    tracks, cleaned = map(analysis.recording.at_working_rate, both)
    tally = Tally.of(tracks, cleaned, analysis.plan.working_rate)
    return Block(first, handover, levelled, images, tally, log.stages, {})


def _guide(analysis: Analysis, present: list[int], first: int, last: int) -> Guide:
    recording, rate, scene = analysis.recording, analysis.rate, analysis.scene
    tracks, scale = [scene.tracks[n] for n in present], analysis.plan.working_rate / rate
    frames = np.arange(first, last + rate, PATCH_MS * rate / 1000) / (PATCH_MS * rate / 1000)
    by_turns = scene.separator == "gss" or len(tracks) > recording.mics

    def in_block(spans: tuple[Span, ...]) -> tuple[Span, ...]:
        near = overlapping(spans, first - rate, last + rate)
        return tuple((round((a - first) * scale), round((b - first) * scale)) for a, b in near)

    def sample(spans: tuple[Span, ...], around: Span, seconds: int) -> np.ndarray:
        return recording.working(nearest(spans, *around, seconds * rate) if by_turns else [])

    middle = (first + last) // 2
    known = all(track.strength is not None for track in tracks)
    return Guide(
        places=places_of(tracks),
        spans=[in_block(track.active) for track in tracks],
        strengths=np.array(
            [
                np.interp(frames, np.arange(len(track.strength)), track.strength)
                if known and track.strength is not None
                else np.ones(len(frames))
                for track in tracks
            ]
        ),
        examples=[sample(analysis.alone[n], (first, last), _EXAMPLE_SECONDS) for n in present],
        noise=sample(scene.quiet, (middle, middle), _NOISE_SECONDS),
    )


def _turn_gate(turns: tuple[Span, ...], first: int, length: int, rate: int) -> np.ndarray:
    """One during the turns and their echo, and a smooth fade to exact silence beyond."""
    lead, tail, fade = (round(s * rate) for s in (LEAD_SECONDS, TAIL_SECONDS, _FADE_SECONDS))
    near = overlapping(turns, first - rate, first + length + rate)
    return gate([(a - lead - first, b + tail - first) for a, b in near], length, fade)
