"""What a stream has shown of its sources, in the terms of any other result."""

from dataclasses import replace

import numpy as np

from ..dsp.geometry import zero_channels
from ..pipeline.result import Findings, Place
from ..scene.places import Places
from .frames import working_rate
from .owners import measured_at
from .separator import WINDOW_SECONDS, LiveSeparator


def live_findings(
    live: LiveSeparator, channels: int, levels_db: list[float], residual_db: float
) -> Findings:
    """Of as many outputs as have `levels_db`. The input has so many `channels`."""
    selected, count, rate = live.selection.channels, len(levels_db), live.rate
    seconds, nowhere = round(live.samples / rate, 2), Places.of_delays(np.zeros((len(selected), 1)))
    last = [*(owner.place for owner in live.last.owners), *[nowhere] * count][:count]
    used = [n for n in live.health.live if n in measured_at(*last)] or live.health.live
    reference = used[0]

    def by_channel(values: np.ndarray) -> np.ndarray:
        spread = np.full(channels, np.nan)
        spread[np.take(selected, used)] = values[used, 0] - values[reference, 0]
        return spread

    def places(source: int) -> list[Place]:
        moves = live.chronicle.places[source] or [(0.0, last[source])]
        times = [0, *(round(time, 2) for time, _ in moves[1:]), seconds]
        return [
            Place(times[n], times[n + 1], delays(place), azimuths(place, source))
            for n, (_, place) in enumerate(moves)
        ]

    def delays(place: Places) -> np.ndarray:
        known = np.where(place.gains == 0, np.nan, place.delays)
        return by_channel(known * rate / working_rate(rate))

    def azimuths(place: Places, source: int) -> list[float]:
        return [] if place is nowhere else live.azimuths(place, source)

    unheard = [
        f"nobody was found for source {n + 1}; "
        + ("it has the sound unseparated" if not n and not live.last.owners else "lower --sources")
        for n in range(count)
        if not live.chronicle.places[n]
    ]
    return Findings(
        rate=rate,
        settings=replace(live.settings, sources=count, ref_channel=selected[reference] + 1),
        numbers=list(range(1, count + 1)),
        kind=None,
        channels=sorted(selected[n] + 1 for n in used),
        reference_channel=selected[reference] + 1,
        reference_channels=[selected[reference] + 1] * count,
        delays=np.array(list(map(delays, last))),
        channel_levels_db=np.array(
            [by_channel(20 * np.log10(np.abs(p.gains) + 1e-5)) for p in last]
        ),
        azimuths=[azimuths(place, n) for n, place in enumerate(last)],
        places=list(map(places, range(count))),
        may_be_same_as=[[] for _ in range(count)],
        levels_db=np.array(levels_db),
        confidence=np.full(count, np.nan),
        residual_db=residual_db,
        shadows={},
        delay_history={},
        sources_estimated=not live.settings.sources,
        turns=sorted(live.chronicle.turns, key=lambda turn: turn.start),
        labels=[None] * count,
        clocks=[],
        zero_degrees=zero_channels(live.selection.positions, selected),
        blocks=live.refits,
        block_s=min(seconds, WINDOW_SECONDS),
        filter_bank=None,
        warnings=unheard,
        order=list(range(count)),
    )
