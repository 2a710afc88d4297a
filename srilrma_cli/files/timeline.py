"""Places decoded sound by its timestamps, so that what was never sent becomes silence."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# A jump must last this long to be a gap. Timestamps from a wall clock jitter and then catch up.
_LASTING_SECONDS = 1.0
_SHORTEST_GAP_SECONDS = 0.008  # under the 10 ms of the shortest packet in common use
_RESTART_SECONDS = 0.25  # a step back by more than this starts another recording
LEAD_IN_SECONDS = 0.2  # no encoder's is longer
# Past these, the timestamps are taken to be wrong, since the outputs would fill a disk.
LONGEST_GAP_SECONDS, _MOST_SILENCE_SECONDS = 3600, 4 * 3600
# A gap cuts into sound if there is this much on both sides, within 20 dB of the loudest packet and
# over -50 dB. Silence suppression stops in a pause, and then sends only lone packets.
_RUN_SECONDS, _LOUD, _AUDIBLE = 0.1, 1e-2, 1e-5
_BLOCK = 2**16  # frames of silence at a time


class _Packet(NamedTuple):
    samples: np.ndarray  # (frame, channel)
    ahead: float  # its timestamp less all the sound before it, in frames


@dataclass
class Gap:
    """In seconds."""

    at: float
    length: float
    power: float  # on its quieter side; 0 beside a lone packet


class Timeline:
    """One stream of one file. `origin` is the time of the first output sample, if that is known.

    Sound is only ever moved at a gap. A slow drift of the timestamps is left to the clocks' check,
    which takes it out without clicks.
    """

    def __init__(self, rate: int, tick: float, origin: float | None) -> None:
        """`tick` is the timestamps' resolution in seconds."""
        self._rate, self._tick, self._origin = rate, tick * rate + 1, origin
        self._tolerance = max(2 * self._tick, _SHORTEST_GAP_SECONDS * rate)
        self._waiting: deque[_Packet] = deque()
        self._recent: deque[float] = deque(maxlen=50)  # `ahead` of the packets since the last jump
        self._taken = self._placed = self._run = self._silence = self._lead_in = 0
        self._ahead = self._shift = self._power = self._loudest = 0.0
        self._last_length = 0
        self.late = False  # whether silence was put before it
        self.gaps: list[Gap] = []
        self.closed: list[Gap] = []  # jumps too long to believe
        self.longest_packet = 0.0  # seconds

    @property
    def seconds(self) -> float:
        """From the first timestamp to the end of the sound."""
        return self._taken / self._rate + sum(gap.length for gap in self.gaps + self.closed)

    @property
    def losses(self) -> list[Gap]:
        """The gaps that cut into sound."""
        least = max(_LOUD * self._loudest, _AUDIBLE)
        return [gap for gap in self.gaps if gap.power > least]

    def add(self, samples: np.ndarray, time: float | None) -> Iterator[np.ndarray]:
        """Yields whatever can be placed by now."""
        if time is not None:
            self._origin = time if self._origin is None else self._origin
            self._ahead = (time - self._origin) * self._rate - self._taken
        self._waiting.append(_Packet(samples, self._ahead))
        self._taken += len(samples)
        self.longest_packet = max(self.longest_packet, len(samples) / self._rate)
        while len(self._waiting) > 2 and self._taken - self._placed > _LASTING_SECONDS * self._rate:
            yield from self._place()

    def finish(self) -> Iterator[np.ndarray]:
        while self._waiting:
            yield from self._place()

    def _place(self) -> Iterator[np.ndarray]:
        samples, ahead = self._waiting[0]
        power = float(np.mean(np.square(np.clip(samples, -1, 1))))
        silence = self._jump(ahead, power) if self._placed else self._start(ahead, len(samples))
        self._waiting.popleft()
        self._recent.append(ahead)
        self._silence += silence
        self._placed += len(samples)
        self._run += len(samples)
        self._power, self._loudest = power, max(self._loudest, power)
        self._last_length = len(samples)
        for done in range(0, silence, _BLOCK):
            yield np.zeros((min(_BLOCK, silence - done), samples.shape[1]), samples.dtype)
        dropped = min(self._lead_in, len(samples))
        self._lead_in -= dropped
        yield samples[dropped:]

    def _start(self, ahead: float, length: int) -> int:
        """The frames of silence before a stream that starts late."""
        late = self._whole_packets(ahead, length)
        if not -LEAD_IN_SECONDS <= late / self._rate <= LONGEST_GAP_SECONDS:
            self._shift = ahead
            if late > 0:
                self.closed.append(Gap(0, late / self._rate, 0))
            return 0
        self._shift, self._lead_in = min(late, 0), max(-late, 0)
        self.late = late > 0
        return max(late, 0)

    def _jump(self, ahead: float, power: float) -> int:
        """The frames of silence before the next packet."""
        if ahead < min(self._recent) - _RESTART_SECONDS * self._rate:
            if max(packet.ahead for packet in self._waiting) < min(self._recent):
                self._shift = ahead - self._silence
                self._recent.clear()
            return 0
        if ahead - self._recent[-1] <= self._tolerance:
            return 0
        lasting = min(packet.ahead for packet in self._waiting)
        # At the very end there are no later packets to tell a gap from jitter.
        usual = max(self._recent) if len(self._waiting) < 10 else float(np.median(self._recent))
        missing = self._whole_packets(lasting - self._shift - self._silence, self._last_length)
        if min(lasting - usual, missing) <= self._tolerance:
            return 0
        lone = self._run < _RUN_SECONDS * self._rate
        if lone and self.gaps:
            self.gaps[-1].power = 0
        at, seconds = (self._placed + self._silence) / self._rate, missing / self._rate
        gap = Gap(at, seconds, 0 if lone else min(power, self._power))
        self._recent.clear()
        self._run = 0
        excess = (self._silence + missing - self._placed) / self._rate
        if seconds > LONGEST_GAP_SECONDS or excess > _MOST_SILENCE_SECONDS:
            self._shift += missing
            self.closed.append(gap)
            return 0
        self.gaps.append(gap)
        return missing

    def _whole_packets(self, frames: float, length: int) -> int:
        """Matroska rounds times to a millisecond, but the sound went missing in whole packets."""
        whole = round(frames / length) * length
        return whole if abs(whole - frames) <= self._tick else round(frames)
