"""Whether the outputs are to be the sources' own tracks, from the flags and the sound."""

from dataclasses import replace

import numpy as np

from ..dsp.recording import Recording
from ..dsp.turns import talker_names
from ..errors import InputError
from ..options import OWN, Settings
from .leads import measure_leads
from .owners import OWNED_DB, PERHAPS_OWNED_DB, Owners, clearly_close, find_owners
from .selection import Selection
from .statistics import Statistics


def own_microphones(
    recording: Recording,
    selection: Selection,
    settings: Settings,
    stats: Statistics,
    rows: list[int],
    absent: np.ndarray,
) -> Owners | None:
    """Owners among `rows`, as rows. `absent` flags the frames that each of them missed."""
    asked = settings.ref_channel == OWN
    # A numbered reference, an array or priors say that the user has something else in mind.
    described = selection.positions is not None or selection.steering is not None
    if len(rows) < 2 or not (
        asked or (settings.method == "auto" and not settings.ref_channel and not described)
    ):
        return None
    wanted = settings.sources or len(talker_names(selection.turns)) or None
    if not (leads := measure_leads(recording, selection.channels, stats, rows, absent)):
        if asked:
            raise InputError("it is too short to tell whose each microphone is; give more sound")
        return None

    owners = find_owners(leads, OWNED_DB, None)
    if not asked and not clearly_close(leads, owners):
        return None
    if not owners.mics:
        owners = find_owners(leads, PERHAPS_OWNED_DB, None)
    if wanted and not max(len(owners.mics), 2) <= wanted <= len(rows):
        if not asked:
            return None
        raise InputError(
            f"--ref-channel own gives one source a microphone, and {len(owners.mics)} of its "
            f"{len(rows)} have a source of their own, not {wanted}; drop --sources and --turns, "
            "or choose the microphones with --channels"
        )
    if wanted and wanted > len(owners.mics):
        owners = find_owners(leads, OWNED_DB, wanted)
    if not owners.mics:
        raise InputError(
            "no two of its microphones are each nearest to a source of their own; "
            "drop --ref-channel own, or give it a number"
        )
    gains = np.ones(len(selection.channels))
    gains[rows] = owners.gains
    return replace(
        owners,
        mics=[rows[mic] for mic in owners.mics],
        gains=gains,
        unheard=[rows[mic] for mic in owners.unheard],
    )
