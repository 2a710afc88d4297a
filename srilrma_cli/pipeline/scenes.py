"""The scene of a recording: the judge's choice, unless the flags or the channels settle it."""

from dataclasses import replace

from ..dsp.turns import talker_names
from ..errors import InputError
from ..judge.choice import Reasons, choose_scene, too_many_sources
from ..options import Settings
from ..prepare.plan import Plan
from ..prepare.repaired import RepairedRecording
from ..scene.given_turns import check_turns, given_scene
from ..scene.priors import Directions
from ..scene.tracks import Scene, Source


def find_scene(
    recording: RepairedRecording, settings: Settings, directions: Directions
) -> tuple[Scene, Reasons | None]:
    if turns := recording.plan.selection.turns:
        check_turns(turns, recording.original.frames / recording.original.rate)
    if recording.plan.owners:
        return _close_scene(recording.plan, settings), None
    if turns:
        # The judge's own reading of the recording is what the user's turns are checked against.
        unasked = replace(settings, sources=None, linear=False)
        return given_scene(recording, turns), choose_scene(recording, unasked, None)[1]
    if settings.method == "auto":
        return choose_scene(recording, settings, directions.steering)
    return _published_scene(recording, settings, directions), None


def _close_scene(plan: Plan, settings: Settings) -> Scene:
    wanted = settings.sources or len(talker_names(plan.selection.turns))
    if wanted not in (0, len(plan.owners)):
        raise InputError(
            f"its {len(plan.rows)} channels share no sound, so each is one source and they cannot "
            f"give {wanted}; drop --sources and --turns, or check that they are of the same take"
        )
    return Scene("close", [Source()] * len(plan.owners), not wanted and not plan.isolated)


def _published_scene(
    recording: RepairedRecording, settings: Settings, directions: Directions
) -> Scene:
    mics, priors = (
        recording.mics,
        0 if directions.steering is None else directions.steering.shape[2],
    )
    wanted = settings.sources or (
        priors if priors > 1 and settings.regularizer != "target" else mics
    )
    if wanted > mics and not settings.masks:
        raise too_many_sources(settings, mics, wanted)
    fitted = wanted
    # To pick out the talkers with priors, those who are not wanted have to be fitted too.
    if settings.sources and priors and wanted < mics:
        heard = len(choose_scene(recording, settings, directions.steering)[0].tracks)
        fitted = max(wanted, heard if settings.masks else min(heard, mics))
    return Scene("published", [Source()] * wanted, spare=fitted - wanted)
