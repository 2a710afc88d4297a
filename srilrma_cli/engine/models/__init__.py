"""Source models: what each row's variance r is, and how it follows the separated signals."""

from .factors import random_factors
from .full_rank import FullRank
from .given import Given
from .laplace import PerBin, Spherical
from .low_rank import Enveloped, LowRank
from .protocol import SourceModel
from .shared_bases import SharedBases

__all__ = [
    "Enveloped",
    "FullRank",
    "Given",
    "LowRank",
    "PerBin",
    "SharedBases",
    "SourceModel",
    "Spherical",
    "random_factors",
]
