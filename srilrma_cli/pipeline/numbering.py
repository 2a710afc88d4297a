"""Numbers the outputs, so that a close microphone's number and name are always its person's."""

import numpy as np

from ..options import Settings
from ..prepare.plan import Plan
from ..scene.tracks import Scene


def output_numbers(plan: Plan, settings: Settings, scene: Scene) -> list[int]:
    """From 1, in the order of the files. A microphone that is nobody's leaves its number unused."""
    numbers = [_microphones(plan).index(plan.rows[m]) + 1 for m in _own(plan, settings, scene)]
    return numbers or list(range(1, len(scene.sources) + 1))


def name_warnings(plan: Plan, settings: Settings, scene: Scene) -> list[str]:
    named, count = len(settings.names or ()), len(scene.sources)
    if named and _own(plan, settings, scene):
        count, what, way_out = len(_microphones(plan)), "microphones", "even one that gets no file"
        fits = max(output_numbers(plan, settings, scene)) <= named <= count
    else:
        what, way_out = "source(s)", f"or give --sources {named}"
        fits = named in (0, count) or (named < count and not scene.estimated)
    if fits:
        return []
    return [
        f"--names has {named} name(s) for {count} {what}, so they may be on the wrong files; "
        f"name each, {way_out}"
    ]


def _own(plan: Plan, settings: Settings, scene: Scene) -> list[int]:
    """Each source's own microphone, or none if the sources go by place or by the given turns."""
    if plan.selection.turns:
        return []
    # Close microphones cannot be recognised while only one person speaks, but a name for each of
    # the merged files shows what they are.
    a_name_each = (
        len(set(plan.timing.files)) == len(_microphones(plan)) == len(settings.names or ())
    )
    if a_name_each and len(scene.sources) == 1 and (lone := scene.sources[0].main):
        return [int(np.abs(lone.place.gains[:, 0] / plan.repairs.gains).argmax())]
    return plan.owners


def _microphones(plan: Plan) -> list[int]:
    """The selected rows, dead ones included, but no copy, mix or empty side of a stereo file."""
    channels, files = plan.selection.channels, plan.timing.files

    def is_microphone(row: int) -> bool:
        if row not in plan.faults:
            return True
        sides = [n for n, c in enumerate(channels) if files and files[c] == files[channels[row]]]
        spare_side = len(sides) == 2 and row != min(sides, key=lambda side: side in plan.faults)
        return plan.faults[row].recipe is None and not spare_side

    return list(filter(is_microphone, range(len(channels))))
