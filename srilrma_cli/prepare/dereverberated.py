"""Takes the late echo out of a recording of any length."""

import tempfile
import weakref
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from ..dsp.fades import rising
from ..dsp.recording import Recording
from ..dsp.resampling import resampled
from ..dsp.spans import padding
from ..errors import InputError
from .plan import Plan
from .repaired import RepairedRecording

EchoFinder = Callable[[np.ndarray, int], np.ndarray]  # from (mic, sample) and its rate

_STRETCH_SECONDS = 30  # the most that one filter serves: enough to learn from, in little memory
_LEAD_SECONDS = 1  # read before a stretch, since its first echoes come from there
_OVERLAP_SECONDS = 0.5  # over which one filter's echo gives way to the next one's
_FADE_SECONDS = 0.01  # beside a long pause, which is left as it is
_SAMPLE = np.dtype(np.float32)


class Dereverberated:
    """A `Recording` less its late echo, at the channels in use and in the working band.

    The echo is found once and kept in a nameless file, since later steps read all over it. It is
    kept as the fits would see it, levelled, so that float32 holds it at any scale.
    """

    def __init__(self, original: Recording, plan: Plan, find_echo: EchoFinder) -> None:
        self.rate, self.channels, self.frames = original.rate, original.channels, original.frames
        self.step = original.step
        self._original, self._plan, self._find_echo = original, plan, find_echo
        self._frame_bytes = len(plan.rows) * _SAMPLE.itemsize
        try:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with self)
            weakref.finalize(self, self._file.close)
            for start, echo in self._pieces():
                self._store(start, echo)
        except OSError as error:
            raise InputError(
                f"its echo cannot be kept in the temporary folder ({error.strerror}); "
                "free some space there, or set TMPDIR to another folder"
            ) from error

    def read(self, start: int, stop: int) -> np.ndarray:
        samples, repairs = self._original.read(start, stop), self._plan.repairs
        echo = np.zeros((samples.shape[1], len(self._plan.rows)), _SAMPLE)
        self._file.seek(start * self._frame_bytes)
        self._file.readinto(echo.data)  # what was never written stays zero
        samples[self._plan.channels] -= echo.T * (repairs.level / repairs.gains[:, None])
        return samples

    def _store(self, start: int, echo: np.ndarray) -> None:
        self._file.seek(start * self._frame_bytes)
        self._file.write(echo.T.astype(_SAMPLE).tobytes())
        self._file.flush()

    def _pieces(self) -> Iterator[tuple[int, np.ndarray]]:
        """The echo, with where each piece starts in the recording."""
        time_map, fade = self._plan.time_map, _rise(round(_FADE_SECONDS * self.rate))
        whole = list(time_map.locate(0, time_map.length))
        starts = {start for start, _ in whole} - {0}
        stops = {stop for _, stop in whole} - {self.frames}
        for first, echo in self._stretches():
            for start, stop in time_map.locate(first, first + echo.shape[1]):
                piece, echo = echo[:, : stop - start], echo[:, stop - start :]
                if start in starts:
                    piece[:, : len(fade)] *= fade[: stop - start]
                if stop in stops:
                    piece[:, : -len(fade) - 1 : -1] *= fade[: stop - start]
                yield start, piece

    def _stretches(self) -> Iterator[tuple[int, np.ndarray]]:
        """The echo in active time, where every filter has as much sound to learn from."""
        length, rise = self._plan.time_map.length, _rise(round(_OVERLAP_SECONDS * self.rate))
        count = -(-length // (_STRETCH_SECONDS * self.rate))
        tail = None
        for first, last in pairwise(n * length // count for n in range(count + 1)):
            lead = min(first, _LEAD_SECONDS * self.rate)
            echo = self._echo(first - lead, min(last + len(rise), length))[:, lead:]
            if tail is not None:
                echo[:, : len(rise)] = tail + rise * (echo[:, : len(rise)] - tail)
            tail = echo[:, last - first :].copy()
            yield first, echo[:, : last - first]

    def _echo(self, first: int, last: int) -> np.ndarray:
        plan, rate = self._plan, self._plan.working_rate
        repaired = RepairedRecording(self._original, self._original, plan)
        levelled = repaired.levelled(plan.time_map.locate(first, last))
        # Left in, a lag would let one channel predict another's direct sound.
        aligned = plan.repairs.aligned(levelled)
        signal = repaired.at_working_rate(aligned)
        echo = np.empty_like(signal)
        for group in plan.groups:
            echo[group] = self._find_echo(signal[group], rate)
        echo = resampled(echo, rate, self.rate, aligned.shape[1])
        echo = plan.repairs.unaligned(echo[None], np.arange(len(echo))[None])[0]
        return echo * ~padding(levelled, self.rate)


def _rise(samples: int) -> np.ndarray:
    return rising(np.linspace(0, 1, samples, dtype=np.float32))
