"""A scene model, and the judge's odds for each edit that could be made to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..scene.model import SceneModel
from ..scene.noise import Floor, measure_floor
from ..scene.notes import Notes
from ..scene.tdoa import DirectPaths, direct_paths
from ..scene.voices import Voicing, measure_voicing
from .classes import class_features, excerpt_features
from .hidden import least_shrink
from .model import SURE, Features, log_odds
from .pairs import pair_features

LEAST_SHARE = 0.012  # A path with less of the first one's support is not worth a class.
_NOTE_SECONDS, _NOTE_PIECES = 30, 5  # Notes are learnt from this much, from all over the excerpt.
# Each class is also described by its nearest rival in these respects, and by the noise.
_NEAREST = {
    "divergence": np.min,
    "signature": np.max,
    "together": np.max,
    "confused": np.max,
    "around": np.max,
    "voice": np.max,
    "angle": np.min,
    "bass_divergence": np.min,
    "beside_own_place": np.max,
    "shared_divergence": np.min,
    "shared_shape": np.max,
}
# These show what kind of scene it is, so they are also given for its strongest class.
_OF_THE_LEAD = (
    "match",
    "gliding",
    "held",
    "decisiveness",
    "loudness",
    "peak",
    "at_own_place",
    "voiced",
)


@dataclass(frozen=True)
class Evidence:
    """Arrays have an entry for each class. The last class is the noise."""

    signal: np.ndarray  # the excerpt
    rate: int
    voicing: Voicing
    model: SceneModel

    @classmethod
    def proposed(cls, signal: np.ndarray, rate: int, fewest: int = 1) -> Self:
        """With at least the `fewest` direct paths, however faint."""
        paths = direct_paths(signal, rate, LEAST_SHARE, fewest)
        model = SceneModel.proposed(signal, rate, paths, fewest)
        return cls(signal, rate, measure_voicing(signal[0], rate), model)

    @property
    def paths(self) -> DirectPaths:
        return self.model.paths

    @cached_property
    def features(self) -> Features:
        return class_features(self.model, self.voicing)

    @cached_property
    def edit_features(self) -> Features:
        """Each is (class, other), or spreads to that shape."""
        pairs, own = pair_features(self.model, self.voicing), dict(self.features)
        rivals = ~np.eye(self.model.size + 1, dtype=bool)
        rivals[:, -1] = self.model.size == 1  # The noise is a rival only if there is no other.
        rivals[-1, -1] = False
        for name, nearest in _NEAREST.items():
            rows = zip(pairs[name], rivals, strict=True)
            own[f"nearest_{name}"] = [nearest(row[flags]) for row, flags in rows]
        own |= {
            f"noise_{name}": pairs[name][:, -1]
            for name in ("divergence", "signature", "confused", "shared_divergence", "shared_point")
        }
        backwards = (
            "divergence",
            "bass_divergence",
            "high_divergence",
            "repeatable",
            "confused",
            "beside",
            "around",
            "beside_own_place",
        )
        return {
            **excerpt_features(self.model),
            **{f"lead_{name}": own[name][own["energy"][:-1].argmax()] for name in _OF_THE_LEAD},
            **pairs,
            **{f"back_{name}": pairs[name].T for name in backwards},
            **{name: np.c_[values] for name, values in own.items()},
            **{f"other_{name}": np.r_[values] for name, values in own.items()},
            "to_noise": np.arange(self.model.size + 1) == self.model.size,
        }

    @cached_property
    def _odds(self) -> np.ndarray:
        odds = log_odds("edit", self.edit_features).clip(-SURE, SURE)
        return np.where(np.eye(self.model.size + 1)[..., None], -SURE, odds)

    @property
    def spare(self) -> np.ndarray:
        """(class, other): the log odds that the other makes the class needless."""
        return self._odds[:-1, :, 0]

    @property
    def same(self) -> np.ndarray:
        """(class, other): the log odds that both belong in one file, or with the noise in none."""
        same = self._odds[:-1, :, 1].copy()
        same[:, :-1] = (same[:, :-1] + same[:, :-1].T) / 2
        return same

    @property
    def unwanted(self) -> np.ndarray:
        """The log odds that a class is needless, or else nobody's."""
        return np.maximum(self.spare[:, -1], self.same[:, -1])

    @cached_property
    def floor(self) -> Floor:
        return measure_floor(self.signal, self.rate)

    @cached_property
    def notes(self) -> Notes:
        pieces = np.array_split(self.signal, _NOTE_PIECES, axis=1)
        sample = np.hstack([p[:, : _NOTE_SECONDS * self.rate // _NOTE_PIECES] for p in pieces])
        return Notes(sample, self.rate, np.random.default_rng(0))

    @cached_property
    def least_shrink(self) -> float:
        return least_shrink(self.signal[[0, -1]], self.rate)

    def of_classes(self, name: str, classes: list[int]) -> np.ndarray:
        return np.asarray(self.features[name])[classes]
